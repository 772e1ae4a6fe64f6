"""Splits, the one cross-validation loop, thresholds, metrics and intervals."""
