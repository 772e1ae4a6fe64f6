"""Backbones and heads, and YOLO. Only subprocesses import `backbone`, `heads`, `tuning` and `yolo.training`."""
