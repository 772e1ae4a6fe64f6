"""Between chances and their logits."""

import math

import numpy as np

LOGIT_LIMIT = 12


def logit(scores: np.ndarray | float) -> np.ndarray:
    bounded = np.clip(scores, 1 / (1 + math.exp(LOGIT_LIMIT)), 1 / (1 + math.exp(-LOGIT_LIMIT)))
    return np.log(bounded / (1 - bounded))


def sigmoid(logits: np.ndarray | float) -> np.ndarray:
    return (1 + np.tanh(np.asarray(logits) / 2)) / 2
