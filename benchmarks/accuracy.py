"""Held-out scores on the real sets, with `standard`."""

from benchmarks.bench import Bench, command
from leafscout.files import read_json, write_text
from leafscout.params import params_text

POOLED = ["patches.backbone={size: 224, features: top}", "patches.overlap=0.5", "patches.sampling.near_symptoms=0"]


def scores(bench: Bench) -> dict:
    result = {}
    for name in bench.only or bench.sets():
        crop = read_json(bench.trained(name) / "reports" / "results.json")["crops"][""]
        folds = {
            f"{method}, {f['name']}": f["scores"] for method, found in crop["methods"].items() for f in found["folds"]
        }
        result[name] = folds | {key: crop.get(key) for key in ("default", "differences", "regions", "random_split")}
    return result


def ablation(bench: Bench) -> dict:
    """ISD4L's claims, with its pooled head on a frozen B0: focal loss, and random rotated patches. Three seeds."""
    data, settings = bench.sets()["canopy"]
    root, result = bench.init("ablation", data, settings), {}
    variants = {
        "paper": [],
        "cross_entropy": ["patches.training.loss=cross_entropy"],
        "grid": ["patches.sampling.placement=grid"],
    }
    for name, changes in variants.items():
        for seed in range(3):
            write_text(root / "params.yaml", params_text("standard", [*settings, *POOLED, *changes, f"seed={seed}"]))
            command(root, "dvc", "repro", "evaluate")
            found = read_json(root / "reports" / "metrics.json")["patches"]
            result[f"{name}, seed {seed}"] = {key: found[key] for key in ("found", "cleared", "auc", "window_auc")}
    return result
