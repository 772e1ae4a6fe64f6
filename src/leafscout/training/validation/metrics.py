"""Scores of diagnoses, with 95% intervals. A score that the photos cannot give is left out, never set to 0."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from leafscout.diagnosis.decision import Verdict
from leafscout.photos.record import HEALTHY, Photo

RESAMPLES = 2000
BINS = 10
Scores = dict[str, int | float]  # by the metric's name, as in metrics.json and MLflow


def _tallies(photos: Sequence[Photo], said: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The true labels; and for each unit and label its photos, those called so, and those called so rightly.

    A last row counts the same for "any disease".
    """
    labels = sorted({photo.label for photo in photos})
    _, units = np.unique([photo.unit for photo in photos], return_inverse=True)
    truth, guess = np.array([photo.label for photo in photos]), np.array(said)
    real, called = (np.c_[np.equal.outer(side, np.array(labels)), side != HEALTHY] for side in (truth, guess))
    tallies = np.zeros((units.max() + 1, len(labels) + 1, 3))
    np.add.at(tallies, units, np.stack([real, called, real & called], -1))
    return labels, tallies


def _resampled(tallies: np.ndarray) -> np.ndarray:
    """The totals, and then those of a bootstrap over units, since photos of one plant err together."""
    rng, units = np.random.default_rng(0), len(tallies)
    draws = (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(RESAMPLES))
    flat = tallies.reshape(units, -1)
    return np.array([flat.sum(0), *(draw @ flat for draw in draws)]).reshape(-1, *tallies.shape[1:])


def _figures(labels: list[str], totals: np.ndarray) -> dict[str, np.ndarray]:
    real, called, right = np.moveaxis(totals, -1, 0)
    diseases = np.array(labels) != HEALTHY
    with np.errstate(invalid="ignore", divide="ignore"):
        f1, present = (2 * right / np.maximum(real + called, 1))[..., :-1], real[..., :-1] > 0
        figures = {
            "macro_f1": (f1 * present).sum(-1) / present.sum(-1),
            "accuracy": right[..., :-1].sum(-1) / real[..., :-1].sum(-1),
        }
        if diseases.any():
            figures["disease_f1"] = (f1 * present)[..., diseases].sum(-1) / present[..., diseases].sum(-1)
            figures["sensitivity"] = right[..., -1] / real[..., -1]
        if HEALTHY in labels:
            n = labels.index(HEALTHY)
            figures["healthy_f1"] = np.where(present[..., n], f1[..., n], np.nan)
            figures["specificity"] = right[..., n] / real[..., n]
    return figures


def wilson(share: float, total: int) -> tuple[float, float]:
    """An F1 is no whole number of photos, so its interval lies between those of the two nearest."""
    from scipy.stats import binomtest

    count = share * total
    below = binomtest(math.floor(count), total).proportion_ci(method="wilson")
    above = binomtest(math.ceil(count), total).proportion_ci(method="wilson")
    part = count % 1
    return below.low + part * (above.low - below.low), below.high + part * (above.high - below.high)


def macro_f1(photos: Sequence[Photo], said: Sequence[str]) -> float:
    """Over the labels that the photos have."""
    labels, tallies = _tallies(photos, said)
    return float(_figures(labels, tallies.sum(0))["macro_f1"])


def auc(truths: Sequence[bool], scores: Sequence[float]) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(truths, scores)) if len(set(truths)) == 2 else None


def calibration_error(right: np.ndarray, confidences: np.ndarray) -> float:
    """The gap between confidence and accuracy, averaged over ten equal bins by their photos."""
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, right - confidences)).sum() / len(right))


def rounded(scores: dict[str, Any]) -> Scores:
    return {
        key: value if isinstance(value, int) else round(float(value), 4)
        for key, value in scores.items()
        if value is not None
    }


def score(photos: Sequence[Photo], verdicts: Sequence[Verdict]) -> Scores:
    """Each figure, with its interval under `_low` and `_high`."""
    said = [verdict.diagnosis for verdict in verdicts]
    labels, tallies = _tallies(photos, said)
    diseased, _, found = map(int, tallies.sum(0)[-1])
    healthy = len(photos) - diseased
    right = np.array([photo.label == guess for photo, guess in zip(photos, said, strict=True)])
    cleared = int(right[np.array(said) == HEALTHY].sum())
    scores: dict[str, Any] = {"photos": len(photos), "diseased": diseased, "found": found}
    scores |= {"healthy": healthy, "cleared": cleared}
    totals = {"sensitivity": diseased, "specificity": healthy, "healthy_f1": healthy}
    for name, values in _figures(labels, _resampled(tallies)).items():
        low, high = np.nanquantile(values, [0.025, 0.975])
        # A bootstrap of few photos, all right, claims certainty; Wilson's interval does not. Keep the wider.
        least, most = wilson(values[0], totals.get(name, len(photos)))
        scores |= {name: values[0], f"{name}_low": min(low, least), f"{name}_high": max(high, most)}
    scores["auc"] = auc([photo.label != HEALTHY for photo in photos], [verdict.disease_score for verdict in verdicts])
    scores["calibration_error"] = calibration_error(right, np.array([verdict.confidence for verdict in verdicts]))
    return rounded(scores)


def paired_difference(photos: Sequence[Photo], first: Sequence[str], second: Sequence[str]) -> Scores:
    """The first method's macro F1 less the second's, resampling the same photos for both."""
    one, other = (
        _figures(labels, _resampled(tallies))["macro_f1"]
        for labels, tallies in (_tallies(photos, first), _tallies(photos, second))
    )
    low, high = np.quantile(one - other, [0.025, 0.975])
    return rounded({"difference": one[0] - other[0], "low": low, "high": high})


def chance(photos: Sequence[Photo]) -> Scores:
    """What guessing would score, with each label guessed as often as it occurs; and always naming the commonest."""
    _, counts = np.unique([photo.label for photo in photos], return_counts=True)
    shares = counts / counts.sum()
    return rounded({"macro_f1": shares.mean(), "accuracy": (shares**2).sum(), "commonest_accuracy": shares.max()})


def second_diseases(photos: Sequence[Photo], verdicts: Sequence[Verdict]) -> Scores:
    """How well all of a photo's diseases are listed, counted over pairs of a photo and a disease."""
    truths = [set(photo.labels) - {HEALTHY} for photo in photos]
    lists = [{verdict.diagnosis, *verdict.also} - {HEALTHY} for verdict in verdicts]
    hits = sum(len(truth & listed) for truth, listed in zip(truths, lists, strict=True))
    several = [truth <= listed for truth, listed in zip(truths, lists, strict=True) if len(truth) > 1]
    if not several:
        return {}
    precision, recall = hits / max(1, sum(map(len, lists))), hits / sum(map(len, truths))
    counts = {"several_photos": len(several), "several_all_listed": sum(several)}
    return rounded({"listed_precision": precision, "listed_recall": recall} | counts)
