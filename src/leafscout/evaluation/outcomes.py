"""What a method said of a photo whose label is known."""

from dataclasses import dataclass

import numpy as np

from leafscout.bundle import Method
from leafscout.diagnosis.decision import Verdict, decide
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.regions import overlaps
from leafscout.patches.cutting import part
from leafscout.patches.sampler import gives_patches, label_of
from leafscout.photos.record import HEALTHY, Box, Photo

SHOWN_BOXES = 6


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    boxes: tuple[Box, ...] = ()  # the strongest evidence of disease, for pictures
    windows: tuple[tuple[float, bool], ...] = ()  # each one's score, and whether it shows a symptom
    detections: tuple[tuple[str, float, bool], ...] = ()  # each one's label and confidence, and whether it hit a region


@dataclass(frozen=True)
class Fold:
    """One fitted method on the photos that were held out from it."""

    crop: str
    method: str
    name: str
    trained: int  # photos
    labels: tuple[str, ...]  # that it could answer with
    threshold: float
    photos: tuple[str, ...]  # by name
    outcomes: tuple[Outcome, ...]


def _windows(photo: Photo, evidence: Evidence) -> tuple[tuple[float, bool], ...]:
    symptom_map = photo.symptom_map()
    truths = (label_of(part(symptom_map, photo.picture.size_wh, box), photo.labels) for box in evidence.boxes)
    pairs = zip(evidence.scores.tolist(), truths, strict=True)
    return tuple((float(f"{score:.6g}"), truth != HEALTHY) for score, truth in pairs if truth)


def _detections(method: Method, photo: Photo, evidence: Evidence) -> tuple[tuple[str, float, bool], ...]:
    """Matched as Pascal VOC does: most confident first, each region once, at an IoU of 0.5."""
    truths = np.reshape([region.xyxy for region in photo.regions], (-1, 4))
    free, rows = np.ones(len(truths), bool), []
    for box, score, shares in zip(evidence.boxes, evidence.scores.tolist(), evidence.box_shares, strict=True):
        label = method.diseases[shares.argmax()]
        alike = np.array([len(method.diseases) == 1 or region.label == label for region in photo.regions], bool)
        fit = overlaps(box, truths) * (free & alike)
        if hit := bool(fit.max(initial=0) >= 0.5):
            free[fit.argmax()] = False
        rows.append((label, round(score, 5), hit))
    return tuple(rows)


def outcome_of(method: Method, photo: Photo, evidence: Evidence) -> Outcome:
    strongest = [n for n in np.argsort(-evidence.scores)[:SHOWN_BOXES] if evidence.scores[n] >= method.rule.threshold]
    boxed = photo.regions or photo.label == HEALTHY
    return Outcome(
        decide(method, evidence),
        tuple(tuple(evidence.boxes[n].round().tolist()) for n in strongest),
        _windows(photo, evidence) if method.name == "patches" and gives_patches(photo) else (),
        _detections(method, photo, evidence) if method.name == "detector" and boxed else (),
    )
