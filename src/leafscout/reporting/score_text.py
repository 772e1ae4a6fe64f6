"""Scores in words and as plain-text tables."""

import math
import sys
from collections.abc import Mapping, Sequence

UNWRAPPED = 10_000  # columns, for a table that goes to a file or a pipe
SCHEMES = {
    "cross_field": "cross-field: each photo was scored by a model that had never seen its field",
    "within_field": "within-field: the held-out photos come from the same field, so expect less in a new one",
    "split": "on the photos pinned as test, which says nothing of a new field unless they come from one",
    "leave_one_out": "leave-one-out: each photo or group was scored by a model trained on all the others",
    "k_fold": "grouped k-fold: each photo was scored by a model trained on the other folds",
}
AMOUNT_FIGURES = {
    "severity_ccc": "Severity: Lin's concordance (CCC)",
    "severity_precision": "Severity: precision (r)",
    "severity_accuracy": "Severity: accuracy (Cb)",
    "severity_bias": "Severity: bias, in points",
    "severity_lower_limit": "Severity: lower limit of agreement",
    "severity_upper_limit": "Severity: upper limit of agreement",
    "iou": "Symptom overlap (IoU)",
    "count_f1": "Lesions: F1",
    "count_ccc": "Count: Lin's concordance (CCC)",
    "count_bias": "Count: mean error",
    "count_absolute_error": "Count: mean absolute error",
}


def with_interval(scores: Mapping[str, float], name: str) -> str:
    if name not in scores:
        return "-"
    if f"{name}_low" not in scores:
        return f"{scores[name]:.3f}"
    low, high = scores[f"{name}_low"], scores[f"{name}_high"]
    return f"{scores[name]:.3f} ({low:.2f}{' to ' if low < 0 else '-'}{high:.2f})"


def axis_end(highest: float) -> float:
    """A round number that is no lower, and whose quarters are round too."""
    unit = 10 ** math.floor(math.log10(max(highest, 1e-3)))
    return next(step * unit for step in (1, 1.2, 1.6, 2, 4, 6, 8, 10) if step * unit >= highest)


def amount_rows(columns: Mapping[str, Mapping[str, float]]) -> list[dict[str, str]]:
    """A row for each figure of severity or counts that any column has."""
    return [
        {"": title} | {name: with_interval(scores, key) for name, scores in columns.items()}
        for key, title in AMOUNT_FIGURES.items()
        if any(key in scores for scores in columns.values())
    ]


def score_cells(scores: Mapping[str, float]) -> dict[str, str]:
    return {
        "macro F1 (95%)": with_interval(scores, "macro_f1"),
        "accuracy": f"{scores['accuracy']:.3f}",
        "diseased found": f"{scores['found']}/{scores['diseased']}",
        "healthy cleared": f"{scores['cleared']}/{scores['healthy']}",
        "AUC": with_interval(scores, "auc"),
    }


def print_table(rows: Sequence[Mapping[str, str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    if not rows:
        return
    table = Table(*(Column(name, overflow="fold") for name in rows[0]), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(row[name] for name in rows[0]))
    width = None if sys.stdout.isatty() else UNWRAPPED
    Console(width=width, markup=False, emoji=False, highlight=False).print(table)
