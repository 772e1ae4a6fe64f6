"""A trained head as plain arrays: dense layers with ReLU between them."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from leafscout.diagnosis.storage import verified
from leafscout.files import File, replacing

Layers = list[tuple[np.ndarray, np.ndarray]]  # weights and bias


def save_head(path: Path, layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> File:
    with replacing(path) as draft:
        np.savez(draft, *(array.astype(np.float32) for layer in layers for array in layer))
    return File.at(path)


@functools.lru_cache(maxsize=16)
def layers_of(head: File) -> Layers:
    with np.load(verified(head)) as stored:
        arrays = list(stored.values())
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def _forward(head: File, features: np.ndarray) -> list[np.ndarray]:
    outputs = [features.reshape(-1, features.shape[-1]).astype(np.float32, copy=False)]
    for depth, (weights, bias) in enumerate(layers_of(head)):
        outputs.append((np.maximum(outputs[-1], 0) if depth else outputs[-1]) @ weights + bias)
    return outputs[1:]


def _smoothed(logits: np.ndarray) -> np.ndarray:
    """Each cell averaged with its three neighbours above and to the left, as one cell alone is often noise."""
    side = math.isqrt(logits.shape[1])
    cells = logits.reshape(len(logits), side, side, -1)
    means = (cells[:, 1:, 1:] + cells[:, 1:, :-1] + cells[:, :-1, 1:] + cells[:, :-1, :-1]) / 4
    return np.pad(means, ((0, 0), (1, 0), (1, 0), (0, 0)), "edge")


def probabilities(head: File, features: np.ndarray) -> np.ndarray:
    """From `images x rows x features`, the labels' probabilities for every row in turn."""
    logits = _forward(head, features)[-1].astype(np.float64)
    if features.shape[1] > 1:
        logits = _smoothed(logits.reshape(*features.shape[:2], -1)).reshape(logits.shape)
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def gradient(head: File, features: np.ndarray, label: int) -> np.ndarray:
    """Of one label's logit, less the mean logit, with respect to one image's features."""
    layers, outputs = layers_of(head), _forward(head, features)
    result = layers[-1][0][:, label] - layers[-1][0].mean(1)
    for (weights, _), output in zip(layers[-2::-1], outputs[-2::-1], strict=True):
        result = weights @ (result * (output[0] > 0))
    return result
