"""ISD4L: the patch classifier, its threshold, and its leave-one-out study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leafscout.bundle import Graph, Method, Network
from leafscout.classifier.fitting import backbone_job, embed_job, fit_networks
from leafscout.diagnosis.evidence import decode_scale
from leafscout.evaluation.outcomes import Outcome
from leafscout.files import File
from leafscout.jobs import Driver, Job
from leafscout.methods import scoring
from leafscout.methods.extraction import load_shards
from leafscout.methods.plan import obstacle
from leafscout.methods.scoring import Seen, evidence_of, fitted_inner_splits, shown_to, with_rule
from leafscout.methods.study import Fit, Fits, Study, title
from leafscout.params import PatchParams, ValidationParams
from leafscout.photos.record import HEALTHY, Photo
from leafscout.photos.splits import Split, patch_folds, sample_of, trainable

REMEMBER_UP_TO = 100  # photos. A photo's window features take about 8 MB, so larger sets compute them as needed.
INNER_PHOTOS = 40  # scored in each inner split


@dataclass(frozen=True)
class Recipe:
    backbone: Graph
    params: PatchParams
    validation: ValidationParams
    seed: int
    remember: bool

    def method(self, network: Network) -> Method:
        return Method(
            "patches", network.labels, network=network, window=self.params.window, overlap=self.params.overlap
        )


def in_full(method: Method) -> Method:
    """The slow path: every window scored by itself, in f32."""
    assert method.network
    network = replace(method.network, backbone=replace(method.network.backbone, exact=True))
    return replace(method, network=network, overlap=max(0.5, method.overlap))


def _found(fit: Fit, seen: Seen) -> int:
    return sum(photo.label != HEALTHY and fit.inner[photo.digest] != HEALTHY for photo, _ in seen)


def fit_patches(train: Sequence[Photo], shards: Sequence[File | None], recipe: Recipe, check_speed: bool) -> Fit:
    params = recipe.params
    inner = fitted_inner_splits(train, recipe.validation, recipe.seed)
    inner = [split for split in inner if not obstacle("patches", split.train)]
    shown = shown_to([photo for photo, shard in zip(train, shards, strict=True) if shard], inner)
    networks = fit_networks(
        list(filter(None, shards)), shown, params.backbone, recipe.backbone, params.training, recipe.seed
    )
    method = recipe.method(networks[0])
    pairs = [
        (replace(method, network=network), photo)
        for network, split in zip(networks[1:], inner, strict=True)
        for photo in sample_of(split.test, INNER_PHOTOS, recipe.seed)
    ]
    seen = [(photo, evidence_of(judge, photo, recipe.remember)) for judge, photo in pairs]
    fast = with_rule(method, seen, params.threshold)
    # The fast path can only have lost a photo that it misses, so the slow one is tried on those first.
    missed = (pair for pair in pairs if check_speed and pair[1].label != HEALTHY == fast.inner[pair[1].digest])
    if any(evidence_of(in_full(j), photo, False).disease_score >= fast.method.rule.threshold for j, photo in missed):
        fully = [(photo, evidence_of(in_full(judge), photo, False)) for judge, photo in pairs]
        if _found(full := with_rule(in_full(method), fully, params.threshold), seen) > _found(fast, seen):
            return full
    return fast


def patch_fold(
    train: Sequence[Photo], shards: Sequence[File | None], test: Sequence[Photo], recipe: Recipe
) -> tuple[Method, tuple[Outcome, ...]]:
    method = fit_patches(train, shards, recipe, False).method
    return method, scoring.score_photos(method, test, recipe.remember)


def study_folds(study: Study, photos: list[Photo]) -> tuple[str, list[Split]]:
    scheme, splits = patch_folds(study.validated(photos), study.params.validation, study.params.seed)
    return scheme, [split for split in splits if not obstacle("patches", split.train)]


def _embed(photos: Sequence[Photo], shards: dict[str, File], recipe: Recipe, drive: Driver) -> None:
    """Features for every fold to share."""
    jobs: list[Job] = [embed_job(p.name, shards[p.name], recipe.backbone) for p in photos if p.name in shards]
    drive("Embedding patches", jobs, 2)
    if recipe.remember:
        method = recipe.method(Network(recipe.backbone, recipe.backbone.xml, ()))
        look = "windows", recipe.backbone, method.window, method.overlap
        jobs = [scoring.look_job(p.name, p.picture, decode_scale(method, p.picture.size_wh), *look) for p in photos]
        drive("Embedding windows", jobs, 2)


def run_patches(study: Study, drive: Driver) -> Fits:
    results, params, shards = Fits(), study.params, load_shards(study)
    frozen = not params.patches.training.tune
    for crop, photos in study.crops("patches").items():
        drive("Exporting the backbone", [export := backbone_job(params.patches.backbone)])
        remember = frozen and len(trainable(photos)) <= REMEMBER_UP_TO
        recipe = Recipe(export.result(), params.patches, params.validation, params.seed, remember)
        if frozen:
            _embed(trainable(photos), shards, recipe, drive)

        def taught(split: Split) -> tuple[Sequence[Photo], list[File | None]]:
            return split.train, [shards.get(photo.name) for photo in split.train]

        scheme, splits = study_folds(study, photos)
        if scheme != "split":  # which the `evaluate` stage scores, with the final model
            folds = [Job(title("patches", crop, s), patch_fold, *taught(s), s.test, recipe) for s in splits]
            drive("Validating folds", folds, 1 + frozen)
            for split, job in zip(splits, folds, strict=True):
                method, outcomes = job.result()
                results.folds.append(scoring.fold_of(crop, method, split, outcomes))
        sides = [split for owner, split in study.sides("patches") if owner == crop]
        fits = [Job(title("patches", crop, split), fit_patches, *taught(split), recipe, True) for split in sides]
        drive("Fitting the patch classifier", fits, 1 + frozen)
        results.fits += [(crop, "patches", split.name, job.result()) for split, job in zip(sides, fits, strict=True)]
    return results
