"""EfficientNetV2 on the whole photo: HODRF's baseline, and the whole-photo opinion of its second stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from leafscout.diagnosis.networks import Network
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.files import File
from leafscout.params import ClassifierParams, Params, ValidationParams
from leafscout.photos.record import Photo
from leafscout.training.cache import OWN_FOLDER, Job
from leafscout.training.context import TrainingContext
from leafscout.training.examples.views import whole_views
from leafscout.training.methods.backbones import embed, network_recipe, with_device
from leafscout.training.methods.base import FitStage, Method, Validated
from leafscout.training.networks.fitting import NetworkRecipe
from leafscout.training.results import Diagnostics
from leafscout.training.subprocesses import CORES
from leafscout.training.validation import metrics
from leafscout.training.validation.inner import Fit, OutOfFold, calibrated, fitted_inner_splits, shown_to
from leafscout.training.validation.scoring import evidence_of
from leafscout.training.validation.splits import Scheme, Split, inner_splits, trainable

CLASSIFIER_STAGE = FitStage("classifier", flow="fit-efficientnet", folder="classifier_fits")


class ShardJob(NamedTuple):
    """The job that cuts training images from a photo."""

    photo: Photo
    job: Job[File]


@dataclass(frozen=True)
class ClassifierRecipe:
    networks: NetworkRecipe
    params: ClassifierParams
    validation: ValidationParams

    def inner(self, train: Sequence[Photo]) -> list[Split]:
        return fitted_inner_splits(train, self.validation, self.networks.seed)

    def views(self, photo: Photo) -> ShardJob:
        job = self.networks.cache.job(
            f"views of {photo.name}",
            whole_views,
            photo.picture,
            photo.label,
            self.params.views,
            self.params.centre_crop,
            self.params.backbone.size,
            self.networks.seed,
            OWN_FOLDER,
        )
        return ShardJob(photo, job)

    def fit(self, train: Sequence[Photo], inner: Sequence[Split], crops: Sequence[ShardJob] = ()) -> list[Network]:
        """The fit's network and then each inner split's, from the photos' whole views and any crops."""
        shards = [*map(self.views, train), *crops]
        shown = shown_to([shard.photo for shard in shards], inner)
        return self.networks.fit([shard.job.result() for shard in shards], shown)


def cut_and_embed(context: TrainingContext, recipe: ClassifierRecipe, what: str, shards: Sequence[ShardJob]) -> None:
    context.drive(f"Cutting {what}", [shard.job for shard in shards], CORES)
    embed(context, recipe.networks, what, {shard.job.name: shard.job.result() for shard in shards})


def prepared_recipe(context: TrainingContext, crop: str) -> ClassifierRecipe:
    """With the views of the crop's photos cut and embedded."""
    params = context.params.classifier
    networks = network_recipe(context, params.backbone, params.training)
    recipe = ClassifierRecipe(networks, params, context.params.validation)
    cut_and_embed(context, recipe, "views", [recipe.views(photo) for photo in trainable(context.crops[crop])])
    return recipe


def fit_classifier(train: Sequence[Photo], recipe: ClassifierRecipe) -> Fit:
    inner = recipe.inner(train)
    predictor, *judges = (
        ClassifierPredictor(labels=network.labels, whole=network, centre_crop=recipe.params.centre_crop)
        for network in recipe.fit(train, inner)
    )
    scored = [
        OutOfFold(photo, evidence_of(judge, photo, recipe.networks.cache))
        for judge, split in zip(judges, inner, strict=True)
        for photo in split.test
    ]
    return calibrated(predictor, scored)


class Classifier(Method):
    name = "classifier"
    stage = CLASSIFIER_STAGE

    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        recipe = prepared_recipe(context, crop)
        jobs = [context.cache.job(self.job_name(crop, split), fit_classifier, split.train, recipe) for split in splits]
        context.drive(with_device("Fitting classifiers", recipe.networks), jobs)
        return [job.result() for job in jobs]

    def fits_cheaply(self, params: Params, photos: int) -> bool:
        return not params.classifier.training.tune

    def own_scheme(self, context: TrainingContext, crop: str) -> Scheme | None:
        """The score that mixing the fields would claim. A fine-tuned network gets one fold, for the cost."""
        if context.hold_outs(crop).name != "cross_field":
            return None
        params = context.params
        splits = inner_splits(trainable(context.validated(crop)), params.validation.folds, params.seed)
        return Scheme("random_split", splits[:1] if params.classifier.training.tune else splits)

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        mixed = validated.own.diagnoses if validated.own else {}
        across = validated.held_out.diagnoses
        # On the same photos as the cross-field score, where only some fields are held out.
        names = [name for name in mixed if name in across]
        if not names:
            return Diagnostics()
        score = metrics.macro_f1([context.named[name] for name in names], [mixed[name] for name in names])
        gap = score - metrics.macro_f1([context.named[name] for name in across], list(across.values()))
        note = (
            f"A random split that mixes the fields would give the classifier a macro F1 of {score:.3f}: "
            f"{100 * gap:+.1f} points against its cross-field score."
        )
        return Diagnostics({"random_split": metrics.rounded({"macro_f1": score, "gap": gap})}, (note,))
