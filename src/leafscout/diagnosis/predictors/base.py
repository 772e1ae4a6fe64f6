"""What every predictor is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from leafscout.diagnosis.decision import Rule, Verdict, decide
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.features import DecodedPhoto, Measurable
from leafscout.diagnosis.marking import PREDICTED, Focus, draw_boxes
from leafscout.photos.geometry import Size
from leafscout.photos.record import HEALTHY

SHOWN_BOXES = 12


@dataclass(frozen=True)
class Examination:
    """A photo, and what a predictor made of it."""

    photo: DecodedPhoto
    evidence: Evidence
    threshold: float
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Predictor(ABC):
    """A fitted method. A subclass gives `name` a default, and its fields are what a bundle stores."""

    boxes_are_windows: ClassVar[bool] = False  # a grid over the whole photo, as against regions that were found

    name: str = ""
    labels: tuple[str, ...]
    rule: Rule = field(default_factory=Rule)

    @property
    def diseases(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if label != HEALTHY)

    @abstractmethod
    def decode_scale(self, size_wh: Size) -> float:
        """The share of its full size that a photo must be decoded at."""

    @abstractmethod
    def gather(self, photo: Measurable) -> Evidence: ...

    def decide(self, evidence: Evidence, threshold: float | None = None) -> Verdict:
        return decide(self.rule, self.labels, evidence, threshold)

    def mark(self, canvas: np.ndarray, examined: Examination) -> Focus:
        """Draw the evidence on a small copy of the photo. By default, that is its boxes."""
        evidence, size_wh = examined.evidence, examined.photo.size_wh
        if not len(evidence.boxes):
            return Focus(np.array(size_wh) / 2, 0.4 * min(size_wh))
        order = np.argsort(-evidence.scores)[:SHOWN_BOXES]
        if examined.verdict.diagnosis != HEALTHY:
            strong = [number for number in order if evidence.scores[number] >= examined.threshold] or order[:1]
            draw_boxes(canvas, size_wh, evidence.boxes[strong], PREDICTED)
        low, high = evidence.boxes[order[0]].reshape(2, 2)
        return Focus((low + high) / 2, max(0.1 * min(size_wh), 1.4 * (high - low).max()))
