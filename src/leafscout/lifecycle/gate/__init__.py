"""Whether a batch may be believed, and whether a new model may replace the champion."""
