"""HODRF: the classifier for crops about the first stage's regions, and the choice of their vote."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.familiarity import Familiarity
from leafscout.diagnosis.networks import Detector
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.predictors.two_stage import TwoStagePredictor, Vote
from leafscout.params import Params
from leafscout.photos.record import Photo
from leafscout.training.context import TrainingContext
from leafscout.training.methods.backbones import with_device
from leafscout.training.methods.base import Method, Validated
from leafscout.training.methods.classifier import Classifier
from leafscout.training.methods.classifier_recipe import cut_and_embed, embed_views, prepared_recipe
from leafscout.training.methods.detector import RegionFinder, regions_note
from leafscout.training.methods.lesion_scale import basis_of
from leafscout.training.methods.lesions import Lesions
from leafscout.training.methods.two_stage_recipe import TwoStageRecipe
from leafscout.training.results import Diagnostics, Settings
from leafscout.training.validation.box_metrics import region_scores
from leafscout.training.validation.inner import Fit, OutOfFold, calibrated
from leafscout.training.validation.metrics import macro_f1
from leafscout.training.validation.scoring import StoredPhoto
from leafscout.training.validation.splits import Scheme, Split, trainable
from leafscout.training.validation.summary import clear_lead


class Choice(NamedTuple):
    vote: Vote
    whole_weight: float = 0


JOINED = Choice("weighted", 0.5)
STRONGEST = Choice("strongest")  # for tiled photos, where one small lesion may stand among many false alarms
FURTHER_CHOICES = (Choice("strongest", 0.5), Choice("weighted", 0.75), Choice("weighted"), Choice("majority"))
FINDER, LESIONS, CLASSIFIER = RegionFinder(), Lesions(), Classifier()


def _choices(recipe: TwoStageRecipe) -> Sequence[Choice]:
    """The preferred one first."""
    if recipe.params.vote != "auto":
        return [Choice(recipe.params.vote)]
    return (STRONGEST, JOINED, *FURTHER_CHOICES) if recipe.is_tiled else (JOINED, STRONGEST, *FURTHER_CHOICES)


def _voting_by(predictor: TwoStagePredictor, choice: Choice) -> TwoStagePredictor:
    return replace(predictor, voting=replace(predictor.voting, vote=choice.vote, whole_weight=choice.whole_weight))


def _preferred_unless_beaten(fits: Sequence[Fit], photos: Sequence[Photo]) -> Fit:
    if not photos:
        return fits[0]
    scores = [macro_f1(photos, [fit.inner[photo.digest].diagnosis for photo in photos]) for fit in fits]
    best = int(np.argmax(scores))
    return fits[best] if scores[best] - clear_lead(len(photos)) > scores[0] else fits[0]


def fit_two_stage(train: Sequence[Photo], recipe: TwoStageRecipe) -> Fit:
    classifier, inner = recipe.classifier, recipe.inner(train)
    wholes, networks = classifier.fit_whole(train, inner), recipe.fit_crops(train, inner)
    predictor, *judges = (
        TwoStagePredictor(
            labels=tuple(sorted({*wholes[0].labels, *networks[0].labels})),
            network=network,
            whole=whole,
            detector=recipe.first,
            voting=recipe.voting,
            centre_crop=classifier.params.centre_crop,
            zooms=classifier.params.zooms,
        )
        for network, whole in zip(networks, wholes, strict=True)
    )
    choices = _choices(recipe)
    scored: dict[Choice, list[OutOfFold]] = {choice: [] for choice in choices}
    for judge, split in zip(judges, inner, strict=True):
        for photo in filter(recipe.is_unseen, split.test):
            stored = StoredPhoto(photo.picture, judge.decode_scale(photo.picture.size_wh), classifier.networks.cache)
            regions = recipe.regions(photo, stored)
            for choice in choices:
                scored[choice].append(OutOfFold(photo, _voting_by(judge, choice).second_stage(stored, regions)))
    fits = [
        calibrated(_voting_by(predictor, choice), found, 0.5 if choice.vote == "majority" else None)
        for choice, found in scored.items()
    ]
    return _preferred_unless_beaten(fits, [photo for photo, _ in scored[choices[0]]])


def _first_stage(params: Params, photos: Sequence[Photo]) -> Method:
    return LESIONS if params.two_stage.regions == "auto" and basis_of(trainable(photos)) else FINDER


class TwoStage(Method):
    name = "two_stage"
    stage = CLASSIFIER.stage
    parts = (FINDER, LESIONS)
    is_costly = True

    def parts_for(self, context: TrainingContext, crop: str) -> tuple[Method]:
        return (_first_stage(context.params, context.crops[crop]),)

    def obstacle(self, train: Sequence[Photo], least: int = 1) -> str:
        return FINDER.obstacle(train, least)

    def hold_outs(self, context: TrainingContext, crop: str) -> Scheme:
        schemes = [part.hold_outs(context, crop) for part in (*self.parts_for(context, crop), CLASSIFIER)]
        return min(schemes, key=lambda scheme: len(scheme.splits))

    def check_params(self, params: Params, photos: Sequence[Photo]) -> None:
        for part in (_first_stage(params, photos), CLASSIFIER):
            part.check_params(params, photos)

    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        (first,), classifier, jobs = self.parts_for(context, crop), prepared_recipe(context, crop), []
        finders = first.fitted(context, crop).fits
        for split in splits:
            recipe = TwoStageRecipe.of(finders[split.name], classifier.weighing(split.train), context.params.two_stage)
            crops = recipe.crop_jobs(split.train)
            cut_and_embed(context, recipe.for_crops, "crops", list(crops.values()))
            embed_views(context, recipe.for_crops, [photo for photo in split.train if photo not in crops])
            jobs.append(context.cache.job(self.job_name(crop, split), fit_two_stage, split.train, recipe))
        context.drive(with_device("Fitting the second stage", classifier.networks), jobs)
        return [job.result() for job in jobs]

    def familiarity(self, context: TrainingContext, train: Sequence[Photo]) -> Familiarity | None:
        return CLASSIFIER.familiarity(context, train)

    def settings(self, predictor: Predictor, params: Params) -> Settings:
        assert isinstance(predictor, TwoStagePredictor)
        first, voting = predictor.detector, predictor.voting
        settings = super().settings(predictor, params) | {"vote": voting.vote, "whole_weight": voting.whole_weight}
        if isinstance(first, Detector):
            return settings | {"regions": "yolo", "long_side": first.long_side}
        return settings | {"regions": first.name}

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        (first,) = self.parts_for(context, crop)
        first_stage = first.validate(context, self.hold_outs(context, crop), first.fitted(context, crop).fits)
        scores = region_scores(first_stage.folds, context.named)
        return Diagnostics({"regions": scores} if scores else {}, regions_note("The first stage", scores))
