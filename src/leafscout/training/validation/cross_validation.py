"""The one loop that scores fitted methods on the photos that were held out from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from leafscout.diagnosis.predictors.base import Predictor
from leafscout.photos.record import Photo
from leafscout.training.cache import Cache
from leafscout.training.drivers import Driver
from leafscout.training.validation.outcomes import Fold, Outcome, Validation, outcome_of
from leafscout.training.validation.scoring import evidence_of
from leafscout.training.validation.splits import Split


@dataclass(frozen=True)
class FittedSplit:
    split: Split
    predictor: Predictor  # fitted on `split.train`
    keep_features: bool  # of the held-out photos, in the cache


def score_photos(predictor: Predictor, photos: Sequence[Photo], cache: Cache | None) -> list[Outcome]:
    return [outcome_of(predictor, photo, evidence_of(predictor, photo, cache)) for photo in photos]


def cross_validate(scheme: str, fitted: Sequence[FittedSplit], cache: Cache, drive: Driver) -> Validation:
    if not fitted:
        return Validation(scheme, ())
    jobs = []
    for one in fitted:
        name = f"score {one.predictor.name} on {one.split.name}"
        jobs.append(cache.job(name, score_photos, one.predictor, one.split.test, cache if one.keep_features else None))
    drive(f"Scoring {fitted[0].predictor.name} on held-out photos", jobs, 2)
    folds = []
    for one, job in zip(fitted, jobs, strict=True):
        split, predictor = one.split, one.predictor
        outcomes = {photo.name: outcome for photo, outcome in zip(split.test, job.result(), strict=True)}
        threshold = predictor.rule.threshold
        folds.append(Fold(split.name, predictor.name, len(split.train), predictor.labels, threshold, outcomes))
    return Validation(scheme, tuple(folds))
