"""Writes the `evaluate` stage's outputs: the model, the metrics, and the tables behind DVC's plots."""

from typing import Any

from leafscout.bundle import MANIFEST, store
from leafscout.files import replacing, write_json
from leafscout.methods.comparison import Comparison
from leafscout.methods.study import Study
from leafscout.photos.tables import write_table

FIGURES = ("photos", "healthy_f1", "disease_f1", "macro_f1", "macro_f1_low", "macro_f1_high", "accuracy")
PREDICTION = ("crop", "study", "method", "fold", "photo", "label", "diagnosis", "confidence", "disease_score", "also")


def headline(crop: dict[str, Any]) -> dict[str, float]:
    """The default method's held-out scores."""
    return crop["methods"].get(crop["default"], {}).get("scores", {})


def crop_metrics(crop: dict[str, Any]) -> dict[str, Any]:
    figures = {"scheme": crop["scheme"], "default_method": crop["default"]}
    figures |= {name: method["scores"] for name, method in crop["methods"].items()}
    if study := crop.get("patch_study"):
        figures["patch_study"] = {"scheme": study["scheme"]} | study["scores"]
    return figures | {key: crop[key] for key in ("chance", "regions", "random_split", "pinned") if crop.get(key)}


def _tables(study: Study, comparison: Comparison) -> dict[str, tuple[tuple[str, ...], list[dict[str, Any]]]]:
    crops, labels = comparison.results["crops"], {photo.name: photo.label for photo in study.photos}
    predictions = [
        {
            "crop": fold.crop,
            "study": kind,
            "method": fold.method,
            "fold": fold.name,
            "photo": name,
            "label": labels[name],
        }
        | vars(outcome.verdict)
        | {"also": ";".join(outcome.verdict.also)}
        for kind, fold in comparison.folds
        for name, outcome in zip(fold.photos, fold.outcomes, strict=True)
    ]
    chosen = {(name, crop["scheme"], crop["default"]) for name, crop in crops.items()}
    folds, classes, methods, fields, trade_off = [], [], [], [], []
    for name, crop in crops.items():
        if patches := crop.get("patch_study"):
            folds += [
                {"crop": name, "fold": f["name"], "threshold": f["threshold"]} | f["scores"] for f in patches["folds"]
            ]
            scores = patches["scores"]
            for label, right in (("diseased", scores["found"]), ("healthy", scores["cleared"])):
                classes.append({"crop": name, "class": label, "correct": right, "incorrect": scores[label] - right})
        for method, found in crop["methods"].items():
            row = {"crop": name, "method": method}
            methods.append(row | {"name": f"{name} {method}".strip()} | found["scores"])
            fields += [row | {"held_out": fold["name"]} | fold["scores"] for fold in found["folds"]]
        trade_off += [{"crop": name} | row for row in crop["methods"].get(crop["default"], {}).get("trade_off", [])]
    windows = ("window_accuracy", "window_accuracy_always_healthy")
    return {
        "folds": (("crop", "fold", "photos", "threshold", "accuracy", *windows), folds),
        "photo_counts": (("crop", "class", "correct", "incorrect"), classes),
        "methods": (("crop", "method", "name", *FIGURES), methods),
        "fields": (("crop", "method", "held_out", *FIGURES), fields),
        "trade_off": (("crop", "threshold", "sensitivity", "false_alarm_rate"), trade_off),
        "predictions": (PREDICTION, predictions),
        "default_predictions": (PREDICTION, [r for r in predictions if (r["crop"], r["study"], r["method"]) in chosen]),
    }


def write_results(study: Study, comparison: Comparison) -> None:
    """Everything is written before anything is replaced, so a full disk leaves the last results whole."""
    reports, results = study.workspace.reports, comparison.results
    figures = {name: crop_metrics(crop) for name, crop in results["crops"].items()}
    with (
        replacing(reports / "results.json") as details,
        replacing(reports / "metrics.json") as metrics,
        replacing(reports / "tables") as tables,
        replacing(study.workspace.models) as models,
    ):
        store(models, MANIFEST, comparison.bundle)
        write_json(details, results)
        write_json(metrics, {"synthetic": results["synthetic"]} | figures.get("", {"crops": figures}))
        for name, (columns, rows) in _tables(study, comparison).items():
            write_table(tables / f"{name}.csv", columns, rows)
