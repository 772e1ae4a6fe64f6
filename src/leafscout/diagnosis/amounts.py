"""How much disease a photo shows: from the logits of its pixels to lesions, their number and their area."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from leafscout.diagnosis.odds import logit
from leafscout.photos.geometry import Size

Basis = Literal["plant", "frame"]  # what severity is a percent of
EDGE = 128  # the level from which a pixel is inside a symptom or the plant
LEVELS_PER_LOGIT = 32
PLANT_VALUE, SYMPTOM_VALUE = 128, 255  # in a mask
FAINTEST = 0.05  # the chance below which a peak is not even a candidate


@dataclass(frozen=True)
class Candidates:
    """What may be lesions, in the pixels of the map."""

    boxes: np.ndarray  # xyxy
    logits: np.ndarray  # the highest in each
    numbers: np.ndarray | None = None  # where they have outlines: for each pixel, 1 + its candidate's index, or 0


@dataclass(frozen=True)
class Reading:
    """An amount in figures alone."""

    lesions: int
    severity: float | None = None  # percent

    def cleared(self) -> "Reading":
        return Reading(0, None if self.severity is None else 0.0)


@dataclass(frozen=True)
class Amount:
    boxes: np.ndarray  # of each lesion, xyxy in the photo's own pixels
    # Over the whole frame, as levels about EDGE, so that an enlarged outline stays smooth.
    symptom: np.ndarray | None = None  # none from a model that only counts
    plant: np.ndarray | None = None  # none from a model that was not shown the plant

    @property
    def severity_of(self) -> Basis | None:
        if self.symptom is None:
            return None
        return "frame" if self.plant is None else "plant"

    @property
    def plant_share(self) -> float:
        """Of the frame. A symptom is part of the plant."""
        if self.symptom is None or self.plant is None:
            return 1
        return np.count_nonzero(np.maximum(self.symptom, self.plant) >= EDGE) / self.plant.size

    @property
    def reading(self) -> Reading:
        if self.symptom is None:
            return Reading(len(self.boxes))
        share = np.count_nonzero(self.symptom >= EDGE) / self.symptom.size
        return Reading(len(self.boxes), 100 * share / self.plant_share if share else 0.0)

    def cleared(self) -> "Amount":
        """For a photo that is diagnosed healthy."""
        if self.symptom is None:
            return Amount(self.boxes[:0])
        plant = None if self.plant is None else np.maximum(self.symptom, self.plant)
        return replace(self, boxes=self.boxes[:0], symptom=np.zeros_like(self.symptom), plant=plant)

    def mask(self, size_wh: Size) -> np.ndarray:
        """SYMPTOM_VALUE, PLANT_VALUE or 0."""
        assert self.symptom is not None
        mask = _inside(self.symptom, size_wh, SYMPTOM_VALUE)
        return mask if self.plant is None else cv2.max(mask, _inside(self.plant, size_wh, PLANT_VALUE))


def _inside(levels: np.ndarray, size_wh: Size, value: int) -> np.ndarray:
    enlarged = cv2.resize(levels, size_wh, interpolation=cv2.INTER_LINEAR)
    return cv2.threshold(enlarged, EDGE - 1, value, cv2.THRESH_BINARY, enlarged)[1]


def levels_of(logits: np.ndarray, cut: float = 0.5) -> np.ndarray:
    """EDGE or more where the chance reaches `cut`."""
    return (LEVELS_PER_LOGIT * (logits - np.float32(logit(cut))) + EDGE).clip(0, 255).astype(np.uint8)


def blobs(inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box of each connected piece, and each pixel's piece as 1 + its index."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(inside.astype(np.uint8))
    corners = stats[1:, :2]
    return np.c_[corners, corners + stats[1:, 2:4]].astype(float), numbers


def _highest(logits: np.ndarray, numbers: np.ndarray, count: int) -> np.ndarray:
    inside = numbers > 0
    highest = np.full(count, -np.inf, np.float32)
    np.maximum.at(highest, numbers[inside] - 1, logits[inside])
    return highest


def outlined(logits: np.ndarray, cut: float) -> Candidates:
    """Each piece of the area whose chance reaches `cut`. Lesions that touch are one."""
    boxes, numbers = blobs(levels_of(logits, cut) >= EDGE)
    return Candidates(boxes, _highest(logits, numbers, len(boxes)), numbers)


def peaks(logits: np.ndarray, side: float) -> Candidates:
    """A square about each point that no other within a third of its `side` tops."""
    reach = 2 * max(1, round(side / 3)) + 1
    is_peak = (logits >= cv2.dilate(logits, np.ones((reach, reach), np.uint8))) & (logits >= logit(FAINTEST))
    spots, numbers = blobs(is_peak)
    centres = (spots[:, :2] + spots[:, 2:]) / 2
    return Candidates(np.c_[centres - side / 2, centres + side / 2], _highest(logits, numbers, len(spots)))
