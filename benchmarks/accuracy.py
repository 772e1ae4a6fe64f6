"""Held-out scores on the real sets, with `standard`."""

from pathlib import Path

from benchmarks.bench import Bench, command
from leafscout.files import write_text
from leafscout.params_file import params_text
from leafscout.training.results import CropResults, read_results

POOLED = ["patches.backbone={size: 224, features: top}", "patches.overlap=0.5", "patches.sampling.near_symptoms=0"]
FOR_AMOUNTS = ("soy", "whitefly", "canopy_measured")
HEADLINE = ("macro_f1", "found", "cleared", "auc", "window_auc")


def _folds(crop: CropResults) -> dict[str, dict]:
    return {f"{method}, {fold.name}": fold.scores for method, found in crop.methods.items() for fold in found.folds}


def _results(root: Path) -> CropResults:
    return read_results(root / "reports" / "results.json").crops[""]


def scores(bench: Bench) -> dict:
    result = {}
    for name in bench.only or [name for name in bench.sets() if name not in FOR_AMOUNTS]:
        crop = _results(bench.trained(name))
        result[name] = _folds(crop) | {"default": crop.default, "differences": list(map(vars, crop.differences))}
        for diagnostics in crop.diagnostics.values():
            result[name] |= diagnostics.figures
    return result


def _over_seeds(root: Path, settings: list[str]) -> dict[str, dict[str, list[float]]]:
    result: dict[str, dict[str, list[float]]] = {}
    for seed in range(3):
        write_text(root / "params.yaml", params_text("standard", [*settings, f"seed={seed}"]))
        command(root, "dvc", "repro", "evaluate")
        for fold, found in _folds(_results(root)).items():
            for key in filter(found.__contains__, HEADLINE):
                result.setdefault(fold, {}).setdefault(key, []).append(found[key])
    return result


def seeds(bench: Bench) -> dict:
    """Three seeds of `patches`."""
    sets = {name: bench.sets()[name] for name in bench.only or ("mild", "canopy")}
    return {name: _over_seeds(bench.init(f"{name}_seeds", *given), given[1]) for name, given in sets.items()}


def ablation(bench: Bench) -> dict:
    """ISD4L's claims, with its pooled head on a frozen B0: focal loss, and random rotated patches. Three seeds."""
    data, settings = bench.sets()["canopy"]
    root = bench.init("ablation", data, settings)
    variants = {
        "paper": [],
        "cross_entropy": ["patches.training.loss=cross_entropy"],
        "grid": ["patches.sampling.placement=grid"],
    }
    return {name: _over_seeds(root, [*settings, *POOLED, *changes]) for name, changes in variants.items()}
