"""Runs fitted methods on labelled photos, through the code that `diagnose` uses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leafscout.bundle import Method
from leafscout.diagnosis.decision import decide
from leafscout.diagnosis.evidence import Evidence, decode_scale, gather
from leafscout.diagnosis.looks import Look, look_once
from leafscout.evaluation.outcomes import Fold, Outcome, outcome_of
from leafscout.evaluation.thresholds import fit_rule
from leafscout.jobs import Job
from leafscout.methods.study import Fit
from leafscout.params import ValidationParams
from leafscout.photos.record import Photo, Picture
from leafscout.photos.splits import Split, inner_splits

Seen = list[tuple[Photo, Evidence]]


def look_job(name: str, picture: Picture, scale: float, *look: Any) -> Job[np.ndarray]:
    return Job(f"{look[0]} of {name}", look_once, picture, scale, *look)


def remembered(picture: Picture, scale: float) -> Look:
    return lambda *look: look_job("", picture, scale, *look).result()


def evidence_of(method: Method, photo: Photo, remember: bool = True) -> Evidence:
    picture, scale = photo.picture, decode_scale(method, photo.picture.size_wh)
    look = remembered(picture, scale) if remember else lambda *look: look_once(picture, scale, *look)
    return gather(method, look, picture.size_wh)


def fitted_inner_splits(train: Sequence[Photo], params: ValidationParams, seed: int) -> list[Split]:
    return inner_splits(train, params.inner_folds, seed)[: params.inner_fits]


def shown_to(owners: Sequence[Photo], inner: Sequence[Split]) -> np.ndarray:
    """For each shard, by the photo that it is from: whether the fit, and then each inner split, may learn from it."""
    held = [{photo.unit for photo in split.test} for split in inner]
    return np.array([[True, *(photo.unit not in units for units in held)] for photo in owners])


def with_rule(method: Method, seen: Seen, threshold: float | None = None) -> Fit:
    """Set the method's threshold and calibration from out-of-fold evidence."""
    rule = fit_rule(method, [photo.label for photo, _ in seen], [evidence for _, evidence in seen], threshold)
    method = replace(method, rule=rule)
    return Fit(method, {photo.digest: decide(method, evidence).diagnosis for photo, evidence in seen})


def score_photos(method: Method, photos: Sequence[Photo], remember: bool) -> tuple[Outcome, ...]:
    return tuple(outcome_of(method, photo, evidence_of(method, photo, remember)) for photo in photos)


def fold_of(crop: str, method: Method, split: Split, outcomes: tuple[Outcome, ...]) -> Fold:
    names = tuple(photo.name for photo in split.test)
    return Fold(crop, method.name, split.name, len(split.train), method.labels, method.rule.threshold, names, outcomes)
