"""The `evaluate` stage: every method on the same held-out photos, and the bundle that holds them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from leafscout.diagnosis.bundle import Bundle, CropModel, save_bundle
from leafscout.diagnosis.networks import Graph
from leafscout.diagnosis.predictors.base import Measurer
from leafscout.diagnosis.storage import store
from leafscout.files import replacing, write_json
from leafscout.photos.record import SYNTHETIC_CAMERA, Counts, Photo
from leafscout.training.cache import OWN_FOLDER
from leafscout.training.context import TrainingContext
from leafscout.training.gallery import description_job, find_strays, make_gallery, make_thumbnails
from leafscout.training.methods.backbones import exported_backbone
from leafscout.training.methods.base import Method, Stage, Validated
from leafscout.training.quality_limits import quality_limits
from leafscout.training.results import Amounts, CropResults, Results, Suspects
from leafscout.training.subprocesses import CORES
from leafscout.training.suspects import suspect_labels
from leafscout.training.tables import all_metrics, write_tables
from leafscout.training.validation.agreement import Agreement, agreement_of, amounts_in
from leafscout.training.validation.metrics import chance
from leafscout.training.validation.outcomes import Fold, PhotosByName, Validation
from leafscout.training.validation.splits import Scheme, Split, sample_of, trainable
from leafscout.training.validation.summary import best_method, differences, summarise, worth

GALLERY = 2000  # photos


@dataclass(frozen=True)
class Comparison:
    bundle: Bundle
    results: Results
    validations: list[Validation]  # those whose every photo is listed in predictions.csv

    def save(self, context: TrainingContext) -> None:
        """Everything is written before anything is replaced, so a full disk leaves the last results whole."""
        layout = context.layout
        with (
            replacing(layout.results) as results,
            replacing(layout.reports / "metrics.json") as metrics,
            replacing(layout.reports / "tables") as tables,
            replacing(layout.models) as models,
        ):
            save_bundle(models, self.bundle)
            store(results, self.results)
            write_json(metrics, all_metrics(self.results))
            write_tables(tables, self.results, self.validations, context.named)


def _amounts(validated: Collection[Validated], default: Validated, named: PhotosByName) -> Amounts | None:
    for found in validated:
        if isinstance(measurer := found.final.predictor, Measurer):
            break
    else:
        return None

    def agreement(folds: Sequence[Fold], said: Validation) -> Agreement:
        return agreement_of(amounts_in(folds, said.diagnoses), measurer.severity_of, named)

    folds, has_own_pins = found.held_out.folds, found.held_out.scheme != "split"
    return Amounts(
        most=measurer.most,
        held_out=agreement(folds, default.fullest),
        by_fold={fold.name: agreement([fold], default.fullest).scores for fold in folds},
        pinned=agreement(found.pinned.folds, default.pinned).scores if has_own_pins else {},
    )


def _compare(context: TrainingContext, crop: str, validated: Mapping[Method, Validated]) -> CropResults:
    photos, named, scheme = context.crops[crop], context.named, context.hold_outs(crop)
    scored = {method: found.held_out for method, found in validated.items() if found.held_out.folds}
    said = {method.name: validation.diagnoses for method, validation in scored.items()}
    costly = [method.name for method in validated if method.is_costly]
    # Pinned photos choose nothing, or their score would be that of the luckiest method.
    if scheme.name == "split" or not said:
        inner = {method.name: found.final.inner for method, found in validated.items()}
        default = best_method(inner, {photo.digest: photo for photo in photos}, costly)
    else:
        default = best_method({method.name: validated[method].fullest.judgements for method in scored}, named, costly)
    return CropResults(
        data=Counts.of(photos),
        trained=len(trainable(photos)),
        validated=len(context.validated(crop)),
        scheme=scheme.name,
        default=default,
        skipped={name: reason for name, reason in context.plan.skipped[crop].items() if reason},
        methods={method.name: summarise(validation, named, method.scores) for method, validation in scored.items()},
        pinned={
            method.name: method.scores(found.pinned.folds, named)
            for method, found in validated.items()
            if found.pinned.folds and scheme.name != "split"
        },
        settings={
            method.name: method.settings(found.final.predictor, context.params) for method, found in validated.items()
        },
        diagnostics={method.name: method.diagnostics(context, crop, found) for method, found in validated.items()},
        differences=differences(said, named),
        chance=chance([photo for split in scheme.splits for photo in split.test]),
        amounts=_amounts(validated.values(), {one.name: found for one, found in validated.items()}[default], named),
    )


def _reported(results: CropResults, validated: Mapping[Method, Validated]) -> list[Validation]:
    held_out = [found.held_out for found in validated.values()]
    pinned = [found.pinned for method, found in validated.items() if method.name in results.pinned]
    own = [found.own for method, found in validated.items() if found.own and method.name in results.own_validations]
    return held_out + pinned + own


def _suspects(
    context: TrainingContext, crop: str, validated: Mapping[Method, Validated], default: str, strays: Collection[str]
) -> Suspects:
    """By the default method, and where that has judged no such photo, by the next best."""
    photos, named = context.crops[crop], context.named
    by_digest = {photo.digest: photo for photo in photos}
    inner = {method.name: found.final.inner for method, found in validated.items()}
    first, *others = sorted(validated, key=lambda one: (one.name != default, -worth(inner[one.name], by_digest)))
    trained = set(trainable(photos))
    aside = Split("photos set aside", (), tuple(one for one in photos if one not in trained and one.split != "test"))
    set_aside = first.validate(context, Scheme("split", [aside]), {aside.name: validated[first].final})
    judgements = []
    for method in (first, *others):
        found = validated[method]
        judgements.append(found.final.inner)
        for validation in filter(None, (set_aside, found.pinned, found.own, found.held_out)):
            judgements.append({named[name].digest: one for name, one in validation.judgements.items()})
    return suspect_labels(photos, judgements, strays)


def _crop_model(
    context: TrainingContext,
    train: Sequence[Photo],
    typical: Sequence[Photo],
    validated: Mapping[Method, Validated],
    default: str,
    backbone: Graph,
) -> CropModel:
    """`typical` are the photos that new ones are compared with."""
    finals = {method.name: found.final for method, found in validated.items()}
    return CropModel(
        methods={name: final.predictor for name, final in finals.items()},
        default=default,
        gallery=context.cache.call(make_gallery, context.cache, typical, backbone, OWN_FOLDER),
        taught={photo.digest: photo.label for photo in train},
        out_of_fold={digest: found.diagnosis for digest, found in finals[default].inner.items()},
        readings={digest: one for final in finals.values() for digest, one in final.readings.items()},
        familiarity=next(filter(None, (method.familiarity(context, typical) for method in validated)), None),
        quality=quality_limits(context, typical, finals[default].predictor),
    )


class Evaluation(Stage):
    def work(self, context: TrainingContext, methods: Sequence[Method]) -> Comparison:
        cache, backbone = context.cache, exported_backbone(context, context.params.patches.backbone)
        trained = [photo for photos in context.crops.values() for photo in trainable(photos)]
        context.drive(
            "Describing the training photos", [description_job(cache, one, backbone) for one in trained], CORES
        )
        models, crops, validations = {}, {}, []
        for crop, photos in context.crops.items():
            running = [method for method in methods if crop in context.plan.crops_of(method.name)]
            validated = {method: method.validate_crop(context, crop) for method in running}
            results, train = _compare(context, crop, validated), trainable(photos)
            validations += _reported(results, validated)
            sample = sample_of(train, GALLERY, context.params.seed)
            strays = cache.call(find_strays, cache, sample, backbone)
            typical = [photo for photo in sample if photo.digest not in strays]
            models[crop] = _crop_model(context, train, typical, validated, results.default, backbone)
            familiarity = models[crop].familiarity
            strays += familiarity.strays if familiarity else ()
            suspects = _suspects(context, crop, validated, results.default, strays)
            crops[crop] = replace(results, suspects=suspects, flags_unknown_diseases=bool(familiarity))
        synthetic = any(photo.camera == SYNTHETIC_CAMERA for photo in context.photos)
        thumbnails = cache.call(make_thumbnails, cache, trained, backbone, OWN_FOLDER)
        bundle = Bundle(models, tuple(photo.digest for photo in trained), thumbnails, synthetic)
        return Comparison(bundle, Results(synthetic, context.data_digest, context.plan.problems, crops), validations)


EVALUATION = Evaluation("evaluate", flow="cross-field-evaluation")
