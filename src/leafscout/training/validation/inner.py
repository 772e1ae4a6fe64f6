"""What a fit chooses for itself, on splits of its own training photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.amounts import Reading
from leafscout.diagnosis.decision import chance_of
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.predictors import StoredPredictor
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.params import ValidationParams
from leafscout.photos.record import Box, Photo
from leafscout.training.validation.splits import Split, inner_splits
from leafscout.training.validation.thresholds import fit_rule, second_cut


class OutOfFold(NamedTuple):
    """A training photo, with the evidence of a predictor that was not fitted on it."""

    photo: Photo
    evidence: Evidence


class Judgement(NamedTuple):
    """Of a labelled photo, by a predictor that was not fitted on it."""

    diagnosis: str
    also: tuple[str, ...] = ()
    support: float = 1  # the chance that it gives the photo's own labels


class WeighedBox(NamedTuple):
    xyxy: Box
    weight: float


@dataclass(frozen=True)
class Fit:
    """The dicts are by digest, of the training photos that an inner split held out."""

    predictor: StoredPredictor
    inner: dict[str, Judgement]
    # From a method that measures:
    readings: dict[str, Reading] = field(default_factory=dict)
    regions: dict[str, tuple[WeighedBox, ...]] = field(default_factory=dict)


def judgement_of(predictor: Predictor, photo: Photo, evidence: Evidence) -> Judgement:
    verdict, support = predictor.decide(evidence), chance_of(predictor.rule, predictor.labels, evidence, photo.labels)
    return Judgement(verdict.diagnosis, verdict.also, float(f"{support:.4g}"))


def fitted_inner_splits(train: Sequence[Photo], params: ValidationParams, seed: int) -> list[Split]:
    return inner_splits(train, params.inner_folds, seed)[: params.inner_fits]


def shown_to(owners: Sequence[Photo], inner: Sequence[Split]) -> np.ndarray:
    """For each shard, by the photo that it is from: whether the fit, and then each inner split, may learn from it."""
    held = [{photo.unit for photo in split.test} for split in inner]
    return np.array([[True, *(photo.unit not in units for units in held)] for photo in owners])


def calibrated(predictor: Predictor, scored: Sequence[OutOfFold], threshold: float | None = None) -> Fit:
    """Set the predictor's calibration, and its threshold unless that is given."""
    labels = [photo.label for photo, _ in scored]
    rule = fit_rule(predictor.diseases, labels, [evidence for _, evidence in scored], threshold)
    second = second_cut(rule, predictor.labels, scored)
    if second is None and not any(len(evidence.boxes) for _, evidence in scored):
        second = 1  # untaught, a whole photo's runner-up is doubt about one disease, and no sign of two
    predictor = replace(predictor, rule=replace(rule, second=second))
    return Fit(predictor, {photo.digest: judgement_of(predictor, photo, evidence) for photo, evidence in scored})
