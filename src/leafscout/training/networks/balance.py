"""How much each label's and each field's examples weigh in a fit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from leafscout.params import TrainingParams
from leafscout.photos.record import Photo

ENOUGH_FOR_A_FIELD = 5  # photos of a label: with this many, a field weighs as much as any other


def field_weights(photos: Sequence[Photo]) -> np.ndarray:
    """Of each photo, so that a small new field does not drown in a large old one. Each label keeps its total."""
    alike = Counter((photo.label, photo.field) for photo in photos)
    weights = np.array([1 / max(alike[photo.label, photo.field], ENOUGH_FOR_A_FIELD) for photo in photos])
    _, labels = np.unique([photo.label for photo in photos], return_inverse=True)
    return (weights * (np.bincount(labels) / np.bincount(labels, weights))[labels]).round(6)


def label_weights(counts: np.ndarray, healthy: int | None, params: TrainingParams) -> np.ndarray:
    weights = np.full(len(counts), 1.0)
    if params.balanced:
        weights = counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
    if healthy is not None:  # doubled, so that alpha 0.5 gives the printed formula
        weights *= 2 * np.where(np.arange(len(counts)) == healthy, params.alpha, 1 - params.alpha)
    return weights
