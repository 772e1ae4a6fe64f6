"""Naming diseases in photos unlike the training ones, and knowing when not to. All with `standard`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import cv2
import numpy as np

from benchmarks.bench import COFFEE, SCRATCH, Bench
from benchmarks.speed import standard
from leafscout.diagnosis.model import Model
from leafscout.files import remove
from leafscout.lifecycle.stages import costly_stages
from leafscout.lifecycle.suggestions import rank
from leafscout.photos.catalog import read_catalog
from leafscout.photos.decoding import decode, jpeg
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.context import TrainingContext, by_crop
from leafscout.training.drivers import run_here
from leafscout.training.layout import Layout
from leafscout.training.methods import METHODS
from leafscout.training.methods.classifier import fit_classifier
from leafscout.training.methods.classifier_recipe import ClassifierRecipe, classifier_recipe, embed_views
from leafscout.training.methods.viewed import Viewed
from leafscout.training.networks.discriminant import feature_scale
from leafscout.training.plan import make_plan
from leafscout.training.results import CropResults, read_results
from leafscout.training.validation.metrics import macro_f1
from leafscout.training.validation.scoring import evidence_of
from leafscout.training.validation.splits import Split, hold_out, k_fold

CLASSIFIER, LEAF = "methods=[classifier]", "masks.plant=[0,176,0]"
NEW_FIELDS = ("field", "season_2021")
SEEDS = range(3)
SHOWN = ("macro_f1", "calibration_error", "listed_precision", "several_photos", "several_all_listed")
SHOWN += ("further_listed", "further_right")


def sides_of(bench: Bench, name: str) -> Split:
    """The training side, on which settings were chosen, and the test side; each as one field."""
    photos = by_crop(
        read_catalog(bench.sets()[name][0], standard(COFFEE, LEAF) if name == "coffee" else standard()).photos
    )[""]
    is_new = {photo: bool(photo.split) or photo.field in NEW_FIELDS for photo in photos}
    placed = [replace(photo, split="", field="new" if is_new[photo] else "old") for photo in photos]
    return hold_out(name, placed, lambda photo: photo.field == "new")


def _context(bench: Bench, photos: Sequence[Photo], *settings: str) -> TrainingContext:
    params = standard(*settings)
    return TrainingContext(
        params, list(photos), make_plan(photos, params), Layout(bench.work / "here"), bench.cache, run_here
    )


def _run_stages(bench: Bench, photos: Sequence[Photo], *settings: str) -> Layout:
    """The pipeline's own, without DVC."""
    context = _context(bench, photos, *settings)
    remove(context.layout.root)
    for stage in costly_stages(context.plan):
        stage.work(context, METHODS).save(context)
    return context.layout


def trained_here(bench: Bench, train: Sequence[Photo], test: Sequence[Photo], *settings: str) -> CropResults:
    """As one field. Every score is on `test`, or without that by cross-validation."""
    photos = [replace(photo, field="") for photo in train] + [replace(photo, field="", split="test") for photo in test]
    return read_results(_run_stages(bench, photos, *settings).results).crops[""]


def _model(bench: Bench, train: Sequence[Photo]) -> Model:
    return Model(_run_stages(bench, train, CLASSIFIER).models, "")


def _recipe(bench: Bench, photos: Sequence[Photo], seed: int = 0) -> ClassifierRecipe:
    context = _context(bench, photos, CLASSIFIER, f"seed={seed}")
    recipe = classifier_recipe(context)
    embed_views(context, recipe, photos)
    return recipe


def naming(bench: Bench) -> dict:
    """Three seeds. Coffee is cross-validated whole. Tomato has only boxes, so its `two_stage` is left to `accuracy`."""
    result: dict[str, list] = {}
    for name in bench.only or ("blackgram", "potato", "tomato", "strawberry", "coffee"):
        sides = sides_of(bench, name)
        train, test = (sides.train + sides.test, ()) if name == "coffee" else (sides.train, sides.test)
        methods = (
            "methods=[two_stage, classifier, lesions]" if sides.train[0].is_outlined or name == "coffee" else CLASSIFIER
        )
        for seed in SEEDS:
            crop = trained_here(bench, train, test, methods, SCRATCH, f"seed={seed}")
            found = {
                method: {key: one.scores[key] for key in SHOWN if key in one.scores}
                for method, one in crop.methods.items()
            }
            regions = crop.diagnostics["two_stage"].figures if "two_stage" in crop.diagnostics else {}
            result.setdefault(name, []).append(
                found | regions | {"default": crop.default, "chose": crop.settings.get("two_stage")}
            )
            print(name, seed, result[name][-1], file=sys.stderr)
    return result


def _score(recipe: ClassifierRecipe, pairs: Sequence[tuple[Sequence[Photo], Sequence[Photo]]]) -> float:
    """The classifier's macro F1, pooled over pairs of photos to train on and to score."""
    cache, held, said = recipe.networks.cache, [], []
    for train, test in pairs:
        predictor = fit_classifier(train, recipe.weighing(train)).predictor
        held += test
        said += [predictor.decide(evidence_of(predictor, photo, cache)).diagnosis for photo in test]
    return macro_f1(held, said)


def _first(photos: Sequence[Photo], each: int, seed: int) -> list[Photo]:
    order = [photos[n] for n in np.random.default_rng(seed).permutation(len(photos))]
    return [
        photo
        for label in sorted({one.label for one in photos})
        for photo in [p for p in order if p.label == label][:each]
    ]


def few_photos(bench: Bench) -> dict:
    """Five photos a label from the new field, on its other photos, against that field's own five folds. Ten draws."""
    result = {}
    for name in bench.only or ("strawberry", "potato"):
        sides = sides_of(bench, name)
        recipe, scores = _recipe(bench, sides.train + sides.test), []
        for seed in range(10):
            folds = k_fold(sides.test, 5, seed)
            few = _first(sides.test, 5, seed)
            rest = hold_out("", sides.test, few.__contains__).train
            drowned = [replace(photo, field="old") for photo in few]
            scores.append(
                {
                    "none": _score(recipe, [(sides.train, rest)]),
                    "five": _score(recipe, [((*sides.train, *few), rest)]),
                    "five_without_their_field": _score(recipe, [((*sides.train, *drowned), rest)]),
                    "own": _score(recipe, [(fold.train, fold.test) for fold in folds]),
                }
            )
        means = {key: round(fmean(one[key] for one in scores), 3) for key in scores[0]}
        result[name] = means | {
            "gap_closed": round((means["five"] - means["none"]) / (means["own"] - means["none"]), 2)
        }
    return result


def _paths(photos: Sequence[Photo]) -> list:
    return [photo.picture.file.path for photo in photos]


def _left_out(bench: Bench, splits: Sequence[Split]) -> dict:
    """Each disease in turn. A photo with it and another disease is on neither side."""
    known, by_disease, as_healthy = [], {}, []
    for disease in sorted({photo.label for photo in splits[0].train} - {HEALTHY}):
        unknown = []
        for split in splits:
            model = _model(bench, [photo for photo in split.train if disease not in photo.labels])
            known += model.rows(_paths([photo for photo in split.test if disease not in photo.labels]))
            unknown += model.rows(_paths([photo for photo in split.test if photo.labels == (disease,)]))
        by_disease[disease] = round(fmean(row.needs_review for row in unknown), 2)
        as_healthy += [row.diagnosis == HEALTHY and not row.needs_review for row in unknown]
    return by_disease | {
        "unknown_flagged": round(fmean(by_disease.values()), 3),
        "known_flagged": round(fmean(row.needs_review for row in known), 3),
        "passed_as_healthy": (sum(as_healthy), len(as_healthy)),
    }


def unknown_diseases(bench: Bench) -> dict:
    """On the test side. Where that is another source, also with each half of it added to training for the other."""
    result = {}
    for name in bench.only or ("coffee", "blackgram", "strawberry"):
        sides = sides_of(bench, name)
        result[name] = _left_out(bench, [sides])
        if name != "coffee":
            halves = [Split("", sides.train + half.train, half.test) for half in k_fold(sides.test, 2, 0)]
            result[f"{name}, source seen"] = _left_out(bench, halves)
        print(result, file=sys.stderr)
    return result


def spoilt(pixels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield "as taken", pixels
    for radius in (3, 6):
        yield f"blur {radius}", cv2.GaussianBlur(pixels, (0, 0), radius)
    yield "shaken", cv2.blur(pixels, (21, 1))
    yield "dark", pixels // 5
    yield "small", cv2.resize(pixels, (128, 96), interpolation=cv2.INTER_AREA)
    yield "no plant", cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) // np.uint8([1, 2, 3])


def bad_photos(bench: Bench) -> dict:
    """24 diseased test photos, spoilt: how many are flagged for their quality, for anything, and pass as healthy."""
    result = {}
    for name in bench.only or ("coffee", "blackgram", "strawberry"):
        sides = sides_of(bench, name)
        model, counts = _model(bench, sides.train), {}
        for photo in [photo for photo in sides.test if photo.label != HEALTHY][:24]:
            kinds, images = zip(*spoilt(decode(photo.picture.file.path)), strict=True)
            for kind, row in zip(kinds, model.rows([jpeg(image) for image in images]), strict=True):
                is_faulty = (row.review_reason or "").startswith(("too ", "no plant"))
                passes = row.diagnosis == HEALTHY and not row.needs_review
                counts[kind] = counts.get(kind, 0) + np.array([is_faulty, row.needs_review, passes], int)
        result[name] = {kind: found.tolist() for kind, found in counts.items()}
    return result


def wrong_labels(bench: Bench) -> dict:
    """5% of a whole set get another label, and a fifth is set aside for the gate. The share among the first 10%."""
    result = {}
    for name in bench.only or ("coffee", "strawberry", "blackgram"):
        sides, shares = sides_of(bench, name), []
        photos = sides.train + sides.test
        labels = sorted({photo.label for photo in photos})
        for seed in SEEDS:
            rng, planted, given = np.random.default_rng(seed), set(), []
            wrong = set(rng.choice(len(photos), round(0.05 * len(photos)), replace=False))
            for number, photo in enumerate(photos):
                if number in wrong:
                    planted.add(photo.name)
                    photo = replace(
                        photo, labels=(str(rng.choice([one for one in labels if one not in photo.labels])),)
                    )
                given.append(replace(photo, split="gate" if rng.random() < 0.2 else ""))
            listed = trained_here(bench, given, (), CLASSIFIER, f"seed={seed}").suspects.listed
            shares.append(len(planted & {one.photo for one in listed[: len(photos) // 10]}) / len(planted))
        clean = trained_here(bench, photos, (), CLASSIFIER).suspects.listed
        result[name] = {"found": np.round(shares, 2).tolist(), "listed_with_none_planted": (len(clean), len(photos))}
    return result


def suggest(bench: Bench) -> dict:
    """From 3 photos a label, the classifier's macro F1 after each 10 more; on a third of the whole set. Ten seeds."""
    result = {}
    for name in bench.only or ("coffee", "tomato", "strawberry", "blackgram"):
        sides = sides_of(bench, name)
        photos = [replace(photo, field="") for photo in sides.train + sides.test]
        recipe, scores = _recipe(bench, photos), {"suggested": [], "random": []}
        viewed, cache = Viewed.of(photos, recipe), bench.cache
        for seed in range(10):
            split = k_fold(photos, 3, seed)[0]
            pool = [split.train[n] for n in np.random.default_rng(seed).permutation(len(split.train))]
            train = _first(pool, 3, seed)
            rest = [photo for photo in pool if photo not in train]
            scores["random"].append(
                [_score(recipe, [(train + rest[:count], split.test)]) for count in (20, 30, 40, 60)]
            )
            curve = []
            for _ in range(3):
                predictor = fit_classifier(train, recipe).predictor
                doubts = np.array([1 - predictor.decide(evidence_of(predictor, one, cache)).confidence for one in rest])
                places = viewed.means(rest) / feature_scale(viewed.rows(train), viewed.widths)
                train = train + [rest[n] for n in rank(doubts, places, 10)]
                rest = [photo for photo in rest if photo not in train]
                curve.append(_score(recipe, [(train, split.test)]))
            scores["suggested"].append(curve)
        means = {way: np.mean(curves, 0).round(3).tolist() for way, curves in scores.items()}
        result[name] = {"suggested 10, 20, 30": means["suggested"], "random 20, 30, 40, 60": means["random"]}
        print(result, file=sys.stderr)
    return result
