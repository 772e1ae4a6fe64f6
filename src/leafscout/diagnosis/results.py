"""What is known of a photo once it has been diagnosed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from leafscout.diagnosis.amounts import Amount
from leafscout.diagnosis.decision import Verdict
from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.marking import WIDTH, Focus, draw_amount, preview
from leafscout.diagnosis.predictors.base import Examination, Measurer, Predictor
from leafscout.diagnosis.quality import NO_PLANT
from leafscout.photos.metadata import Capture
from leafscout.photos.names import canonical
from leafscout.photos.record import HEALTHY

CLOSE_CALL = 0.6  # confidence
IN_DOUBT = 0.5  # the most confidence in a photo that needs review for any other reason: calibration does not cover it
SURE = 0.9
LEAST_PLANT = 0.01  # of the frame, for a percent of it to mean anything
UNLIKE = "unlike the training photos"
BEYOND_RANGE = "more disease than in any training photo"
ADDED_BY_SURVEYS = ("visit", "mask")  # columns


@dataclass(frozen=True)
class Finding(Examination):
    """All that was learnt of one readable photo."""

    predictor: Predictor
    appearance: np.ndarray  # features, in units that suit distances
    novelty: float
    faults: list[str]  # of the photo itself
    capture: Capture
    amount: Amount | None  # nothing, where the photo is diagnosed healthy; None where the model does not measure
    measurer: Measurer | None
    second_opinion: Verdict | None  # the measurer's, where another method gave the diagnosis

    @property
    def _warnings(self) -> list[str]:
        is_healthy = self.verdict.diagnosis == HEALTHY
        reasons = dict.fromkeys(self.faults, True) | {UNLIKE: self.novelty > 1}
        if self.amount and self.measurer:
            reading, other = self.amount.reading, self.second_opinion or self.verdict
            reasons["no lesion was found"] = not is_healthy and not reading.lesions
            reasons["lesions were found"] = is_healthy and other.diagnosis != HEALTHY and other.confidence >= SURE
            reasons[NO_PLANT] = NO_PLANT in self.faults or self.amount.plant_share < LEAST_PLANT
            reasons[BEYOND_RANGE] = self.measurer.is_beyond_range(reading)
        return [reason for reason, holds in reasons.items() if holds]

    @property
    def doubts(self) -> list[str]:
        return self._warnings + ["close call"] * (self.verdict.confidence < CLOSE_CALL)

    @property
    def confidence(self) -> float:
        return min(self.verdict.confidence, IN_DOUBT) if self._warnings else self.verdict.confidence

    def marked(self, width: int = WIDTH) -> tuple[np.ndarray, Focus]:
        """A copy of the photo with the evidence drawn on it, and where that is strongest."""
        canvas = preview(self.photo.pixels, width)
        focus = self.predictor.mark(canvas, self)
        if self.amount:
            draw_amount(canvas, self.photo.size_wh, self.amount)
        return canvas, focus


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
    severity: float | None = None
    severity_of: str | None = None
    lesions: int | None = None
    carried: dict[str, str] = field(default_factory=dict, hash=False)  # the other cells of its row in the user's table

    @classmethod
    def of(cls, found: Finding, photo: NewPhoto, model: str, crop: str | None) -> "Diagnosis":
        reading, doubts = found.amount.reading if found.amount else None, found.doubts
        return cls(
            photo=photo.name,
            diagnosis=found.verdict.diagnosis,
            confidence=round(found.confidence, 4),
            disease_score=round(found.verdict.disease_score, 6),
            method=found.predictor.name,
            model=model,
            needs_review=bool(doubts),
            review_reason="; ".join(doubts) or None,
            other_diseases=";".join(found.verdict.also) or None,
            novelty=round(found.novelty, 2),
            crop=crop,
            taken=found.capture.taken or None,
            latitude=found.capture.latitude,
            longitude=found.capture.longitude,
            severity=None if not reading or reading.severity is None else round(reading.severity, 4),
            severity_of=found.amount.severity_of if found.amount else None,
            lesions=reading.lesions if reading else None,
            carried=_renamed(photo.carried),
        )

    @classmethod
    def failed(cls, error: str, photo: NewPhoto, model: str, crop: str | None) -> "Diagnosis":
        return cls(
            photo=photo.name,
            model=model,
            crop=crop,
            error=error,
            needs_review=True,
            review_reason="not diagnosed",
            taken=photo.stated.taken or None,
            carried=_renamed(photo.carried),
        )

    @property
    def is_diseased(self) -> bool:
        return self.diagnosis not in (HEALTHY, None)

    @property
    def cells(self) -> dict[str, Any]:
        """By column."""
        return {name: value for name, value in vars(self).items() if name != "carried"} | self.carried


COLUMNS = tuple(column.name for column in fields(Diagnosis) if column.name != "carried")


def carried_name(column: str, columns: Collection[str]) -> str:
    """A table's own `severity` becomes `table_severity`, and so never passes for the model's."""
    if canonical(column) in (*COLUMNS, *ADDED_BY_SURVEYS):
        while column in columns:
            column = f"table_{column}"
    return column


def _renamed(carried: Mapping[str, str]) -> dict[str, str]:
    return {carried_name(column, carried): cell for column, cell in carried.items()}


def carried_columns(rows: Iterable[Diagnosis]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.carried))
