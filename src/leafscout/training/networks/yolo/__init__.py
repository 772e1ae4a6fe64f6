"""YOLO in Ultralytics."""
