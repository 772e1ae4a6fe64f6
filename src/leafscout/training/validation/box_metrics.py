"""Scores of windows and regions, as against those of whole photos."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from leafscout.photos.record import HEALTHY, Box
from leafscout.training.validation import metrics
from leafscout.training.validation.outcomes import Fold, PhotosByName

ANY = "disease"  # the one class of a detector that names none
RECALL_STEPS = 100_001  # COCO's 101 would only approximate the area under the curve


def window_scores(folds: Sequence[Fold]) -> metrics.Scores:
    """A window counts as diseased at its own fold's threshold."""
    rows = [
        (box.score, box.on_symptom, fold.threshold)
        for fold in folds
        for outcome in fold.outcomes.values()
        for box in outcome.boxes
        if box.on_symptom is not None
    ]
    if not rows:
        return {}
    scores, truths, thresholds = np.array(rows).T
    figures = {
        "window_accuracy": np.mean((scores >= thresholds) == truths),
        "window_accuracy_always_healthy": 1 - truths.mean(),
        "window_auc": metrics.auc((truths > 0).tolist(), scores),
    }
    return metrics.rounded(figures)


def _annotation(photo: str, label: str, xyxy: Box, score: float = 1) -> dict[str, Any]:
    x0, y0, x1, y1 = xyxy
    box = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0), "iscrowd": 0}
    return box | {"image_id": photo, "category_id": label, "score": score}


def _matched(truths: list[dict[str, Any]], detections: list[dict[str, Any]], photos: list[str]) -> Any:
    """COCO's evaluation at an IoU of 0.5, of all sizes together."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def indexed(annotations: list[dict[str, Any]]) -> COCO:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": name} for name in photos],
            "categories": [{"id": label} for label in {truth["category_id"] for truth in truths}],
            "annotations": [entry | {"id": number} for number, entry in enumerate(annotations, 1)],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(indexed(truths), indexed(detections), "bbox")
        evaluation.params.iouThrs = np.array([0.5])
        evaluation.params.recThrs = np.linspace(0, 1, RECALL_STEPS)
        evaluation.params.areaRng = evaluation.params.areaRng[:1]
        evaluation.params.maxDets = [len(detections)]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def region_scores(folds: Sequence[Fold], photos: PhotosByName) -> metrics.Scores:
    """mAP50, and the share of regions found at each fold's threshold. A diseased photo without boxes is left out."""
    one_class = all(len(set(fold.labels) - {HEALTHY}) == 1 for fold in folds)
    truths, detections, thresholds = [], [], {}
    for fold in folds:
        for name, outcome in fold.outcomes.items():
            photo = photos[name]
            if photo.regions or photo.label == HEALTHY:
                thresholds[name] = fold.threshold
                truths += [_annotation(name, ANY if one_class else one.label, one.xyxy) for one in photo.regions]
                detections += [
                    _annotation(name, ANY if one_class else box.label, box.xyxy, box.score) for box in outcome.boxes
                ]
    if not truths:
        return {}
    evaluation, found = _matched(truths, detections, list(thresholds)), 0
    for matches in filter(None, evaluation.evalImgs):
        is_confident = np.array(matches["dtScores"]) >= thresholds[matches["image_id"]]
        found += int(np.count_nonzero(matches["dtMatches"][0][is_confident]))
    return metrics.rounded({"map50": evaluation.eval["precision"].mean(), "region_recall": found / len(truths)})
