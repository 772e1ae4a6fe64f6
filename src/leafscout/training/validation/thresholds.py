"""A threshold and a calibration, from out-of-fold scores of a fit's own training photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from leafscout.diagnosis.decision import Rule, chance_of_disease, decide, sharpened
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.odds import logit, sigmoid
from leafscout.photos.record import HEALTHY, Photo

SEVERAL = 3  # photos with more than one disease, for a cut to be chosen
LISTED_PRECISION, FURTHER_PRECISION = 0.9, 0.5  # of all diseases that are listed, and of those beyond the first
LEAST_SIGN = 0.3  # a lower cut may hold in the training field, but in the next it lists every runner-up


def _share_above(logits: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Smoothed, by Silverman's rule, since a few photos stand for many."""
    spread = min(logits.std(), np.subtract(*np.quantile(logits, [0.75, 0.25])) / 1.34)
    width = max(0.1, 0.9 * spread * len(logits) ** -0.2)
    return sigmoid(1.7 * (logits[:, None] - cuts) / width).mean(0)


def choose_threshold(healthy: np.ndarray, diseased: np.ndarray) -> float:
    """The cut with the best mean F1 of healthy and diseased. Where the two separate, it falls well inside the gap."""
    low, high = logit(healthy), logit(diseased)
    cuts = np.linspace(min(low.min(), high.min()), max(low.max(), high.max()), 401)[1:-1]
    found, alarms = len(high) * _share_above(high, cuts), len(low) * _share_above(low, cuts)
    errors = len(high) - found + alarms + 1e-12
    loss = errors / (2 * found + errors) + errors / (2 * (len(low) - alarms) + errors)
    best = np.flatnonzero(loss <= loss.min() + 1e-4)
    return float(sigmoid(cuts[best[len(best) // 2]]))


def _best(loss: Callable[[float], float]) -> float:
    return float(min(np.geomspace(0.1, 8, 60), key=loss))


def _log_loss(chances: np.ndarray, truths: np.ndarray) -> float:
    """With Platt's soft targets, so that a few photos, all right, do not make the model certain."""
    doubt = 1 / (len(truths) + 2)
    targets = np.where(truths, 1 - doubt, doubt / (truths.shape[1] - 1))
    return float(-(targets * np.log(chances + 1e-12)).sum())


def fit_rule(
    diseases: Sequence[str], labels: Sequence[str], evidence: Sequence[Evidence], threshold: float | None
) -> Rule:
    """`threshold` is None where it is to be chosen."""
    scores, sick = np.array([item.disease_score for item in evidence]), np.array(labels, str) != HEALTHY
    rule = Rule(threshold or 0.5)
    if sick.any() and not sick.all():
        chosen = threshold or choose_threshold(scores[~sick], scores[sick])
        rule = Rule(chosen, 1, 1, tuple(np.sort(scores[~sick]).tolist()), tuple(np.sort(scores[sick]).tolist()))

        def binary(slope: float) -> float:
            chance = chance_of_disease(replace(rule, slope=slope), scores)
            return _log_loss(np.c_[1 - chance, chance], np.c_[~sick, sick])

        rule = replace(rule, slope=_best(binary))
    named = [n for n, label in enumerate(labels) if label in diseases]
    if named and len(diseases) > 1:
        shares = np.array([evidence[n].shares for n in named])
        truths = np.equal.outer(np.array(labels)[named], np.array(diseases))
        power = _best(lambda power: _log_loss(sharpened(replace(rule, sharpness=power), shares), truths))
        rule = replace(rule, sharpness=power)
    return rule


def second_cut(rule: Rule, labels: Sequence[str], scored: Sequence[tuple[Photo, Evidence]]) -> float | None:
    """The sign that lists the most further diseases, at the precisions above. None if the photos cannot choose one."""
    if sum(len(photo.labels) > 1 for photo, _ in scored) < SEVERAL:
        return None
    diseases, firsts, further = [label for label in labels if label != HEALTHY], [], []
    for photo, evidence in scored:
        if (said := decide(rule, labels, evidence).diagnosis) != HEALTHY:
            firsts.append(said in photo.labels)
            signs = zip(diseases, evidence.signs, strict=True)
            further += [(sign, disease in photo.labels) for disease, sign in signs if disease != said]
    if not further:
        return None
    ranked, is_right = np.array(sorted(further, reverse=True)).T
    listed, right = np.arange(1, len(further) + 1), is_right.cumsum()
    are_all_precise = sum(firsts) + right >= LISTED_PRECISION * (len(firsts) + listed)
    are_further_precise = right >= FURTHER_PRECISION * listed
    ends = np.flatnonzero(are_all_precise & are_further_precise & (is_right > 0))
    return max(LEAST_SIGN, float(ranked[ends[-1] : ends[-1] + 2].mean())) if len(ends) else None
