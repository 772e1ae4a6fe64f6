"""The papers' tables, from folds. Everything here is plain data, for JSON."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from leafscout.evaluation import metrics
from leafscout.evaluation.outcomes import Fold, Outcome
from leafscout.photos.record import HEALTHY, Photo

Named = Mapping[str, Photo]
MISTAKES = 12


def pooled(folds: Sequence[Fold]) -> dict[str, Outcome]:
    return {name: outcome for fold in folds for name, outcome in zip(fold.photos, fold.outcomes, strict=True)}


def window_scores(folds: Sequence[Fold]) -> metrics.Scores:
    """A window counts as diseased at its own fold's threshold."""
    rows = [(*window, fold.threshold) for fold in folds for outcome in fold.outcomes for window in outcome.windows]
    if not rows:
        return {}
    scores, truths, thresholds = np.array(rows).T
    figures = {
        "window_accuracy": np.mean((scores >= thresholds) == truths),
        "window_accuracy_always_healthy": 1 - truths.mean(),
        "window_auc": metrics.auc((truths > 0).tolist(), scores),
    }
    return metrics.rounded(figures)


def region_scores(folds: Sequence[Fold], photos: Named) -> metrics.Scores:
    """mAP50, and the share of regions found at each fold's threshold."""
    one_class = all(len(set(fold.labels) - {HEALTHY}) == 1 for fold in folds)
    truths = Counter("" if one_class else region.label for name in pooled(folds) for region in photos[name].regions)
    detections, found = defaultdict(list), 0
    for fold in folds:
        for label, confidence, hit in (row for outcome in fold.outcomes for row in outcome.detections):
            detections["" if one_class else label].append((confidence, hit))
            found += hit and confidence >= fold.threshold
    if not truths:
        return {}
    precisions = [metrics.average_precision(detections[label], count) for label, count in truths.items()]
    return metrics.rounded({"map50": np.mean(precisions), "region_recall": found / truths.total()})


def fold_scores(folds: Sequence[Fold], photos: Named) -> metrics.Scores:
    outcomes = pooled(folds)
    held, verdicts = [photos[name] for name in outcomes], [outcome.verdict for outcome in outcomes.values()]
    scores = metrics.score(held, verdicts) | window_scores(folds) | metrics.second_diseases(held, verdicts)
    return scores | (region_scores(folds, photos) if folds[0].method == "detector" else {})


def _trade_off(outcomes: Mapping[str, Outcome], photos: Named) -> list[dict[str, float]]:
    sick = np.array([photos[name].label != HEALTHY for name in outcomes])
    scores = np.array([outcome.verdict.disease_score for outcome in outcomes.values()])
    if sick.all() or not sick.any():
        return []
    cuts = np.unique(np.quantile(scores, np.linspace(0, 1, 101), method="nearest"))[::-1].tolist()
    rates = [
        {"sensitivity": np.mean(scores[sick] >= cut), "false_alarm_rate": np.mean(scores[~sick] >= cut)} for cut in cuts
    ]
    return [{"threshold": cut} | metrics.rounded(row) for cut, row in zip(cuts, rates, strict=True)]


def _mistakes(outcomes: Mapping[str, Outcome], photos: Named) -> list[dict[str, Any]]:
    """Missed disease first, and then the most confident."""
    wrong = [name for name, outcome in outcomes.items() if outcome.verdict.diagnosis != photos[name].label]
    wrong.sort(key=lambda name: (outcomes[name].verdict.diagnosis != HEALTHY, -outcomes[name].verdict.confidence))
    return [{"photo": name, "boxes": outcomes[name].boxes} | vars(outcomes[name].verdict) for name in wrong[:MISTAKES]]


def describe(folds: Sequence[Fold], photos: Named) -> dict[str, Any]:
    """One method in one study: pooled, and fold by fold."""
    outcomes = pooled(folds)
    pairs = Counter((photos[name].label, outcome.verdict.diagnosis) for name, outcome in outcomes.items())
    labels = sorted({label for pair in pairs for label in pair}, key=lambda label: (label != HEALTHY, label))
    rows = []
    for fold in folds:
        held = {photos[name].label for name in fold.photos}
        rows.append(
            {
                "name": fold.name,
                "trained": fold.trained,
                "threshold": fold.threshold,
                "labels": sorted(held),
                "not_in_training": sorted(held - set(fold.labels)),
                "not_held_out": sorted(set(fold.labels) - held),
                "scores": fold_scores([fold], photos),
            }
        )
    return {
        "scores": fold_scores(folds, photos),
        "folds": rows,
        "confusion": {"labels": labels, "counts": [[pairs[truth, said] for said in labels] for truth in labels]},
        "trade_off": _trade_off(outcomes, photos),
        "mistakes": _mistakes(outcomes, photos),
    }


def on_common_photos(said: Mapping[str, Mapping[str, str]], photos: Named) -> tuple[list[Photo], dict[str, list[str]]]:
    """The photos that every method diagnosed, and each method's diagnoses of them."""
    names = sorted(set.intersection(*(set(diagnoses) for diagnoses in said.values())))
    return [photos[name] for name in names], {method: [said[method][name] for name in names] for method in said}


def best_method(said: Mapping[str, Mapping[str, str]], photos: Named) -> str:
    """By macro F1. A tie, or no photo to compare on, goes to the first."""
    common, diagnoses = on_common_photos(said, photos)
    return max(said, key=lambda method: metrics.macro_f1(common, diagnoses[method]) if common else 0)


def differences(said: Mapping[str, Mapping[str, str]], photos: Named) -> list[dict[str, Any]]:
    rows = []
    for first, second in combinations(said, 2):
        common, diagnoses = on_common_photos({method: said[method] for method in (first, second)}, photos)
        if common:
            gap = metrics.paired_difference(common, diagnoses[first], diagnoses[second])
            rows.append({"first": first, "second": second} | gap)
    return rows
