"""How much each label's examples weigh in a fit."""

import numpy as np

from leafscout.params import TrainingParams


def label_weights(counts: np.ndarray, healthy: int | None, params: TrainingParams) -> np.ndarray:
    weights = np.full(len(counts), 1.0)
    if params.balanced:
        weights = counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
    if healthy is not None:  # doubled, so that alpha 0.5 gives the printed formula
        weights *= 2 * np.where(np.arange(len(counts)) == healthy, params.alpha, 1 - params.alpha)
    return weights
