"""Scores in words and as plain-text tables."""

from collections.abc import Mapping, Sequence

from leafscout.files import read_json
from leafscout.workspace import Workspace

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
    if rows:
        widths = {key: max(len(key), *(len(row[key]) for row in rows)) for key in rows[0]}
        for row in ({key: key for key in widths}, *rows):
            print("  ".join(row[key].ljust(width) for key, width in widths.items()).rstrip())


def score_lines(workspace: Workspace) -> list[str]:
    results = read_json(workspace.reports / "results.json")
    kind = "synthetic photos, " * results["synthetic"]
    return [
        f"{name} {method}: macro F1 {with_interval(found['scores'], 'macro_f1')}; {kind}{crop['scheme']}.".strip()
        for name, crop in results["crops"].items()
        for method, found in crop["methods"].items()
    ]


def print_scores(workspace: Workspace) -> None:
    results = read_json(workspace.reports / "results.json")
    kind = " on synthetic photos" * results["synthetic"]
    for name, crop in results["crops"].items():
        print(f"\nScores{name and f' for {name}'}{kind}, {SCHEMES[crop['scheme']]}.")
        rows = [{"method": method} | score_cells(found["scores"]) for method, found in crop["methods"].items()]
        if (own := crop.get("patch_study")) and own["scheme"] != crop["scheme"]:
            rows.append({"method": f"patches, {own['scheme']}"} | score_cells(own["scores"]))
        print_table(rows)
        print(f"`leafscout diagnose` will use {crop['default']} from this model.")
    print(f"Report: {workspace.reports / 'index.html'}")


if __name__ == "__main__":
    print_scores(Workspace.current())  # for `make run`
