"""How much disease a photo's labels show, and how a measured amount compares with that."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from leafscout.diagnosis.amounts import SYMPTOM_VALUE, Amount, Basis, Reading, blobs
from leafscout.photos.record import HEALTHY, IGNORED, SOUND, SPECK, STROKE, Photo

POINT_REACH = 0.01  # of the long side: a lesion that is found this near to a point is that one


@dataclass(frozen=True)
class Truth:
    boxes: np.ndarray  # of each lesion, xyxy in the photo's own pixels
    severity: float | None


@dataclass(frozen=True)
class Compared:
    """One photo's measured amount beside its true one. What the labels cannot tell is None."""

    measured: Reading
    severity_of: Basis | None
    true_severity: float | None = None
    true_lesions: int | None = None
    matched: int = 0  # lesions that were found where they are
    # As shares of the frame.
    true_area: float | None = None
    measured_area: float = 0
    common_area: float = 0

    def cleared(self) -> "Compared":
        """As `diagnose` reports a photo that it calls healthy."""
        return replace(self, measured=self.measured.cleared(), matched=0, measured_area=0, common_area=0)


def is_symptom(tissues: np.ndarray) -> np.ndarray:
    return (tissues > 0) & (tissues < SOUND)


def _outlined_boxes(photo: Photo, symptom: np.ndarray) -> np.ndarray:
    """Stray specks of a mask are not counted, unless it has nothing else."""
    boxes, _ = blobs(symptom)
    is_large = (boxes[:, 2:] - boxes[:, :2]).max(1) >= SPECK * max(symptom.shape)
    scale = np.tile(np.divide(photo.picture.size_wh, symptom.shape[::-1]), 2)
    return (boxes[is_large] if is_large.any() else boxes) * scale


def truth_of(photo: Photo, basis: Basis | None) -> Truth | None:
    """None where the labels do not say where the disease is. A model that only counts is told by regions."""
    if photo.label == HEALTHY:
        return Truth(np.empty((0, 4)), 0.0 if basis else None)
    if not (photo.is_outlined and basis):
        return Truth(np.array([region.xyxy for region in photo.regions]), None) if photo.regions else None
    tissues = photo.tissue_map()
    symptom, severity = is_symptom(tissues), None
    if basis == "frame" or photo.shows_plant:
        whole = tissues != IGNORED if basis == "frame" else symptom | (tissues == SOUND)
        severity = 100 * int(np.count_nonzero(symptom)) / max(1, int(np.count_nonzero(whole)))
    return Truth(_outlined_boxes(photo, symptom), severity)


def true_reading(photo: Photo, basis: Basis | None) -> Reading | None:
    truth = truth_of(photo, basis)
    return Reading(len(truth.boxes), truth.severity) if truth else None


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def matched(found: np.ndarray, true: np.ndarray, long_side: int) -> int:
    """How many found boxes can each be given a true box of their own, in which their centre lies."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    if not (len(found) and len(true)):
        return 0
    sides = true[:, 2:] - true[:, :2]
    is_point = np.isclose(sides, STROKE * long_side, atol=0.02).all(1, keepdims=True)
    reach = np.where(is_point, POINT_REACH * long_side, np.maximum(sides, SPECK * long_side) / 2)
    inside = (np.abs(_centres(found)[:, None] - _centres(true)) <= reach).all(-1)
    return int(np.count_nonzero(maximum_bipartite_matching(csr_array(inside)) >= 0))


def is_judged(photo: Photo, tissues: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each box, whether it lies outside the areas that the labels leave out."""
    places = _centres(boxes) / photo.picture.size_wh * tissues.shape[::-1]
    columns, rows = np.minimum(places.astype(int), np.array(tissues.shape[::-1]) - 1).T
    return tissues[rows, columns] != IGNORED


def compare(photo: Photo, amount: Amount) -> Compared:
    truth, tissues = truth_of(photo, amount.severity_of), photo.tissue_map()
    if truth is None:
        return Compared(amount.reading, amount.severity_of)
    found = amount.boxes[is_judged(photo, tissues, amount.boxes)]
    compared = Compared(
        measured=Reading(len(found), amount.reading.severity),
        severity_of=amount.severity_of,
        true_severity=truth.severity,
        true_lesions=len(truth.boxes),
        matched=matched(found, truth.boxes, max(photo.picture.size_wh)),
    )
    if amount.symptom is None or not (photo.is_outlined or photo.label == HEALTHY):
        return compared
    if not photo.tissues:
        tissues = cv2.resize(tissues, amount.symptom.shape[::-1])
    true, measured = is_symptom(tissues), (amount.mask(tissues.shape[::-1]) == SYMPTOM_VALUE) & (tissues != IGNORED)
    areas = (np.count_nonzero(area) / tissues.size for area in (true, measured, true & measured))
    return replace(compared, true_area=next(areas), measured_area=next(areas), common_area=next(areas))
