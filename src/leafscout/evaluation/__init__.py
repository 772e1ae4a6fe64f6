"""Thresholds, metrics and intervals."""
