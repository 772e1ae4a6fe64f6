"""What is known of a photo once it has been diagnosed."""

from dataclasses import dataclass, fields

import numpy as np

from leafscout.diagnosis.marking import WIDTH, Focus, preview
from leafscout.diagnosis.predictors.base import Examination, Predictor
from leafscout.photos.metadata import Capture
from leafscout.photos.record import HEALTHY

CLOSE_CALL = 0.6  # confidence


@dataclass(frozen=True)
class Finding(Examination):
    """All that was learnt of one readable photo."""

    predictor: Predictor
    appearance: np.ndarray
    novelty: float
    capture: Capture

    @property
    def doubts(self) -> list[str]:
        reasons = {"unlike the training photos": self.novelty > 1, "close call": self.verdict.confidence < CLOSE_CALL}
        return [reason for reason, holds in reasons.items() if holds]

    def marked(self, width: int = WIDTH) -> tuple[np.ndarray, Focus]:
        """A copy of the photo with the evidence drawn on it, and where that is strongest."""
        canvas = preview(self.photo.pixels, width)
        return canvas, self.predictor.mark(canvas, self)


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """A row of diagnoses.csv; docs/diagnosis.md explains the columns."""

    photo: str
    diagnosis: str | None = None
    confidence: float | None = None
    disease_score: float | None = None
    method: str | None = None
    model: str
    error: str | None = None
    needs_review: bool
    review_reason: str | None
    other_diseases: str | None = None
    novelty: float | None = None
    crop: str | None
    taken: str | None = None
    latitude: float | None = None
    longitude: float | None = None

    @classmethod
    def of(cls, found: Finding, photo: str, model: str, crop: str | None) -> "Diagnosis":
        return cls(
            photo=photo,
            diagnosis=found.verdict.diagnosis,
            confidence=round(found.verdict.confidence, 4),
            disease_score=round(found.verdict.disease_score, 6),
            method=found.predictor.name,
            model=model,
            needs_review=bool(found.doubts),
            review_reason="; ".join(found.doubts) or None,
            other_diseases=";".join(found.verdict.also) or None,
            novelty=round(found.novelty, 2),
            crop=crop,
            taken=found.capture.taken or None,
            latitude=found.capture.latitude,
            longitude=found.capture.longitude,
        )

    @classmethod
    def failed(cls, error: str, photo: str, model: str, crop: str | None) -> "Diagnosis":
        return cls(photo=photo, model=model, crop=crop, error=error, needs_review=True, review_reason="not diagnosed")

    @property
    def is_diseased(self) -> bool:
        return self.diagnosis not in (HEALTHY, None)


COLUMNS = tuple(column.name for column in fields(Diagnosis))
