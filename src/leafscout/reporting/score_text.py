"""Scores in words and as plain-text tables."""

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


def with_interval(scores: Mapping[str, float], name: str) -> str:
    if name not in scores:
        return "-"
    interval = f" ({scores[f'{name}_low']:.2f}-{scores[f'{name}_high']:.2f})" if f"{name}_low" in scores else ""
    return f"{scores[name]:.3f}{interval}"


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
