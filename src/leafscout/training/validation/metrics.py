"""Scores of diagnoses, with 95% intervals. A score that the photos cannot give is left out, never set to 0."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from leafscout.diagnosis.decision import Verdict
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.validation.tallies import Tallies, drawn

BINS = 10
LOW, HIGH = 0.025, 0.975
Scores = dict[str, int | float]  # by the metric's name, as in metrics.json and MLflow


class Gap(NamedTuple):
    """One macro F1 less another, with its interval."""

    difference: float
    low: float
    high: float


def _f1(totals: np.ndarray) -> np.ndarray:
    real, called, right = np.moveaxis(totals[..., :-1, :], -1, 0)
    return 2 * right / (real + called)


def _figures(tallies: Tallies, totals: np.ndarray) -> dict[str, np.ndarray]:
    real, _, right = np.moveaxis(totals, -1, 0)
    f1 = _f1(totals)
    figures = {"macro_f1": f1.mean(-1), "accuracy": right[..., :-1].sum(-1) / real[..., :-1].sum(-1)}
    if tallies.is_disease.any():
        figures["disease_f1"] = f1[..., tallies.is_disease].mean(-1)
        figures["sensitivity"] = right[..., -1] / real[..., -1]
    if HEALTHY in tallies.labels:
        row = tallies.labels.index(HEALTHY)
        figures["healthy_f1"] = f1[..., row]
        figures["specificity"] = right[..., row] / real[..., row]
    return figures


def _imagined_weights(figure: str, tallies: Tallies) -> np.ndarray:
    """A share gets one imagined plant in all. A mean over labels gets more, since each may have been lucky."""
    every, diseases = np.ones(len(tallies.labels)), tallies.is_disease * 1.0
    if figure in ("macro_f1", "disease_f1"):
        return every / np.sqrt(every.sum())
    if figure == "healthy_f1":
        return 1 - diseases + diseases / max(1, diseases.sum())
    counted = {"accuracy": every, "sensitivity": diseases, "specificity": 1 - diseases}[figure]
    return counted / counted.sum()


def _with_intervals(tallies: Tallies) -> dict[str, float]:
    seen, scores = drawn(tallies.plants), {}
    for name, value in _figures(tallies, tallies.total).items():
        weights = _imagined_weights(name, tallies)
        worse, better = (
            _figures(tallies, seen + drawn(tallies.imagined(right), weights, seed=1))[name] for right in (False, True)
        )
        scores[name] = float(value)
        scores[f"{name}_low"] = min(scores[name], float(np.quantile(worse, LOW)))
        scores[f"{name}_high"] = max(scores[name], float(np.quantile(better, HIGH)))
    return scores


def macro_f1(photos: Sequence[Photo], said: Sequence[str]) -> float:
    """Over the labels that the photos have."""
    return float(_f1(Tallies.of(photos, said).total).mean())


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
    tallies = Tallies.of(photos, said)
    diseased, _, found = map(int, tallies.total[-1])
    healthy = len(photos) - diseased
    right = np.array([photo.label == guess for photo, guess in zip(photos, said, strict=True)])
    cleared = int(right[np.array(said) == HEALTHY].sum())
    scores: dict[str, Any] = {"photos": len(photos), "diseased": diseased, "found": found}
    scores |= {"healthy": healthy, "cleared": cleared} | _with_intervals(tallies)
    scores["auc"] = auc([photo.label != HEALTHY for photo in photos], [verdict.disease_score for verdict in verdicts])
    scores["calibration_error"] = calibration_error(right, np.array([verdict.confidence for verdict in verdicts]))
    return rounded(scores)


def paired_difference(photos: Sequence[Photo], first: Sequence[str], second: Sequence[str], imagined: float = 1) -> Gap:
    """The first's macro F1 less the second's. `imagined` plants in all are right for one and wrong for the other."""
    one, other = Tallies.of(photos, first), Tallies.of(photos, second)
    seen = drawn(np.stack([one.plants, other.plants], 1))
    weights = imagined * _imagined_weights("accuracy", one)

    def gaps(first_is_right: bool) -> np.ndarray:
        plants = np.stack([one.imagined(first_is_right), other.imagined(not first_is_right)], 1)
        scores = _f1(seen + drawn(plants, weights, seed=1)).mean(-1)
        return scores[:, 0] - scores[:, 1]

    difference = float(_f1(one.total).mean() - _f1(other.total).mean())
    return Gap(difference, float(np.quantile(gaps(False), LOW)), float(np.quantile(gaps(True), HIGH)))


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
    further = [label in truth for truth, verdict in zip(truths, verdicts, strict=True) for label in verdict.also]
    counts |= {"further_listed": len(further), "further_right": sum(further)}
    return rounded({"listed_precision": precision, "listed_recall": recall} | counts)
