"""The flows of a format 1 workspace import this name. They end here with the way out, and not with a traceback."""

from leafscout.errors import NEEDS_UPGRADE

raise SystemExit(f"Error: {NEEDS_UPGRADE}")
