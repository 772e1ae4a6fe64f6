"""Commands that set a model against labels: `evaluate` and `suggest`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import leafscout
from leafscout.cli.options import Crop, Json, MethodName, ModelRef, Settings, params_here
from leafscout.console import say
from leafscout.lifecycle.workspace import Workspace

if TYPE_CHECKING:
    from leafscout.training.assessment import Assessment


def _print_assessment(result: "Assessment") -> None:
    from leafscout.photos.problems import some
    from leafscout.reporting.score_text import amount_rows, print_table, score_cells

    print(f"Model: {result.model}; method: {result.method}{'; synthetic photos' if result.synthetic else ''}")
    if seen := result.trained_on:
        effect = "so they are left out" if result.held_out else "so this is no held-out score"
        print(f"The model was trained on {len(seen)} of these photos, or on copies, {effect}: {some(seen, 100)}")
    for old, new in result.renamed.items():
        print(f"The model's `{old}` counts as `{new}`, its name now.")
    if result.unknown_labels:
        print(f"The model has never seen the labels {some(result.unknown_labels, 20)}, so it cannot name them.")
    parts = {"all": result.scores} if result.scores else {}
    for kind, groups in {"field": result.by_field, "camera": result.by_camera, "crop": result.by_crop}.items():
        parts |= {f"{kind} {name}": scores for name, scores in groups.items()}
    print_table([{"": name} | score_cells(scores) for name, scores in parts.items()])
    columns = {name: scores for name, scores in parts.items() if not name.startswith("camera")}
    if result.severity_of:
        print(f"Severity is in percent of the {result.severity_of}.")
    print_table(amount_rows(columns | ({"raters": result.raters} if result.raters else {})))
    if result.severity_of and (lacking := result.scores.get("photos", 0) - result.scores.get("severity_photos", 0)):
        print(f"The labels of {lacking} photos give no such severity: it takes outlines, and perhaps `masks.plant`.")


def evaluate(
    path: Annotated[Path, Argument(help="Labelled photos: a folder, a table or an annotation export.")],
    model: ModelRef = None,
    method: MethodName = None,
    crop: Crop = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled or rated photos, by field and camera. Exits 1 if any photo had to be left out."""
    from leafscout.diagnosis.model import Request
    from leafscout.photos.catalog import read_catalog
    from leafscout.photos.names import Meanings
    from leafscout.photos.problems import refuse_errors, summarise
    from leafscout.photos.table_cells import cell_of
    from leafscout.photos.table_listing import NO_LABELS
    from leafscout.training.assessment import assess
    from leafscout.training.catalog_file import load_photos
    from leafscout.training.renames import renames

    loaded, params, workspace = leafscout.load(model), params_here(settings), Workspace.around()
    catalog = read_catalog(path, params)
    # A table of raters' severity needs no labels.
    is_rated = any(cell_of(row, "severity") for source in catalog.sources for row in source.entry.rows)
    problems = [problem for problem in catalog.problems if not (is_rated and problem.message == NO_LABELS)]
    refuse_errors([problem for problem in problems if problem not in catalog.about_marks], path)
    if problems:
        say(summarise(problems).replace("error: ", "scored by the labels alone, since "))
    trained = load_photos(workspace) if workspace and workspace.catalog.is_dir() else []
    names = renames(loaded.bundle, [*trained, *catalog.photos], Meanings(params.labels))
    result = assess(loaded, catalog, Request(method, crop), names)
    if as_json:
        print(json.dumps(asdict(result), indent=1))
    else:
        _print_assessment(result)
    raise Exit(int(any(problem.severity == "left out" for problem in catalog.problems)))


def suggest(
    paths: Annotated[list[Path] | None, Argument(help="Unlabelled photos; by default those in data/raw.")] = None,
    out: Annotated[Path, Option(help="An empty folder for the chosen photos and their guesses.")] = Path("to_label"),
    count: Annotated[int, Option(min=1, help="How many to choose.")] = 20,
    model: ModelRef = None,
    method: MethodName = None,
    crop: Crop = None,
) -> None:
    """Choose the photos that labelling would teach most, with model-labelled guesses to correct in LabelMe."""
    from leafscout.diagnosis.inputs import entries_at
    from leafscout.diagnosis.model import Request
    from leafscout.lifecycle import suggestions

    paths = paths or [Workspace.current().raw]
    entries = [entry for path in paths for entry in entries_at(path, alone=len(paths) == 1)]
    written = suggestions.suggest(leafscout.load(model), entries, Request(method, crop), count, out)
    print(f"{written} photos are in {out}, the most useful first. Open that folder in LabelMe and correct each guess,")
    print(f"or untick `model_labelled` where it is right. Then run `leafscout add {out}`.")
