"""Inference on OpenVINO, with neither TensorFlow nor PyTorch."""
