"""The `evaluate` stage: every method on the same held-out photos, and the bundle that ships."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leafscout.bundle import Bundle, CropModel, Gallery, Graph
from leafscout.children import CORES
from leafscout.classifier.fitting import backbone_job
from leafscout.diagnosis.looks import jpeg_scale, looking_at
from leafscout.diagnosis.novelty import appearance, build_gallery
from leafscout.evaluation import metrics, summary
from leafscout.evaluation.outcomes import Fold
from leafscout.files import File
from leafscout.jobs import Driver, Job, job_folder
from leafscout.methods.detector_method import FINDER
from leafscout.methods.patch_method import study_folds
from leafscout.methods.scoring import fold_of, score_photos
from leafscout.methods.study import FINAL, Fits, Study
from leafscout.params import METHODS
from leafscout.photos.catalog import counts
from leafscout.photos.copies import thumbnail
from leafscout.photos.decoding import decode
from leafscout.photos.record import SYNTHETIC_CAMERA, Photo, Picture
from leafscout.photos.splits import Split, pinned, trainable

GALLERY = 2000  # photos
STAGES = ("patch_fits", "detector_fits", "classifier_fits")


@dataclass(frozen=True)
class Comparison:
    bundle: Bundle
    results: dict[str, Any]  # reports/results.json
    folds: list[tuple[str, Fold]]  # each with the study that it belongs to


def glance(picture: Picture, backbone: Graph) -> tuple[np.ndarray, np.ndarray]:
    pixels = decode(picture.file.path, jpeg_scale(backbone.size / min(picture.size_wh)))
    return appearance(backbone, looking_at(pixels, picture.size_wh), picture.size_wh), thumbnail(pixels)


def _glance_job(photo: Photo, backbone: Graph) -> Job[tuple[np.ndarray, np.ndarray]]:
    return Job(f"appearance of {photo.name}", glance, photo.picture, backbone)


def make_gallery(photos: Sequence[Photo], backbone: Graph) -> Gallery:
    features = np.array([_glance_job(photo, backbone).result()[0] for photo in photos])
    return build_gallery(job_folder() / "gallery.npz", backbone, features, [photo.unit for photo in photos])


def make_thumbnails(photos: Sequence[Photo], backbone: Graph) -> File:
    np.save(path := job_folder() / "thumbnails.npy", [_glance_job(photo, backbone).result()[1] for photo in photos])
    return File.at(path)


def _held_out(crop: str, splits: Sequence[Split], fits: Fits, drive: Driver, final: bool) -> dict[str, list[Fold]]:
    jobs = []
    for split in splits:
        for name in (*METHODS, FINDER):
            if fit := fits.find(crop, name, FINAL if final else split.name):
                job = Job(f"score {name} on {split.name}", score_photos, fit.method, split.test, name != "patches")
                jobs.append((name, fit.method, split, job))
    drive("Scoring held-out photos", [job for *_, job in jobs], 2)
    folds = defaultdict(list)
    for name, method, split, job in jobs:
        folds[name].append(fold_of(crop, method, split, job.result()))
    return {name: folds[name] for name in (*METHODS, FINDER) if name in folds}


def _compare_crop(study: Study, crop: str, photos: list[Photo], stages: list[Fits], drive: Driver) -> tuple[dict, list]:
    fits, named = Fits([row for stage in stages for row in stage.fits]), {photo.name: photo for photo in photos}
    scheme, splits = study.hold_outs(photos)
    held = _held_out(crop, splits, fits, drive, False)
    finder = held.pop(FINDER, None)
    said = {name: {p: o.verdict.diagnosis for p, o in summary.pooled(folds).items()} for name, folds in held.items()}
    finals = {name: fit for name in METHODS if (fit := fits.find(crop, name, FINAL))}
    # Pinned photos choose nothing, or their score would be that of the luckiest of four.
    if scheme == "split" or not said:
        default = summary.best_method({name: fit.inner for name, fit in finals.items()}, {p.digest: p for p in photos})
    else:
        default = summary.best_method(said, named)
    result: dict[str, Any] = {
        "data": counts(photos) | {"trained": len(trainable(photos)), "validated": len(study.validated(photos))},
        "scheme": scheme,
        "default": default,
        "skipped": {name: reason for name, reason in study.plan[crop].items() if reason},
        "methods": {name: summary.describe(folds, named) for name, folds in held.items()},
        "differences": summary.differences(said, named),
        "chance": metrics.chance([photo for split in splits for photo in split.test]),
        "regions": summary.region_scores(finder, named) if finder else {},
        "settings": {name: _settings(fit.method) for name, fit in finals.items()},
    }
    folds = [(scheme, fold) for group in held.values() for fold in group]
    tests = _held_out(crop, [pinned(photos)], fits, drive, True) if pinned(photos).test else {}
    tests.pop(FINDER, None)
    if scheme != "split" and tests:
        result["pinned"] = {name: summary.fold_scores(group, named) for name, group in tests.items()}
        folds += [("split", fold) for group in tests.values() for fold in group]
    if "patches" in finals:
        own, patch_scheme = [fold for fold in stages[0].folds if fold.crop == crop], study_folds(study, photos)[0]
        if own or tests:
            result["patch_study"] = {"scheme": patch_scheme} | summary.describe(own or tests["patches"], named)
        folds += [(patch_scheme, fold) for fold in own]
    if mixed := [fold for fold in stages[2].folds if fold.crop == crop]:
        # On the same photos as the cross-field score, where only some fields are held out.
        outcomes = {name: outcome for name, outcome in summary.pooled(mixed).items() if name in said["classifier"]}
        if outcomes:
            score = metrics.macro_f1(
                [named[name] for name in outcomes], [o.verdict.diagnosis for o in outcomes.values()]
            )
            gap = score - result["methods"]["classifier"]["scores"]["macro_f1"]
            result["random_split"] = metrics.rounded({"macro_f1": score, "gap": gap})
    return result, folds


def _settings(method: Any) -> dict[str, Any]:
    """What a fit chose for itself."""
    chosen = {"threshold": round(method.rule.threshold, 4)}
    if method.name == "patches":
        chosen["path"] = "full" if method.network.backbone.exact else "fast"
    if method.voting:
        chosen |= {"vote": method.voting.vote, "whole_weight": method.voting.whole_weight}
    return chosen | ({"long_side": method.detector.long_side} if method.detector else {})


def compare_methods(study: Study, drive: Driver) -> Comparison:
    stages = [Fits.load(study.workspace.output(name)) for name in STAGES]
    drive("Exporting the backbone", [export := backbone_job(study.params.patches.backbone)])
    backbone = export.result()
    trained = [photo for photos in study.crops().values() for photo in trainable(photos)]
    drive("Describing the training photos", [_glance_job(photo, backbone) for photo in trained], CORES)
    models, crops, folds = {}, {}, []
    for crop, photos in study.crops().items():
        crops[crop], found = _compare_crop(study, crop, photos, stages, drive)
        folds += found
        fits = [row for stage in stages for row in stage.fits if row[0] == crop and row[2] == FINAL]
        methods = {name: fit.method for _, name, _, fit in fits if name != FINDER}
        gallery = Job("gallery", make_gallery, trainable(photos)[:GALLERY], backbone).result()
        models[crop] = CropModel(methods, crops[crop]["default"], gallery)
    synthetic = any(photo.camera == SYNTHETIC_CAMERA for photo in study.photos)
    thumbnails = Job("thumbnails", make_thumbnails, trained, backbone).result()
    bundle = Bundle(models, tuple(photo.digest for photo in trained), thumbnails, synthetic)
    results = {"synthetic": synthetic, "data_hash": study.data_digest, "problems": study.problems, "crops": crops}
    return Comparison(bundle, results, folds)
