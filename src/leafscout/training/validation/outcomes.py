"""What a method said of photos whose labels are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from leafscout.diagnosis.decision import Verdict
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.photos.cutting import part
from leafscout.photos.record import HEALTHY, Box, Photo
from leafscout.training.examples.patch_sampler import gives_patches, label_of
from leafscout.training.validation.inner import Judgement, judgement_of
from leafscout.training.validation.truths import Compared, compare

PhotosByName = Mapping[str, Photo]


class ScoredBox(NamedTuple):
    """A window or a region."""

    xyxy: Box
    label: str
    score: float
    on_symptom: bool | None  # of a window, where the photo's mask can tell


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    boxes: tuple[ScoredBox, ...] = ()
    amount: Compared | None = None  # from a method that measures, whatever the verdict
    support: float = 1  # the chance that it gave the photo's own labels

    @property
    def judgement(self) -> Judgement:
        return Judgement(self.verdict.diagnosis, self.verdict.also, self.support)


@dataclass(frozen=True)
class Fold:
    """One fitted method on the photos that were held out from it."""

    name: str
    method: str
    trained: int  # photos
    labels: tuple[str, ...]  # that it could answer with
    threshold: float
    outcomes: dict[str, Outcome]  # by the photo's name


@dataclass(frozen=True)
class Validation:
    """One method over the splits of one scheme."""

    scheme: str
    folds: tuple[Fold, ...]

    @property
    def diagnoses(self) -> dict[str, str]:
        """By the photo's name."""
        return {name: outcome.verdict.diagnosis for name, outcome in pooled(self.folds).items()}

    @property
    def judgements(self) -> dict[str, Judgement]:
        """Likewise."""
        return {name: outcome.judgement for name, outcome in pooled(self.folds).items()}


def pooled(folds: Sequence[Fold]) -> dict[str, Outcome]:
    return {name: outcome for fold in folds for name, outcome in fold.outcomes.items()}


def _on_symptoms(photo: Photo, evidence: Evidence) -> list[bool | None]:
    symptom_map = photo.symptom_map()
    labels = (label_of(part(symptom_map, photo.picture.size_wh, box), photo.labels) for box in evidence.boxes)
    return [label != HEALTHY if label else None for label in labels]


def outcome_of(predictor: Predictor, photo: Photo, evidence: Evidence) -> Outcome:
    can_tell = predictor.boxes_are_windows and gives_patches(photo)
    truths = _on_symptoms(photo, evidence) if can_tell else [None] * len(evidence.boxes)
    corners = evidence.boxes.round(2).tolist()
    boxes = [
        ScoredBox(tuple(xyxy), predictor.diseases[shares.argmax()], float(f"{score:.6g}"), truth)
        for xyxy, shares, score, truth in zip(corners, evidence.box_shares, evidence.scores, truths, strict=True)
    ]
    amount = compare(photo, evidence.amount) if evidence.amount else None
    return Outcome(predictor.decide(evidence), tuple(boxes), amount, judgement_of(predictor, photo, evidence).support)
