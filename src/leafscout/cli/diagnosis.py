"""Commands that use a model: `diagnose`, `evaluate` and `suggest`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import leafscout
from leafscout.cli.options import Crop, Json, MethodName, ModelRef, Settings, params_here
from leafscout.console import say
from leafscout.workspace import Workspace


def diagnose(
    paths: Annotated[list[Path], Argument(help="Photos, folders or tables.")],
    out: Annotated[Path, Option(help="The folder for the results.")],
    method: MethodName = None,
    model: ModelRef = None,
    crop: Crop = None,
    sensitivity: Annotated[float | None, Option(help="The share of diseased photos to find, such as 0.98.")] = None,
    cell: Annotated[float, Option(min=0.5, max=10_000, help="The side of a treatment zone, in metres.")] = 10,
    report: Annotated[bool, Option(help="Draw the pictures and the page.")] = True,
) -> None:
    """Diagnose photos. Exits 1 if any could not be read; each of those has a row with its error."""
    from leafscout.diagnosis.decision import threshold_for
    from leafscout.diagnosis.inputs import photos_named
    from leafscout.diagnosis.model import Request
    from leafscout.reporting.survey import write_survey

    loaded, request, entries = leafscout.load(model), Request(method, crop, sensitivity), photos_named(paths)
    say(f"Model: {loaded.name}{', trained on synthetic photos' if loaded.bundle.synthetic else ''}")
    for name in sorted({entry.crop for entry in entries}) if sensitivity is not None else ():
        rule = loaded.method(request, name).rule
        threshold, alarms = threshold_for(rule, sensitivity or 0)
        say(
            f"Finding {sensitivity:.0%} of {len(rule.diseased_scores)} diseased out-of-fold photos takes a threshold "
            f"of {threshold:.3g}, not {rule.threshold:.3g}: false alarms on {alarms:.0%} of the healthy ones."
        )
    rows = write_survey(loaded, entries, request, out, cell, report)
    failed = [row for row in rows if row["error"]]
    for row in failed[:20]:
        say(f"{row['photo']}: {row['error']}")
    found = Counter(row["diagnosis"] or "not diagnosed" for row in rows)
    print(f"{len(rows)} photos: {', '.join(f'{count} {name}' for name, count in found.most_common())}")
    doubtful = sum(row["needs_review"] for row in rows)
    print(f"{doubtful} need review. See {out / ('index.html' if report else 'diagnoses.csv')}")
    raise Exit(int(bool(failed)))


def evaluate(
    path: Annotated[Path, Argument(help="Labelled photos: a folder, a table or an annotation export.")],
    model: ModelRef = None,
    method: MethodName = None,
    crop: Crop = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled photos, by field and camera. Exits 1 if any photo had to be left out."""
    from leafscout.diagnosis.model import Request
    from leafscout.evaluation.assessment import assess
    from leafscout.photos.catalog import read_catalog
    from leafscout.photos.problems import some, summarise
    from leafscout.reporting.wording import print_table, score_cells

    loaded, catalog = leafscout.load(model), read_catalog(path, params_here(settings))
    if catalog.problems:
        say(summarise(catalog.problems).replace("error: ", "scored by the labels alone, since "))
    result = assess(loaded, catalog, Request(method, crop))
    if as_json:
        print(json.dumps(result, indent=1))
    else:
        print(
            f"Model: {result['model']}; method: {result['method']}{'; synthetic photos' if result['synthetic'] else ''}"
        )
        if seen := result["trained_on"]:
            effect = "so they are left out" if result["held_out"] else "so this is no held-out score"
            print(f"The model was trained on {len(seen)} of these photos, or on copies, {effect}: {some(seen, 100)}")
        if result["unknown_labels"]:
            print(f"The model has never seen the labels {some(result['unknown_labels'], 20)}, so it cannot name them.")
        groups = {f"{key} {name}": s for key in ("field", "camera", "crop") for name, s in result[f"by_{key}"].items()}
        print_table([{"": name} | score_cells(s) for name, s in ({"all": result["scores"]} | groups).items()])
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
    from leafscout import suggestions
    from leafscout.diagnosis.inputs import photos_named
    from leafscout.diagnosis.model import Request

    entries = photos_named(paths or [Workspace.current().raw])
    rows = suggestions.suggest(leafscout.load(model), entries, Request(method, crop), count, out)
    print(
        f"{len(rows)} photos are in {out}, the most useful first. Open that folder in LabelMe and correct each guess,"
    )
    print(f"or untick `model_labelled` where it is right. Then run `leafscout add {out}`.")
