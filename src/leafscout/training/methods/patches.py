"""ISD4L: the patch classifier, its threshold, and its leave-one-out validation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from leafscout.diagnosis.features import Tiling, window_features
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.predictors.patches import PatchPredictor
from leafscout.files import File
from leafscout.params import Params, PatchParams, ValidationParams
from leafscout.photos.problems import some
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.context import TrainingContext
from leafscout.training.examples.patch_sampler import gives_patches
from leafscout.training.examples.shards import read_column
from leafscout.training.methods.backbones import embed, network_recipe, with_device
from leafscout.training.methods.base import FitStage, Method, Stage, Validated
from leafscout.training.methods.extraction import Extraction, load_shards
from leafscout.training.needs import too_few_labels
from leafscout.training.networks.fitting import NetworkRecipe
from leafscout.training.results import Diagnostics, Settings
from leafscout.training.validation.box_metrics import window_scores
from leafscout.training.validation.inner import Fit, OutOfFold, calibrated, fitted_inner_splits, shown_to
from leafscout.training.validation.metrics import Scores
from leafscout.training.validation.outcomes import Fold, PhotosByName
from leafscout.training.validation.scoring import StoredPhoto, evidence_of
from leafscout.training.validation.splits import Scheme, Split, patch_folds, sample_of, trainable
from leafscout.training.validation.summary import summarise

KEEP_FEATURES_UP_TO = 100  # photos. A photo's window features take about 8 MB, so larger sets compute them as needed.
INNER_PHOTOS = 40  # scored in each inner split
EXAMPLES = 8  # patches of each label, in the report


@dataclass(frozen=True)
class PatchRecipe:
    networks: NetworkRecipe
    params: PatchParams
    validation: ValidationParams
    keep_features: bool
    audit_fast_path: bool


def _obstacle(train: Sequence[Photo], least: int = 1) -> str:
    if reason := too_few_labels(train, least):
        return reason
    if len({photo.unit for photo in train if photo.label == HEALTHY}) < least:
        return f"it needs {least} or more healthy photos or groups"
    if len({photo.unit for photo in train if photo.symptoms}) < least:
        return f"it needs masks or outlines of the symptoms on {least} or more diseased photos or groups"
    return ""


def _missed(fit: Fit, photo: Photo) -> bool:
    return photo.label != HEALTHY and fit.inner[photo.digest].diagnosis == HEALTHY


def _audited(fast: Fit, judged: Sequence[tuple[PatchPredictor, Photo]], threshold: float | None) -> Fit:
    """The fit with the full path if that finds more disease on the inner splits, and otherwise the fast one."""
    assert isinstance(fast.predictor, PatchPredictor)
    # The fast path can only have lost a photo that it misses, so the slow one is tried on those first.
    missed = [(judge, photo) for judge, photo in judged if _missed(fast, photo)]
    scores = (evidence_of(judge.in_full(), photo, None).disease_score for judge, photo in missed)
    if not any(score >= fast.predictor.rule.threshold for score in scores):
        return fast
    scored = [OutOfFold(photo, evidence_of(judge.in_full(), photo, None)) for judge, photo in judged]
    full = calibrated(fast.predictor.in_full(), scored, threshold)
    return full if sum(_missed(full, photo) for _, photo in judged) < len(missed) else fast


def fit_patches(train: Sequence[Photo], shards: Sequence[File], recipe: PatchRecipe) -> Fit:
    """`shards` are those of the photos in `train` that give patches."""
    params, seed = recipe.params, recipe.networks.seed
    inner = [split for split in fitted_inner_splits(train, recipe.validation, seed) if not _obstacle(split.train)]
    networks = recipe.networks.fit(shards, shown_to(list(filter(gives_patches, train)), inner))
    predictor, *judges = (
        PatchPredictor(labels=network.labels, network=network, window=params.window, overlap=params.overlap)
        for network in networks
    )
    judged = [
        (judge, photo)
        for judge, split in zip(judges, inner, strict=True)
        for photo in sample_of(split.test, INNER_PHOTOS, seed)
    ]
    cache = recipe.networks.cache if recipe.keep_features else None
    scored = [OutOfFold(photo, evidence_of(judge, photo, cache)) for judge, photo in judged]
    fit = calibrated(predictor, scored, params.threshold)
    return _audited(fit, judged, params.threshold) if recipe.audit_fast_path else fit


def _embed_windows(context: TrainingContext, photos: Sequence[Photo], networks: NetworkRecipe) -> None:
    tiling, jobs = Tiling(networks.frozen, context.params.patches.window, context.params.patches.overlap), []
    for photo in photos:
        stored = StoredPhoto(photo.picture, tiling.decode_scale(photo.picture.size_wh), context.cache)
        jobs.append(stored.job(f"windows of {photo.name}", window_features, tiling))
    context.drive("Embedding windows", jobs, 2)


def _has_full_path(predictor: Predictor, params: Params) -> bool:
    """Whether the audit chose it, as against the params."""
    assert isinstance(predictor, PatchPredictor)
    made_exact = predictor.network.backbone.exact and params.precision != "f32"
    return made_exact or predictor.overlap != params.patches.overlap


class Patches(Method):
    name = "patches"
    stage = FitStage("patches", flow="leave-one-out", folder="patch_fits")

    @property
    def stages(self) -> tuple[Stage, ...]:
        return Extraction("extract", flow="extract-patches"), self.stage

    def obstacle(self, train: Sequence[Photo], least: int = 1) -> str:
        return _obstacle(train, least)

    def learns_from(self, photo: Photo) -> bool:
        return gives_patches(photo)

    def warnings(self, train: Sequence[Photo]) -> list[str]:
        bare = [photo.name for photo in train if not gives_patches(photo)]
        return [f"{len(bare)} diseased photos have no mask, so they give no patches: {some(bare)}"] if bare else []

    def keeps_features(self, params: Params, photos: int) -> bool:
        return not params.patches.training.tune and photos <= KEEP_FEATURES_UP_TO

    def fits_cheaply(self, params: Params, photos: int) -> bool:
        return self.keeps_features(params, photos)

    def own_scheme(self, context: TrainingContext, crop: str) -> Scheme | None:
        scheme = patch_folds(context.validated(crop), context.params.validation, context.params.seed)
        return None if scheme.name == "split" else scheme  # the final fit is scored on pinned photos in any case

    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        return self._fit("Fitting the patch classifier", context, crop, splits, audit_fast_path=True)

    def fit_own_folds(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        return self._fit("Fitting folds", context, crop, splits, audit_fast_path=False)

    def _fit(
        self, title: str, context: TrainingContext, crop: str, splits: Sequence[Split], audit_fast_path: bool
    ) -> list[Fit]:
        params, photos, shards = context.params.patches, trainable(context.crops[crop]), load_shards(context)
        networks = network_recipe(context, params.backbone, params.training)
        embed(context, networks, "patches", {photo.name: shards[photo.name] for photo in filter(gives_patches, photos)})
        keep_features = self.keeps_features(context.params, len(photos))
        if keep_features:
            _embed_windows(context, photos, networks)
        recipe = PatchRecipe(networks, params, context.params.validation, keep_features, audit_fast_path)
        jobs = []
        for split in splits:
            own_shards = [shards[photo.name] for photo in filter(gives_patches, split.train)]
            jobs.append(context.cache.job(self.job_name(crop, split), fit_patches, split.train, own_shards, recipe))
        context.drive(with_device(title, networks), jobs, 1 if params.training.tune else 2)
        return [job.result() for job in jobs]

    def box_scores(self, folds: Sequence[Fold], photos: PhotosByName) -> Scores:
        return window_scores(folds)

    def settings(self, predictor: Predictor, params: Params) -> Settings:
        return super().settings(predictor, params) | {"path": "full" if _has_full_path(predictor, params) else "fast"}

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        own = validated.own if validated.own and validated.own.folds else validated.pinned
        notes: tuple[str, ...] = ()
        if _has_full_path(validated.final.predictor, context.params):
            notes = ("The fast path of patches lost a diseased photo on the inner splits, so it scores every window.",)
        summary = summarise(own, context.named, self.scores) if own.folds else None
        return Diagnostics(notes=notes, own=summary, own_key="patch_study")

    def examples(self, context: TrainingContext, crop: str) -> dict[str, list[bytes]]:
        shards = load_shards(context)
        examples: dict[str, list[bytes]] = defaultdict(list)
        for photo in context.crops[crop]:
            if photo.name in shards and len(examples[photo.label]) < EXAMPLES:
                images, labels = (read_column(shards[photo.name], column) for column in ("image", "label"))
                alike = [image for image, label in zip(images, labels, strict=True) if label == photo.label]
                examples[photo.label] += alike[:2]
        return {label: images[:EXAMPLES] for label, images in examples.items()}
