"""HODRF: the classifier for crops about the first stage's regions, and the choice of their vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.detection import detector_scale, find_regions
from leafscout.diagnosis.networks import Detector
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.predictors.detector import DetectorPredictor
from leafscout.diagnosis.predictors.two_stage import TwoStagePredictor, Vote, Voting, crop_scale, tile_extent
from leafscout.diagnosis.regions import Regions
from leafscout.params import Params, TwoStageParams
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.cache import OWN_FOLDER
from leafscout.training.context import TrainingContext
from leafscout.training.examples.views import Cropping, region_crops
from leafscout.training.methods.backbones import with_device
from leafscout.training.methods.base import Method, Validated
from leafscout.training.methods.classifier import (
    CLASSIFIER_STAGE,
    ClassifierRecipe,
    ShardJob,
    cut_and_embed,
    prepared_recipe,
)
from leafscout.training.methods.detector import RegionFinder, regions_note
from leafscout.training.results import Diagnostics, Settings
from leafscout.training.validation.inner import Fit, OutOfFold, calibrated
from leafscout.training.validation.metrics import macro_f1
from leafscout.training.validation.scoring import StoredPhoto, evidence_of
from leafscout.training.validation.splits import Split, hold_out


class Choice(NamedTuple):
    vote: Vote
    whole_weight: float = 0


WEIGHTED = Choice("weighted")  # carries best to photos of another style
STRONGEST = Choice("strongest")  # for tiled photos, where one small lesion may stand among many false alarms
FURTHER_CHOICES = (Choice("weighted", 0.5), Choice("strongest", 0.5), Choice("weighted", 0.75), Choice("majority"))
CLEAR_LEAD = 0.02  # of macro F1 on the inner splits, which any other choice needs over the preferred one
FEW = 160  # photos. For each halving below this, a photo gives twice the crops, up to eight times as many.
FINDER = RegionFinder()


@dataclass(frozen=True)
class TwoStageRecipe:
    detector: Detector  # with its cut as its floor
    unseen: tuple[str, ...]  # the digests of the training photos that the detector was not fitted on
    classifier: ClassifierRecipe
    params: TwoStageParams

    @classmethod
    def of(cls, finder: Fit, classifier: ClassifierRecipe, params: TwoStageParams) -> "TwoStageRecipe":
        assert isinstance(finder.predictor, DetectorPredictor)
        detector = replace(finder.predictor.detector, floor=finder.predictor.rule.threshold)
        return cls(detector, tuple(finder.inner), classifier, params)

    @property
    def voting(self) -> Voting:
        return Voting(self.params.side, self.params.fit_region, self.params.max_regions)

    @property
    def choices(self) -> Sequence[Choice]:
        """The preferred one first."""
        if self.params.vote != "auto":
            return [Choice(self.params.vote)]
        is_tiled = self.detector.long_side > self.detector.graph.size
        return (STRONGEST, WEIGHTED, *FURTHER_CHOICES) if is_tiled else (WEIGHTED, STRONGEST, *FURTHER_CHOICES)

    def inner(self, train: Sequence[Photo]) -> list[Split]:
        """The detector's own, as on any other photo it would find the regions that it was shown."""
        split = hold_out("", train, lambda photo: photo.digest in self.unseen)
        return [split] if split.test and self.classifier.validation.inner_fits else []

    def _false_alarms(self, photo: Photo) -> Regions:
        if photo.label != HEALTHY or photo.digest not in self.unseen:
            return Regions.empty()
        scale = detector_scale(self.detector, photo.picture.size_wh)
        return StoredPhoto(photo.picture, scale, self.classifier.networks.cache).measure(find_regions, self.detector)

    def crops(self, train: Sequence[Photo]) -> list[ShardJob]:
        if not self.params.crops:
            return []
        networks, shards = self.classifier.networks, []
        count = self.params.crops * 2 ** int(np.clip(np.log2(FEW / len(train)), 0, 3))
        for photo in filter(FINDER.learns_from, train):
            size_wh, size = photo.picture.size_wh, networks.frozen.size
            scale = crop_scale(self.detector, self.voting, size, size_wh)
            cropping = Cropping(self.voting, tile_extent(self.detector, size_wh), scale, size)
            alone, alarms = replace(photo, unit=""), self._false_alarms(photo).xyxy
            name = f"crops of {photo.name}"
            job = networks.cache.job(name, region_crops, alone, alarms, count, cropping, networks.seed, OWN_FOLDER)
            shards.append(ShardJob(photo, job))
        return shards


def _voting_by(predictor: TwoStagePredictor, choice: Choice) -> TwoStagePredictor:
    return replace(predictor, voting=replace(predictor.voting, vote=choice.vote, whole_weight=choice.whole_weight))


def _preferred_unless_beaten(fits: Sequence[Fit], photos: Sequence[Photo]) -> Fit:
    if not photos:
        return fits[0]
    scores = [macro_f1(photos, [fit.inner[photo.digest] for photo in photos]) for fit in fits]
    best = int(np.argmax(scores))
    return fits[best] if scores[best] - CLEAR_LEAD > scores[0] else fits[0]


def fit_two_stage(train: Sequence[Photo], recipe: TwoStageRecipe) -> Fit:
    classifier = recipe.classifier
    cache, inner = classifier.networks.cache, recipe.inner(train)
    wholes = classifier.fit(train, inner)
    networks = classifier.fit(train, inner, recipe.crops(train))
    predictor, *judges = (
        TwoStagePredictor(
            labels=tuple(sorted({*wholes[0].labels, *networks[0].labels})),
            network=network,
            whole=whole,
            detector=recipe.detector,
            voting=recipe.voting,
            centre_crop=classifier.params.centre_crop,
        )
        for network, whole in zip(networks, wholes, strict=True)
    )
    judged = [(judge, photo) for judge, split in zip(judges, inner, strict=True) for photo in split.test]
    fits = []
    for choice in recipe.choices:
        scored = [OutOfFold(photo, evidence_of(_voting_by(judge, choice), photo, cache)) for judge, photo in judged]
        threshold = 0.5 if choice.vote == "majority" else None
        fits.append(calibrated(_voting_by(predictor, choice), scored, threshold))
    return _preferred_unless_beaten(fits, [photo for _, photo in judged])


class TwoStage(Method):
    name = "two_stage"
    stage = CLASSIFIER_STAGE
    parts = (FINDER,)

    def obstacle(self, train: Sequence[Photo], least: int = 1) -> str:
        return FINDER.obstacle(train, least)

    def fits_cheaply(self, params: Params, photos: int) -> bool:
        return FINDER.fits_cheaply(params, photos)

    def check_params(self, params: Params) -> None:
        FINDER.check_params(params)

    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        classifier, finders = prepared_recipe(context, crop), FINDER.fitted(context, crop).fits
        jobs = []
        for split in splits:
            recipe = TwoStageRecipe.of(finders[split.name], classifier, context.params.two_stage)
            cut_and_embed(context, classifier, "crops", recipe.crops(split.train))
            jobs.append(context.cache.job(self.job_name(crop, split), fit_two_stage, split.train, recipe))
        context.drive(with_device("Fitting the second stage", classifier.networks), jobs)
        return [job.result() for job in jobs]

    def settings(self, predictor: Predictor, params: Params) -> Settings:
        assert isinstance(predictor, TwoStagePredictor)
        return super().settings(predictor, params) | {
            "vote": predictor.voting.vote,
            "whole_weight": predictor.voting.whole_weight,
            "long_side": predictor.detector.long_side,
        }

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        first_stage = FINDER.validate(context, self.hold_outs(context, crop), FINDER.fitted(context, crop).fits)
        scores = FINDER.box_scores(first_stage.folds, context.named)
        return Diagnostics({"regions": scores} if scores else {}, regions_note("The first stage", scores))
