"""YOLO in Ultralytics. Only child processes import `training`."""
