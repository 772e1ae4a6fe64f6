"""From evidence to a diagnosis, a confidence and any further diseases."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.odds import logit, sigmoid
from leafscout.errors import LeafscoutError
from leafscout.photos.record import HEALTHY

SECOND_SHARE = 0.8  # a window or region must give a further disease this much of its probability
SECOND_SHARE_OF_PHOTO = 0.3  # or, for the classifier, the whole photo


@dataclass(frozen=True)
class Rule:
    """From evidence to a diagnosis and a calibrated confidence."""

    threshold: float = 0.5
    slope: float = 1  # of the odds of disease against the distance from the threshold, both as logits
    sharpness: float = 1  # the power that the diseases' shares are raised to
    # Out-of-fold disease scores of the training photos, which price any other threshold.
    healthy_scores: tuple[float, ...] = ()
    diseased_scores: tuple[float, ...] = ()
    second: float | None = None  # the sign that lists a further disease, where training photos had several


@dataclass(frozen=True)
class Verdict:
    diagnosis: str
    confidence: float
    disease_score: float
    also: tuple[str, ...] = ()


def chance_of_disease(rule: Rule, scores: np.ndarray | float) -> np.ndarray:
    return sigmoid(rule.slope * (logit(scores) - logit(rule.threshold)))


def sharpened(rule: Rule, shares: np.ndarray) -> np.ndarray:
    powers = (np.maximum(shares, 1e-6) / shares.max(-1, keepdims=True)) ** rule.sharpness
    return powers / powers.sum(-1, keepdims=True)


def _clearly_shown(rule: Rule, evidence: Evidence) -> np.ndarray:
    """For each disease, whether it shows clearly. Without a cut for that, in a window or region above the threshold."""
    if rule.second is not None:
        return evidence.signs >= rule.second
    if not len(evidence.boxes):
        return evidence.shares >= SECOND_SHARE_OF_PHOTO
    is_strong = evidence.scores >= max(rule.threshold, 0.5 * evidence.scores.max())
    return evidence.box_shares[is_strong].max(0, initial=0) >= SECOND_SHARE


def decide(rule: Rule, labels: Sequence[str], evidence: Evidence, threshold: float | None = None) -> Verdict:
    """`threshold` moves the diagnosis only: confidence stays the calibrated chance that it is right."""
    score = min(1.0, evidence.disease_score)
    diseased = 1.0
    if HEALTHY in labels:
        diseased = float(chance_of_disease(rule, score))
        if score < (rule.threshold if threshold is None else threshold):
            return Verdict(HEALTHY, 1 - diseased, score)
    diseases = [label for label in labels if label != HEALTHY]
    likeliest, *others = np.argsort(-evidence.shares, kind="stable")
    shown = _clearly_shown(rule, evidence)
    confidence = diseased * float(sharpened(rule, evidence.shares).max())
    return Verdict(diseases[likeliest], confidence, score, tuple(diseases[n] for n in others if shown[n]))


def chance_of(rule: Rule, labels: Sequence[str], evidence: Evidence, wanted: Collection[str]) -> float:
    """The calibrated chance that the right label is among those wanted."""
    diseased = float(chance_of_disease(rule, min(1.0, evidence.disease_score))) if HEALTHY in labels else 1.0
    is_wanted = [label in wanted for label in labels if label != HEALTHY]
    return (1 - diseased) * (HEALTHY in wanted) + diseased * float(sharpened(rule, evidence.shares)[is_wanted].sum())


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
    healthy = np.array(rule.healthy_scores)
    alarms = float(np.mean(healthy >= threshold))
    if alarms == np.mean(healthy >= rule.threshold):
        threshold = min(threshold, rule.threshold)
    return threshold, alarms
