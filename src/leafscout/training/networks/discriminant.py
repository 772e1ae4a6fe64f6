"""A linear head by ridge-penalised discriminant analysis.

From a few photos it carries to a new field better than one trained by descent, and names a rare label better than
ridge regression. scikit-learn's own takes no weights, and seconds for each fit with this many features.
"""

from collections.abc import Sequence

import numpy as np

from leafscout.diagnosis.head import Layers
from leafscout.params import TrainingParams
from leafscout.training.networks.balance import label_weights

PLENTY = 2000  # examples: the penalty grows with them up to here, and then gives way to the data
LOGITS = 7  # that a training example's label leads the others by, on average
NEVER = -30  # the logit of a label that has no example


def feature_scale(features: np.ndarray, widths: Sequence[int] = ()) -> np.ndarray:
    """What to divide by, so that each backbone's block of features varies as much as another's.

    They are only partly standardised: a feature that hardly varies in this field may be large in the next.
    """
    blocks = np.split(features.std(0), np.cumsum(widths)[:-1].astype(int))
    scales = []
    for spread in blocks:
        scale = spread + spread.mean() + 1e-6
        variance = np.square(spread / scale).sum()
        scales.append(scale * (np.sqrt(variance * len(blocks) / features.shape[1]) + 1e-6))
    return np.concatenate(scales)


def _solved(residuals: np.ndarray, penalty: float, centres: np.ndarray) -> np.ndarray:
    """`(R'R + penalty) \\ centres`, by way of the smaller of R'R and RR'."""
    rows, columns = residuals.shape
    if rows >= columns:
        return np.linalg.solve(residuals.T @ residuals + penalty * np.eye(columns), centres)
    explained = np.linalg.solve(residuals @ residuals.T + penalty * np.eye(rows), residuals @ centres)
    return (centres - residuals.T @ explained) / penalty


def fit_discriminant(
    features: np.ndarray,
    targets: np.ndarray,
    labels: int,
    healthy: int | None,
    params: TrainingParams,
    weights: np.ndarray | None = None,
    widths: Sequence[int] = (),
) -> Layers:
    """`weights` are each row's, and `widths` those of each backbone's features."""
    assert params.ridge
    weights = np.ones(len(targets), np.float32) if weights is None else (weights / weights.mean()).astype(np.float32)
    features = features.astype(np.float32)
    scale, origin = feature_scale(features, widths), features.mean(0)
    features -= origin
    features /= scale
    members = np.eye(labels, dtype=np.float32)[targets] * weights[:, None]
    counts = members.sum(0)
    is_seen = counts > 0
    centres = members.T @ features / np.maximum(counts, 1e-6)[:, None]
    features -= centres[targets]
    features *= np.sqrt(weights)[:, None]
    slopes = len(targets) * _solved(features, params.ridge * min(len(targets), PLENTY), centres.T)
    priors = np.maximum(counts * label_weights(counts, healthy, params), 1e-6)
    bias = np.log(priors / priors.sum()) - (centres * slopes.T).sum(1) / 2
    # The model's own logits are far too sure, with so many features and so few photos.
    at_centres = (centres @ slopes + bias)[is_seen][:, is_seen]
    lead = (np.diag(at_centres) - at_centres.mean(1)).mean() * is_seen.sum() / max(1, is_seen.sum() - 1)
    temperature = max(1, lead / LOGITS)
    slopes, bias = slopes / scale[:, None] / temperature * is_seen, np.where(is_seen, bias / temperature, NEVER)
    return [(slopes, bias - origin @ slopes)]
