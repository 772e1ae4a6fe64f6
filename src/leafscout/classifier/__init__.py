"""EfficientNetV2 in Keras. Only child processes import `backbone`, `heads` and `tuning`."""
