"""Patch and window geometry, and shards of patches."""
