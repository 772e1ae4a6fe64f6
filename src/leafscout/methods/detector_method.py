"""YOLO twice over: with one class to find regions for the second stage, and with a class a disease as a baseline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leafscout.bundle import Detector, Method, Rule
from leafscout.detector.fitting import ANY_DISEASE, fit_detector
from leafscout.detector.weights import first_weights
from leafscout.jobs import Driver, Job
from leafscout.methods.scoring import evidence_of, with_rule
from leafscout.methods.study import DOWNLOADS, Fit, Fits, Study, title
from leafscout.photos.record import HEALTHY, Photo
from leafscout.photos.splits import Split, inner_splits

FINDER = "regions"  # the one-class detector's name among the fits
RECALL, MARGIN, HIGHEST_FLOOR = 0.98, 0.5, 0.25
TRUSTED = 20  # diseased photos: fewer say little about the faintest lesions, so they allow only a lower cut


def _inner_split(study: Study, train: tuple[Photo, ...]) -> Split:
    splits = inner_splits(train, study.params.validation.inner_folds, study.params.seed)
    usable = (split for split in splits if any(photo.regions for photo in split.train))
    return next(usable, Split("", train, ()))


def tune_for_recall(detector: Detector, check: Sequence[Photo]) -> Fit:
    """Only plainly healthy photos end at the first stage: the cut is half of what nearly all diseased ones reach."""
    method = Method("detector", detector.labels, detector=detector)
    best = [evidence_of(method, photo).disease_score for photo in check if photo.label != HEALTHY]
    highest = max(detector.floor, HIGHEST_FLOOR * min(1, len(best) / TRUSTED))
    floor = float(np.clip(MARGIN * np.quantile(best or [0], 1 - RECALL), detector.floor, highest))
    return Fit(replace(method, rule=Rule(floor)), {photo.digest: "" for photo in check})


def fit_baseline(detector: Detector, labels: tuple[str, ...], check: Sequence[Photo]) -> Fit:
    method = Method("detector", labels, detector=detector)
    seen = [(photo, evidence_of(method, photo)) for photo in check]
    both = len({photo.label == HEALTHY for photo in check}) == 2
    return with_rule(method, seen, None if both else HIGHEST_FLOOR)


def run_detectors(study: Study, drive: Driver) -> Fits:
    params, wanted, trainings = study.params, [], []
    for method, name in (("two_stage", FINDER), ("detector", "detector")):
        for crop, split in study.sides(method):
            inner = _inner_split(study, split.train)
            diseases = tuple(sorted({region.label for photo in inner.train for region in photo.regions}))
            # With one disease the two detectors are the same job.
            classes = diseases if name == "detector" and len(diseases) > 1 else ANY_DISEASE
            settings = first_weights(params.detector.weights, DOWNLOADS), params.detector, params.seed
            trainings.append(Job(title(name, crop, split), fit_detector, inner.train, inner.test, classes, *settings))
            healthy = (HEALTHY,) * any(photo.label == HEALTHY for photo in split.train)
            wanted.append((crop, name, split.name, healthy + diseases, inner.test))
    drive("Fitting detectors", trainings)
    tunings = [
        Job(f"tune {job.name}", tune_for_recall, job.result(), check)
        if name == FINDER
        else Job(f"tune {job.name}", fit_baseline, job.result(), labels, check)
        for job, (_, name, _, labels, check) in zip(trainings, wanted, strict=True)
    ]
    drive("Setting the detectors' thresholds", tunings, 2)
    return Fits([(*row[:3], job.result()) for row, job in zip(wanted, tunings, strict=True)])
