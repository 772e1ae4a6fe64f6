"""A head on the frozen backbone's maps, which marks every pixel: severity from outlines, and counts from any marks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from leafscout.diagnosis.amounts import Reading
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.features import Tiling
from leafscout.diagnosis.first_stage import lesion_regions
from leafscout.diagnosis.head import Layers, save_head
from leafscout.diagnosis.networks import Graph
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.predictors.lesions import LesionPredictor, Logits, pixel_logits
from leafscout.files import File
from leafscout.params import LesionParams, Params, ValidationParams
from leafscout.photos.geometry import window_grid
from leafscout.photos.problems import some
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.cache import OWN_FOLDER, Cache, Job
from leafscout.training.context import TrainingContext
from leafscout.training.examples.pixel_sampler import Sampling, sample_pixels
from leafscout.training.methods.backbones import exported_backbone
from leafscout.training.methods.base import FitStage, Method, Validated
from leafscout.training.methods.lesion_cuts import with_cuts
from leafscout.training.methods.lesion_scale import basis_of, teaches, typical_side, window_for
from leafscout.training.needs import ENOUGH, too_few_marks
from leafscout.training.networks.tasks import PixelTask
from leafscout.training.results import Diagnostics, Settings
from leafscout.training.subprocesses import in_tensorflow
from leafscout.training.validation.inner import Fit, OutOfFold, WeighedBox, calibrated, fitted_inner_splits
from leafscout.training.validation.scoring import StoredPhoto
from leafscout.training.validation.splits import Split, sample_of, trainable
from leafscout.training.validation.truths import true_reading

MOST_TILES, MOST_PIXELS = 2000, 600_000  # in a crop's sample. Each photo's share is halved until it fits.
FEWEST_TILES = 2  # of a photo
INNER_TILES = 400  # scored in each inner split
KEPT_REGIONS = 20  # of a photo in an inner split, for the second stage
TOO_SMALL = 5  # a tile's pixels, for a typical lesion


@dataclass(frozen=True)
class LesionRecipe:
    cache: Cache = field(compare=False)
    backbone: Graph
    params: LesionParams
    validation: ValidationParams
    tiles: int  # of each photo
    pixels: int
    seed: int

    def sampling(self, train: Sequence[Photo]) -> Sampling:
        basis, window = basis_of(train), window_for(train, self.params)
        side = typical_side(train) * self.backbone.size / window
        # To a power of two, so that folds share their samples.
        dot_scale = 0 if basis else 2 ** max(3, round(math.log2(side)))
        tiling = Tiling(self.backbone, window, self.params.overlap)
        return Sampling(tiling, basis, dot_scale, self.tiles, self.pixels, self.seed)

    def sample(self, photo: Photo, sampling: Sampling) -> Job[File]:
        alone = replace(photo, unit="")  # so that a new copy or group does not sample it again
        return self.cache.job(f"pixels of {photo.name}", sample_pixels, alone, sampling, OWN_FOLDER)

    def head(self, train: Sequence[Photo], sampling: Sampling, diseases: tuple[str, ...]) -> File:
        samples = tuple(self.sample(photo, sampling).result() for photo in train)
        task = PixelTask(samples, tuple(photo.labels for photo in train), diseases, self.params.training, self.seed)
        return self.cache.call(train_pixel_head, task, OWN_FOLDER)


def _descend(task: PixelTask) -> Layers:
    from leafscout.training.networks.pixel_heads import fit_pixel_head

    return fit_pixel_head(task)


def train_pixel_head(task: PixelTask, folder: Path) -> File:
    return save_head(folder / "head.npz", in_tensorflow(folder, _descend, task))


def _teachers(train: Sequence[Photo]) -> list[Photo]:
    basis = basis_of(train)
    return [photo for photo in train if teaches(photo, basis)]


def _most(train: Sequence[Photo], sampling: Sampling) -> Reading:
    readings = [reading for photo in train if (reading := true_reading(photo, sampling.basis))]
    severities = [round(reading.severity, 4) for reading in readings if reading.severity is not None]
    return Reading(max(reading.lesions for reading in readings), max(severities, default=None))


def _logits(photo: Photo, tiling: Tiling, head: File) -> Logits:
    stored = StoredPhoto(photo.picture, tiling.decode_scale(photo.picture.size_wh), None)
    return stored.measure(pixel_logits, tiling, head)


def _out_of_fold(
    train: Sequence[Photo], sampling: Sampling, diseases: tuple[str, ...], recipe: LesionRecipe
) -> list[tuple[Photo, Logits]]:
    tiling, scored = sampling.tiling, []
    _, tiles = window_grid(train[0].picture.size_wh, tiling.window, tiling.backbone.size, tiling.overlap)
    for split in fitted_inner_splits(train, recipe.validation, recipe.seed):
        teachers = [photo for photo in split.train if teaches(photo, sampling.basis)]
        if not too_few_marks(teachers):
            head = recipe.head(teachers, sampling, diseases)
            held = sample_of(split.test, max(1, INNER_TILES // len(tiles)), recipe.seed)
            scored += [(photo, _logits(photo, tiling, head)) for photo in held]
    return scored


def _largest(evidence: Evidence) -> tuple[WeighedBox, ...]:
    regions = lesion_regions(evidence)[:KEPT_REGIONS]
    return tuple(map(WeighedBox, map(tuple, regions.xyxy.tolist()), regions.confidences.tolist()))


def fit_lesions(train: Sequence[Photo], recipe: LesionRecipe) -> Fit:
    teachers = _teachers(train)
    sampling = recipe.sampling(teachers)
    diseases = tuple(sorted({region.label for photo in teachers for region in photo.regions}))
    predictor = LesionPredictor(
        labels=(HEALTHY, *diseases),
        severity_of=sampling.basis,
        most=_most(teachers, sampling),
        tiles=sampling.tiling,
        head=recipe.head(teachers, sampling, diseases),
        side=round(typical_side(teachers) * recipe.backbone.size / sampling.tiling.window, 2),
    )
    logits = _out_of_fold(train, sampling, diseases, recipe)
    predictor = with_cuts(predictor, [pair for pair in logits if teaches(pair[0], sampling.basis)])
    scored = [OutOfFold(photo, predictor.evidence(found, photo.picture.size_wh)) for photo, found in logits]
    # With too few healthy plants to choose a threshold by, a photo is healthy where no lesion is found.
    can_choose = len({photo.unit for photo, _ in scored if photo.label == HEALTHY}) >= ENOUGH
    fit = calibrated(predictor, scored, None if can_choose else predictor.floor)
    readings = {photo.digest: found.amount.reading for photo, found in scored if found.amount}
    return replace(fit, readings=readings, regions={photo.digest: _largest(found) for photo, found in scored})


def _halved(each: int, photos: int, most: int, fewest: int) -> int:
    while each * photos > most and each // 2 >= fewest:
        each //= 2
    return each


def _recipe(context: TrainingContext, crop: str) -> LesionRecipe:
    """On the backbone of `patches`, whose pass it can then share."""
    params, photos = context.params.lesions, len(_teachers(trainable(context.crops[crop])))
    spec = context.params.patches.backbone.model_copy(update={"size": params.size, "features": "cells"})
    tiles = _halved(params.tiles, photos, MOST_TILES, FEWEST_TILES)
    pixels = _halved(params.pixels, photos, MOST_PIXELS, 1)
    backbone = exported_backbone(context, spec)
    return LesionRecipe(context.cache, backbone, params, context.params.validation, tiles, pixels, context.params.seed)


class Lesions(Method):
    name = "lesions"
    stage = FitStage("lesions", flow="fit-lesions", folder="lesion_fits")

    def obstacle(self, train: Sequence[Photo], least: int = 1) -> str:
        return too_few_marks(train, least)

    def learns_from(self, photo: Photo) -> bool:
        return teaches(photo, None)

    def warnings(self, train: Sequence[Photo]) -> list[str]:
        basis, messages = basis_of(train), []
        if basis and (boxed := [photo.name for photo in train if photo.regions and not photo.is_outlined]):
            messages.append(f"{len(boxed)} photos have only boxes or points, so they teach no severity: {some(boxed)}")
        if not basis and (outlined := sum(photo.is_outlined for photo in train)):
            messages.append(f"only {outlined} photos have outlines, so `lesions` counts but gives no severity")
        if basis == "frame" and (shown := sum(photo.shows_plant for photo in train)):
            messages.append(f"only {shown} photos show the plant, so severity is a percent of the frame")
        return messages

    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        recipe, samples = _recipe(context, crop), []
        for teachers in (_teachers(split.train) for split in splits):
            sampling = recipe.sampling(teachers)
            samples += [recipe.sample(photo, sampling) for photo in teachers]
        context.drive("Sampling pixels", samples, 2)
        jobs = [context.cache.job(self.job_name(crop, split), fit_lesions, split.train, recipe) for split in splits]
        context.drive("Fitting lesions on the CPU", jobs, 2)
        return [job.result() for job in jobs]

    def keeps_features(self, params: Params, photos: int) -> bool:
        """Its measurements depend on the head, so no other fit could use them."""
        return False

    def settings(self, predictor: Predictor, params: Params) -> Settings:
        assert isinstance(predictor, LesionPredictor)
        chosen = {"window": predictor.tiles.window, "cut": predictor.cut, "floor": predictor.floor}
        return super().settings(predictor, params) | chosen

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        predictor = validated.final.predictor
        assert isinstance(predictor, LesionPredictor)
        if predictor.side >= TOO_SMALL:
            return Diagnostics()
        note = (
            f"A typical lesion is only {predictor.side:.0f} pixels across to `lesions`. If the photos show more, "
            "a lower `lesions.smallest_window` may find them better, and takes longer."
        )
        return Diagnostics(notes=(note,))
