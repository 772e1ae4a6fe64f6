"""What every predictor is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from leafscout.diagnosis.amounts import Basis, Reading
from leafscout.diagnosis.decision import Rule, Verdict, decide
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.features import DecodedPhoto, Measurable, Tiling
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

    @property
    def tiling(self) -> Tiling | None:
        """Where it covers the photo with tiles."""
        return None

    @abstractmethod
    def decode_scale(self, size_wh: Size) -> float:
        """The share of its full size that a photo must be decoded at."""

    @abstractmethod
    def gather(self, photo: Measurable) -> Evidence: ...

    def decide(self, evidence: Evidence, threshold: float | None = None) -> Verdict:
        return decide(self.rule, self.labels, evidence, threshold)

    def focus(self, examined: Examination) -> Focus:
        """On the strongest box."""
        evidence, size_wh = examined.evidence, examined.photo.size_wh
        if not len(evidence.boxes):
            return Focus(np.array(size_wh) / 2, 0.4 * min(size_wh))
        low, high = evidence.boxes[evidence.scores.argmax()].reshape(2, 2)
        return Focus((low + high) / 2, max(0.1 * min(size_wh), 1.4 * (high - low).max()))

    def mark(self, canvas: np.ndarray, examined: Examination) -> Focus:
        """Draw the evidence on a small copy of the photo. By default, that is its boxes."""
        evidence = examined.evidence
        if examined.verdict.diagnosis != HEALTHY:
            order = np.argsort(-evidence.scores)[:SHOWN_BOXES]
            strong = [number for number in order if evidence.scores[number] >= examined.threshold] or order[:1]
            draw_boxes(canvas, examined.photo.size_wh, evidence.boxes[strong], PREDICTED)
        return self.focus(examined)


@dataclass(frozen=True, kw_only=True)
class Measurer(Predictor):
    """One whose evidence has an amount, which is reported whichever method names the disease."""

    severity_of: Basis | None  # None where it only counts
    most: Reading  # the highest count and severity among its training photos

    def alongside(self, photo: DecodedPhoto, other: Predictor) -> DecodedPhoto:
        """The photo, with any measurements that the two can take in one pass."""
        return photo

    def is_beyond_range(self, reading: Reading) -> bool:
        if reading.severity is None or self.most.severity is None:
            return reading.lesions > self.most.lesions
        return reading.severity > self.most.severity
