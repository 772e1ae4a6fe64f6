"""HODRF: the classifier names the disease about each region that the detector finds, and the regions vote."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leafscout.bundle import Detector, Method, Vote, Voting
from leafscout.classifier.views import region_views
from leafscout.diagnosis.evidence import crop_scale, detector_scale, tile_extent
from leafscout.evaluation.metrics import macro_f1
from leafscout.files import File
from leafscout.jobs import Job
from leafscout.methods.classifier_method import Recipe
from leafscout.methods.scoring import evidence_of, remembered, with_rule
from leafscout.methods.study import Fit
from leafscout.params import TwoStageParams
from leafscout.photos.record import HEALTHY, Photo
from leafscout.photos.splits import sample_of

# The vote, and the weight of the whole-photo opinion. The first carries best to photos of another style.
CLEAR_LEAD = 0.02  # of macro F1 on the inner splits, which any other needs over the first
CHOICES: tuple[tuple[Vote, float], ...] = (
    ("weighted", 0),
    ("strongest", 0),
    ("weighted", 0.5),
    ("strongest", 0.5),
    ("weighted", 0.75),
    ("majority", 0),
)
FEW = 160  # photos. For each halving below this, a photo gives twice the crops, up to eight times as many.
INNER_PHOTOS = 100  # scored in each inner split but the first, which the methods are compared on


def _detector(finder: Fit) -> Detector:
    assert finder.method.detector
    return replace(finder.method.detector, floor=finder.method.rule.threshold)


def _voting(params: TwoStageParams) -> Voting:
    return Voting(params.side, params.fit_region, params.max_regions)


def crop_jobs(
    train: Sequence[Photo], finder: Fit, recipe: Recipe, params: TwoStageParams
) -> list[tuple[Photo, Job[File]]]:
    """False alarms come only from the healthy photos that the detector was not fitted on."""
    detector, voting, size, jobs = _detector(finder), _voting(params), recipe.backbone.size, []
    count = params.crops * 2 ** int(np.clip(np.log2(FEW / len(train)), 0, 3))
    for photo in train:
        if params.crops and (photo.regions or photo.label == HEALTHY):
            picture, alarms = photo.picture, np.empty((0, 6))
            if photo.label == HEALTHY and photo.digest in finder.inner:
                alarms = remembered(picture, detector_scale(detector, picture.size_wh))("regions", detector)
            scale = crop_scale(detector, voting, size, picture.size_wh)
            settings = count, tile_extent(detector, picture.size_wh), voting, size, scale
            job = Job(f"crops of {photo.name}", region_views, replace(photo, unit=""), alarms, *settings, recipe.seed)
            jobs.append((photo, job))
    return jobs


def _choices(detector: Detector, params: TwoStageParams) -> Sequence[tuple[Vote, float]]:
    if params.vote != "auto":
        return [(params.vote, 0)]
    tiled = detector.long_side > detector.graph.size  # one small lesion may then stand among many false alarms
    return (CHOICES[1], CHOICES[0], *CHOICES[2:]) if tiled else CHOICES


def fit_two_stage(train: Sequence[Photo], finder: Fit, recipe: Recipe, params: TwoStageParams) -> Fit:
    wholes = recipe.networks(train)
    networks = recipe.networks(
        train, [(photo, job.result()) for photo, job in crop_jobs(train, finder, recipe, params)]
    )
    labels = tuple(sorted({*wholes[0].labels, *networks[0].labels}))
    fits: list[tuple[float, Fit]] = []
    inner = [split.test for split in recipe.inner(train)]
    checks = inner[:1] + [sample_of(photos, INNER_PHOTOS, recipe.seed) for photos in inner[1:]]
    for vote, weight in _choices(_detector(finder), params):
        voting = replace(_voting(params), vote=vote, whole_weight=weight)
        method, *judges = (
            Method(
                "two_stage",
                labels,
                network=network,
                whole=whole,
                detector=_detector(finder),
                voting=voting,
                centre_crop=recipe.params.centre_crop,
            )
            for network, whole in zip(networks, wholes, strict=True)
        )
        pairs = zip(judges, checks, strict=True)
        seen = [(photo, evidence_of(judge, photo)) for judge, photos in pairs for photo in photos]
        fit = with_rule(method, seen, 0.5 if vote == "majority" else None)
        said = [fit.inner[photo.digest] for photo, _ in seen]
        score = macro_f1([photo for photo, _ in seen], said) if seen else 0
        fits.append((score - CLEAR_LEAD * bool(fits), fit))
    best = max(fits, key=lambda pair: pair[0])[1]
    return Fit(best.method, {digest: said for digest, said in best.inner.items() if digest in finder.inner})
