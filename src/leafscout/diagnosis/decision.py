"""From evidence to a diagnosis, a confidence and any further diseases."""

import math
from dataclasses import dataclass

import numpy as np

from leafscout.bundle import Method, Rule
from leafscout.diagnosis.evidence import Evidence
from leafscout.errors import LeafscoutError
from leafscout.photos.record import HEALTHY

LOGIT_LIMIT = 12
SECOND_SHARE = 0.8  # a window or region must give a further disease this much of its probability
SECOND_SHARE_OF_PHOTO = 0.3  # or, for the classifier, the whole photo


@dataclass(frozen=True)
class Verdict:
    diagnosis: str
    confidence: float
    disease_score: float
    also: tuple[str, ...] = ()


def logit(scores: np.ndarray | float) -> np.ndarray:
    bounded = np.clip(scores, 1 / (1 + math.exp(LOGIT_LIMIT)), 1 / (1 + math.exp(-LOGIT_LIMIT)))
    return np.log(bounded / (1 - bounded))


def sigmoid(logits: np.ndarray | float) -> np.ndarray:
    return (1 + np.tanh(np.asarray(logits) / 2)) / 2


def chance_of_disease(rule: Rule, scores: np.ndarray | float) -> np.ndarray:
    return sigmoid(rule.slope * (logit(scores) - logit(rule.threshold)))


def sharpened(rule: Rule, shares: np.ndarray) -> np.ndarray:
    powers = (np.maximum(shares, 1e-6) / shares.max(-1, keepdims=True)) ** rule.sharpness
    return powers / powers.sum(-1, keepdims=True)


def _further_diseases(method: Method, evidence: Evidence) -> list[str]:
    """Diseases that some window or region, itself above the threshold, clearly shows."""
    if len(evidence.boxes):
        strong = evidence.box_shares[evidence.scores >= max(method.rule.threshold, 0.5 * evidence.scores.max())]
        present = strong.max(0, initial=0) >= SECOND_SHARE
    else:
        present = evidence.shares >= SECOND_SHARE_OF_PHOTO
    return [method.diseases[n] for n in np.argsort(-evidence.shares)[1:] if present[n]]


def decide(method: Method, evidence: Evidence, threshold: float | None = None) -> Verdict:
    """`threshold` moves the diagnosis only: confidence stays the calibrated chance that it is right."""
    score = min(1.0, evidence.disease_score)
    diseased = float(chance_of_disease(method.rule, score)) if HEALTHY in method.labels else 1.0
    if HEALTHY in method.labels and score < (method.rule.threshold if threshold is None else threshold):
        return Verdict(HEALTHY, 1 - diseased, score)
    confidence = diseased * float(sharpened(method.rule, evidence.shares).max())
    disease = method.diseases[evidence.shares.argmax()]
    return Verdict(disease, confidence, score, tuple(_further_diseases(method, evidence)))


def threshold_for(rule: Rule, sensitivity: float) -> tuple[float, float]:
    """A threshold that finds this share of the out-of-fold diseased photos, and its false alarm rate.

    It is the highest that does so, unless that is above the rule's own and spares no false alarm.
    """
    if not 0 < sensitivity <= 1:
        raise LeafscoutError(f"the sensitivity is {sensitivity}; give a share between 0 and 1, such as 0.98")
    if not (rule.diseased_scores and rule.healthy_scores):
        raise LeafscoutError("this model has no out-of-fold scores of healthy and diseased photos to set a sensitivity")
    scores = sorted(rule.diseased_scores, reverse=True)
    threshold = scores[math.ceil(sensitivity * len(scores) - 1e-9) - 1]
    alarms, usual = (float(np.mean(np.array(rule.healthy_scores) >= cut)) for cut in (threshold, rule.threshold))
    return min(threshold, rule.threshold) if alarms == usual else threshold, alarms
