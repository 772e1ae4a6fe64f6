"""YOLO twice over: with one class to find regions for the second stage, and with a class a disease as a baseline."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leafscout.diagnosis.decision import Rule
from leafscout.diagnosis.networks import Detector
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.predictors.detector import DetectorPredictor
from leafscout.params import Params
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.cache import OWN_FOLDER, Cache, Job
from leafscout.training.context import TrainingContext
from leafscout.training.methods.base import FitStage, Method, Validated
from leafscout.training.networks.yolo.dataset import teaches_detector
from leafscout.training.networks.yolo.fitting import ANY_DISEASE, fit_detector
from leafscout.training.networks.yolo.weights import first_weights
from leafscout.training.results import Diagnostics, Settings
from leafscout.training.validation.box_metrics import region_scores
from leafscout.training.validation.inner import Fit, Judgement, OutOfFold, calibrated
from leafscout.training.validation.metrics import Scores
from leafscout.training.validation.outcomes import Fold, PhotosByName
from leafscout.training.validation.scoring import evidence_of
from leafscout.training.validation.splits import Split, inner_splits

RECALL, MARGIN, HIGHEST_FLOOR = 0.98, 0.5, 0.25
TRUSTED = 20  # diseased photos: fewer say little about the faintest lesions, so they allow only a lower cut


def _inner_split(train: tuple[Photo, ...], params: Params) -> Split:
    splits = inner_splits(train, params.validation.inner_folds, params.seed)
    usable = (split for split in splits if any(photo.regions for photo in split.train))
    return next(usable, Split("", train, ()))


def _diseases(photos: Sequence[Photo]) -> tuple[str, ...]:
    return tuple(sorted({region.label for photo in photos for region in photo.regions}))


def cut_for_recall(cache: Cache, detector: Detector, check: Sequence[Photo]) -> Fit:
    """Only plainly healthy photos end at the first stage: the cut is half of what nearly all diseased ones reach."""
    predictor = DetectorPredictor(labels=detector.labels, detector=detector)
    best = [evidence_of(predictor, photo, cache).disease_score for photo in check if photo.label != HEALTHY]
    highest = max(detector.floor, HIGHEST_FLOOR * min(1, len(best) / TRUSTED))
    cut = float(np.clip(MARGIN * np.quantile(best or [0], 1 - RECALL), detector.floor, highest))
    return Fit(replace(predictor, rule=Rule(cut)), {photo.digest: Judgement("") for photo in check})


def calibrate_detector(cache: Cache, detector: Detector, labels: tuple[str, ...], check: Sequence[Photo]) -> Fit:
    predictor = DetectorPredictor(labels=labels, detector=detector)
    scored = [OutOfFold(photo, evidence_of(predictor, photo, cache)) for photo in check]
    has_both_kinds = len({photo.label == HEALTHY for photo in check}) == 2
    return calibrated(predictor, scored, None if has_both_kinds else HIGHEST_FLOOR)


def regions_note(subject: str, scores: Scores) -> tuple[str, ...]:
    if not scores:
        return ()
    return (
        f"{subject} finds {scores['region_recall']:.0%} of the marked regions, with an mAP50 of {scores['map50']:.3f}.",
    )


class Yolo(Method):
    """Fitted on one inner split, whose other side picks the best epoch and sets the threshold."""

    stage = FitStage("detector", flow="fit-yolo", folder="detector_fits")
    is_costly = True
    purpose: str

    def obstacle(self, train: Sequence[Photo], least: int = 1) -> str:
        if reason := super().obstacle(train, least):
            return reason
        if len({photo.unit for photo in train if photo.regions}) < least:
            return f"it needs boxes or masks on {least} or more diseased photos or groups"
        return ""

    def learns_from(self, photo: Photo) -> bool:
        return teaches_detector(photo, backgrounds=True)

    def fits_cheaply(self, params: Params, photos: int) -> bool:
        return False

    def check_params(self, params: Params, photos: Sequence[Photo]) -> None:
        first_weights(params.detector.weights)

    @abstractmethod
    def classes(self, train: Sequence[Photo]) -> tuple[str, ...]: ...

    @abstractmethod
    def threshold_job(self, cache: Cache, name: str, detector: Detector, inner: Split) -> Job[Fit]: ...

    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        params, cache = context.params, context.cache
        weights = first_weights(params.detector.weights)
        inners = [_inner_split(split.train, params) for split in splits]
        trainings = [
            cache.job(
                self.job_name(crop, split),
                fit_detector,
                inner.train,
                inner.test,
                self.classes(inner.train),
                weights,
                params.detector,
                params.seed,
                OWN_FOLDER,
            )
            for split, inner in zip(splits, inners, strict=True)
        ]
        context.drive(f"Fitting YOLO for {self.purpose}", trainings)
        jobs = []
        for training, inner in zip(trainings, inners, strict=True):
            detector = training.result()
            detector = replace(detector, graph=replace(detector.graph, exact=params.precision == "f32"))
            jobs.append(self.threshold_job(cache, f"threshold of {training.name}", detector, inner))
        context.drive("Setting its thresholds", jobs, 2)
        return [job.result() for job in jobs]

    def box_scores(self, folds: Sequence[Fold], photos: PhotosByName) -> Scores:
        return region_scores(folds, photos)


class RegionFinder(Yolo):
    """The first of the two stages. It is no method that users choose."""

    name = "regions"
    purpose = "the first stage"

    def classes(self, train: Sequence[Photo]) -> tuple[str, ...]:
        return ANY_DISEASE

    def threshold_job(self, cache: Cache, name: str, detector: Detector, inner: Split) -> Job[Fit]:
        return cache.job(name, cut_for_recall, cache, detector, inner.test)


class MultiClassDetector(Yolo):
    name = "detector"
    purpose = "the detector method"

    def classes(self, train: Sequence[Photo]) -> tuple[str, ...]:
        """With one disease, its fit is the same job as the region finder's."""
        diseases = _diseases(train)
        return diseases if len(diseases) > 1 else ANY_DISEASE

    def threshold_job(self, cache: Cache, name: str, detector: Detector, inner: Split) -> Job[Fit]:
        labels = _diseases(inner.train)
        if any(photo.label == HEALTHY for photo in inner.train + inner.test):
            labels = (HEALTHY, *labels)
        return cache.job(name, calibrate_detector, cache, detector, labels, inner.test)

    def settings(self, predictor: Predictor, params: Params) -> Settings:
        assert isinstance(predictor, DetectorPredictor)
        return super().settings(predictor, params) | {"long_side": predictor.detector.long_side}

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        scores = self.box_scores(validated.held_out.folds, context.named)
        return Diagnostics(notes=regions_note("The multi-class detector", scores))
