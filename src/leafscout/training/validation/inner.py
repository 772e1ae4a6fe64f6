"""What a fit chooses for itself, on splits of its own training photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.amounts import Reading
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.predictors import StoredPredictor
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.params import ValidationParams
from leafscout.photos.record import Photo
from leafscout.training.validation.splits import Split, inner_splits
from leafscout.training.validation.thresholds import fit_rule


class OutOfFold(NamedTuple):
    """A training photo, with the evidence of a predictor that was not fitted on it."""

    photo: Photo
    evidence: Evidence


@dataclass(frozen=True)
class Fit:
    predictor: StoredPredictor
    inner: dict[str, str]  # by digest, the diagnoses of training photos that an inner split held out
    readings: dict[str, Reading] = field(default_factory=dict)  # and their amounts, from a method that measures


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
    predictor = replace(predictor, rule=rule)
    return Fit(predictor, {photo.digest: predictor.decide(evidence).diagnosis for photo, evidence in scored})
