"""The whole photo's opinion: HODRF's baseline, and a part of its second stage."""

from collections.abc import Sequence

from leafscout.diagnosis.familiarity import Familiarity
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.params import Params
from leafscout.photos.record import Photo
from leafscout.training.cache import OWN_FOLDER
from leafscout.training.context import TrainingContext
from leafscout.training.methods.backbones import with_device
from leafscout.training.methods.base import FitStage, Method, Validated
from leafscout.training.methods.classifier_recipe import ClassifierRecipe, classifier_recipe, prepared_recipe
from leafscout.training.methods.familiarity import fit_familiarity
from leafscout.training.methods.learning_curves import learning_curves
from leafscout.training.networks.pretrained import joined_files
from leafscout.training.results import Curve, Diagnostics
from leafscout.training.validation import metrics
from leafscout.training.validation.inner import Fit, OutOfFold, calibrated
from leafscout.training.validation.scoring import evidence_of
from leafscout.training.validation.splits import Scheme, Split, inner_splits, trainable


def fit_classifier(train: Sequence[Photo], recipe: ClassifierRecipe) -> Fit:
    inner, params = recipe.inner(train), recipe.params
    predictor, *judges = (
        ClassifierPredictor(labels=network.labels, whole=network, centre_crop=params.centre_crop, zooms=params.zooms)
        for network in recipe.fit_whole(train, inner)
    )
    scored = [
        OutOfFold(photo, evidence_of(judge, photo, recipe.networks.cache))
        for judge, split in zip(judges, inner, strict=True)
        for photo in split.test
    ]
    return calibrated(predictor, scored)


class Classifier(Method):
    name = "classifier"
    stage = FitStage("classifier", flow="fit-efficientnet", folder="classifier_fits")

    def check_params(self, params: Params, photos: Sequence[Photo]) -> None:
        if params.classifier.joined_with and not params.classifier.training.tune:
            joined_files(params.classifier.joined_with)

    def fit(self, context: TrainingContext, crop: str, splits: Sequence[Split]) -> list[Fit]:
        recipe = prepared_recipe(context, crop)
        jobs = [
            context.cache.job(self.job_name(crop, split), fit_classifier, split.train, recipe.weighing(split.train))
            for split in splits
        ]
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

    def familiarity(self, context: TrainingContext, train: Sequence[Photo]) -> Familiarity | None:
        """None from a fine-tuned backbone, to which its own training photos would seem too familiar."""
        if context.params.classifier.training.tune:
            return None
        fields = [photo.field for photo in train]
        job = context.cache.job("familiarity", fit_familiarity, train, fields, classifier_recipe(context), OWN_FOLDER)
        context.drive("Learning what each label looks like", [job])
        return job.result()

    def _curves(self, context: TrainingContext, crop: str) -> tuple[Curve, ...]:
        if context.params.classifier.training.tune:
            return ()
        train = trainable(context.crops[crop])
        fields = [photo.field for photo in train]
        job = context.cache.job("learning curves", learning_curves, train, fields, classifier_recipe(context))
        context.drive("Drawing learning curves", [job])
        return tuple(job.result())

    def diagnostics(self, context: TrainingContext, crop: str, validated: Validated) -> Diagnostics:
        curves = self._curves(context, crop)
        mixed = validated.own.diagnoses if validated.own else {}
        across = validated.held_out.diagnoses
        # On the same photos as the cross-field score, where only some fields are held out.
        names = [name for name in mixed if name in across]
        if not names:
            return Diagnostics(curves=curves)
        score = metrics.macro_f1([context.named[name] for name in names], [mixed[name] for name in names])
        gap = score - metrics.macro_f1([context.named[name] for name in across], list(across.values()))
        note = (
            f"A random split that mixes the fields would give the classifier a macro F1 of {score:.3f}: "
            f"{100 * gap:+.1f} points against its cross-field score."
        )
        return Diagnostics({"random_split": metrics.rounded({"macro_f1": score, "gap": gap})}, (note,), curves=curves)
