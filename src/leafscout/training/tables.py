"""Results as DVC's metrics, as the tables behind its plots, and as text."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from leafscout.photos.tables import write_table
from leafscout.reporting.score_text import SCHEMES, amount_rows, print_table, score_cells, with_interval
from leafscout.training.results import CropResults, CurvePoint, Results, Suspect
from leafscout.training.validation.agreement import Point
from leafscout.training.validation.outcomes import PhotosByName, Validation

Cells = dict[str, Any]  # a row of a CSV file, by column
FIGURES = ("photos", "healthy_f1", "disease_f1", "macro_f1", "macro_f1_low", "macro_f1_high", "accuracy")
FOLD = ("crop", "fold", "photos", "threshold", "accuracy", "window_accuracy", "window_accuracy_always_healthy")
PREDICTION = ("crop", "study", "method", "fold", "photo", "label", "diagnosis", "confidence", "disease_score", "also")


def crop_metrics(crop: CropResults) -> dict[str, Any]:
    figures: dict[str, Any] = {"scheme": crop.scheme, "default_method": crop.default}
    figures |= {name: summary.scores for name, summary in crop.methods.items()}
    for diagnostics in crop.diagnostics.values():
        if diagnostics.own:
            figures[diagnostics.own_key] = {"scheme": diagnostics.own.scheme, **diagnostics.own.scores}
        figures |= diagnostics.figures
    figures["chance"] = crop.chance
    if crop.pinned:
        figures["pinned"] = crop.pinned
    if crop.amounts:
        figures["amounts"] = {"severity_of": crop.amounts.held_out.severity_of} | crop.amounts.held_out.scores
        if crop.amounts.pinned:
            figures["pinned_amounts"] = crop.amounts.pinned
    return figures


def all_metrics(results: Results) -> dict[str, Any]:
    by_crop = {name: crop_metrics(crop) for name, crop in results.crops.items()}
    return {"synthetic": results.synthetic} | by_crop.get("", {"crops": by_crop})


def _predictions(validations: Sequence[Validation], photos: PhotosByName) -> Iterator[Cells]:
    for validation in validations:
        for fold in validation.folds:
            for name, outcome in fold.outcomes.items():
                place = {
                    "crop": photos[name].crop,
                    "study": validation.scheme,
                    "method": fold.method,
                    "fold": fold.name,
                }
                verdict = vars(outcome.verdict) | {"also": ";".join(outcome.verdict.also)}
                yield place | {"photo": name, "label": photos[name].label} | verdict


def _write_amounts(folder: Path, results: Results) -> None:
    severities: list[Cells] = []
    counts: list[Cells] = []
    for name, crop in results.crops.items():
        if crop.amounts:
            severities += [{"crop": name, **point._asdict()} for point in crop.amounts.held_out.severities]
            counts += [{"crop": name, **point._asdict()} for point in crop.amounts.held_out.counts]
    write_table(folder / "severity.csv", ("crop", *Point._fields), severities)
    write_table(folder / "counts.csv", ("crop", *Point._fields), counts)


def write_tables(folder: Path, results: Results, validations: Sequence[Validation], photos: PhotosByName) -> None:
    folds: list[Cells] = []
    counts: list[Cells] = []
    methods: list[Cells] = []
    fields: list[Cells] = []
    trade_off: list[Cells] = []
    for name, crop in results.crops.items():
        for own in crop.own_validations.values():
            folds += [
                {"crop": name, "fold": fold.name, "threshold": fold.threshold, **fold.scores} for fold in own.folds
            ]
            for kind, right in (("diseased", own.scores["found"]), ("healthy", own.scores["cleared"])):
                counts.append({"crop": name, "class": kind, "correct": right, "incorrect": own.scores[kind] - right})
        for method, summary in crop.methods.items():
            methods.append({"crop": name, "method": method, "name": f"{name} {method}".strip(), **summary.scores})
            fields += [{"crop": name, "method": method, "held_out": fold.name, **fold.scores} for fold in summary.folds]
            if method == crop.default:
                trade_off += [{"crop": name, **vars(point)} for point in summary.trade_off]
    predictions = list(_predictions(validations, photos))
    defaults = {(name, crop.scheme, crop.default) for name, crop in results.crops.items()}
    of_default = [row for row in predictions if (row["crop"], row["study"], row["method"]) in defaults]
    write_table(folder / "folds.csv", FOLD, folds)
    write_table(folder / "photo_counts.csv", ("crop", "class", "correct", "incorrect"), counts)
    write_table(folder / "methods.csv", ("crop", "method", "name", *FIGURES), methods)
    write_table(folder / "fields.csv", ("crop", "method", "held_out", *FIGURES), fields)
    write_table(folder / "trade_off.csv", ("crop", "threshold", "sensitivity", "false_alarm_rate"), trade_off)
    write_table(folder / "predictions.csv", PREDICTION, predictions)
    write_table(folder / "default_predictions.csv", PREDICTION, of_default)
    _write_amounts(folder, results)
    suspects = [suspect._asdict() for crop in results.crops.values() for suspect in crop.suspects.listed]
    write_table(folder / "suspect_labels.csv", Suspect._fields, suspects)
    curves = [(name, curve) for name, crop in results.crops.items() for curve in crop.curves]
    points = [{"crop": name, "field": curve.field, **one._asdict()} for name, curve in curves for one in curve.points]
    write_table(folder / "learning_curves.csv", ("crop", "field", *CurvePoint._fields), points)


def score_lines(results: Results) -> list[str]:
    kind, lines = "synthetic photos, " if results.synthetic else "", []
    for name, crop in results.crops.items():
        scored = {} if crop.only_measures else crop.methods
        figures = [f"{method}: macro F1 {with_interval(found.scores, 'macro_f1')}" for method, found in scored.items()]
        amounts = crop.amounts.held_out.scores if crop.amounts else {}
        measured = [what for what in ("severity", "count") if f"{what}_ccc" in amounts]
        figures += [f"{what}: CCC {with_interval(amounts, f'{what}_ccc')}" for what in measured]
        lines += [f"{name} {figure}; {kind}{crop.scheme}.".strip() for figure in figures]
    return lines


def _print_amounts(crop: CropResults) -> None:
    if not crop.amounts:
        return
    basis = crop.amounts.held_out.severity_of
    print(f"Severity is in percent of the {basis}." if basis else "From boxes or points there is only a count.")
    print_table(amount_rows({"held out (95%)": crop.amounts.held_out.scores}))
    if crop.measures_badly:
        print("Do not rely on these amounts: the photos cannot show that they follow the true ones.")
    if crop.lead and not crop.lead.scores["healthy"]:
        print("No healthy photo was held out, so false alarms on healthy plants are unmeasured.")


def print_scores(results: Results) -> None:
    kind = " on synthetic photos" if results.synthetic else ""
    for name, crop in results.crops.items():
        whose = f" for {name}" if name else ""
        print(f"\nScores{whose}{kind}, {SCHEMES[crop.scheme]}.")
        rows = [{"method": method} | score_cells(summary.scores) for method, summary in crop.methods.items()]
        for method, own in crop.own_validations.items():
            if own.scheme != crop.scheme:
                rows.append({"method": f"{method}, {own.scheme}"} | score_cells(own.scores))
        if not crop.only_measures:
            print_table(rows)
        _print_amounts(crop)
        if count := len(crop.suspects.listed):
            print(f"Labels that look wrong: {count}. They are in reports/tables/suspect_labels.csv, likeliest first.")
        if crop.no_better_than_chance:
            print(f"Do not use this model: its default method, {crop.default}, does no better than guessing.")
        else:
            print(f"This model's default method is {crop.default}.")
