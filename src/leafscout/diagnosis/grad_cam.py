"""Grad-CAM++ (Chattopadhay et al. 2018). The head is small enough to differentiate without a framework."""

import numpy as np

from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.head import gradient
from leafscout.diagnosis.networks import Network


def grad_cam(network: Network, image: np.ndarray, features: np.ndarray, label: str) -> np.ndarray:
    """Where EfficientNetV2's last map speaks for the label, from 0 to 1. A joined backbone has no part in it."""
    maps = engine(network.backbone, 1)([image])[0]
    # The features end with this map's channel means, which spread their gradient evenly over its cells.
    slope = gradient(network.head, features, network.labels.index(label))[-maps.shape[-1] :] / maps[..., 0].size
    means = maps.mean((0, 1))  # `deep` features are their roots, which are steeper where a mean is small
    slope *= np.abs(features[0, -len(means) :]) / (np.abs(means) + 1e-3)
    alpha = 1 / np.maximum(2 + maps.sum((0, 1)) * slope, 1e-3)
    heat = np.maximum((maps * alpha * np.maximum(slope, 0)).sum(-1), 0)
    return (heat - heat.min()) / (np.ptp(heat) + 1e-9)
