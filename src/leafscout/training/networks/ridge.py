"""A linear head by ridge regression. From a few photos it carries to a new field better than one trained by descent."""

import numpy as np

from leafscout.diagnosis.head import Layers
from leafscout.params import TrainingParams
from leafscout.training.networks.balance import label_weights

PLENTY = 2000  # examples: the penalty grows with them up to here, and then gives way to the data
LOGITS = 7  # between a label that is fitted as 1 and one that is fitted as 0


def fit_ridge(
    features: np.ndarray, targets: np.ndarray, labels: int, healthy: int | None, params: TrainingParams
) -> Layers:
    from sklearn.linear_model import Ridge

    assert params.ridge
    features = features.astype(np.float32)
    # Only partly standardised: a feature that hardly varies in this field may be large in the next.
    spread = features.std(0)
    scale = spread + spread.mean() + 1e-6
    scale *= np.sqrt(np.mean(np.square(spread / scale))) + 1e-6
    features /= scale
    counts = np.bincount(targets, minlength=labels)
    solved = Ridge(params.ridge * min(len(targets), PLENTY), copy_X=False, solver="cholesky")
    solved.fit(features, np.eye(labels)[targets], label_weights(counts, healthy, params)[targets])
    return [(LOGITS * solved.coef_.T / scale[:, None], LOGITS * solved.intercept_)]
