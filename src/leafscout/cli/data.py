"""Commands that take photos in: `init`, `check` and `add`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leafscout.cli.options import Json, Settings, params_here
from leafscout.console import say
from leafscout.errors import LeafscoutError
from leafscout.workspace import Workspace

Photos = Annotated[Path, Argument(help="A folder, a table or an annotation export.")]


def init(
    directory: Path,
    data: Annotated[Path | None, Option(help="Labelled photos; without it, a synthetic demo field.")] = None,
    preset: Annotated[str | None, Option(help="standard (the default with --data), quick or paper.")] = None,
    settings: Settings = None,
) -> None:
    """Make a workspace with a versioned copy of the photos. In an existing one, repair its link to the library."""
    from leafscout.params import params_text
    from leafscout.photos.problems import summarise
    from leafscout.scaffold import create_workspace, link_library

    if Workspace.around(directory) == Workspace(directory.resolve()):
        if data or preset or settings:
            raise LeafscoutError(f"{directory} is a workspace already: use `leafscout add`, or edit its params.yaml")
        link_library(Workspace(directory.resolve()))
        print(f"{directory} is linked to this installation of leafscout.")
        return
    text = params_text(preset or ("standard" if data else "quick"), settings or ())
    count, problems = create_workspace(directory, data, text)
    if problems:
        say(summarise(problems))
    blocked = any(problem.severity == "error" for problem in problems)
    step = "put the errors right, with `leafscout add` or in params.yaml" if blocked else "run `dvc repro` there"
    print(f"{directory} holds {count} {'photos' if data else 'synthetic photos'}. Next, {step}.")


def check(path: Photos, settings: Settings = None, as_json: Json = False) -> None:
    """Say what was read and what is wrong, before any training. Exits 0 when the photos can be trained on."""
    from leafscout.methods.plan import make_plan, plan_lines
    from leafscout.photos.catalog import Catalog, counts, read_catalog
    from leafscout.photos.problems import Problem

    params = params_here(settings)
    try:
        catalog = read_catalog(path, params)
    except (LeafscoutError, OSError) as error:
        catalog = Catalog([], [Problem("error", "", str(error))])
    readable = not any(problem.severity == "error" for problem in catalog.problems)
    plan, found = make_plan(catalog.photos, params) if readable else ({}, [])
    problems, seen = catalog.problems + found, counts(catalog.photos)
    if as_json:
        print(json.dumps(seen | {"methods": plan, "problems": [asdict(problem) for problem in problems]}, indent=1))
    else:
        print(f"{seen['photos']} photos ({seen['unlabelled']} unlabelled), {seen['regions']} regions of disease")
        for key in ("labels", "fields"):
            print(f"{key}: {', '.join(f'{name} {count}' for name, count in seen[key].items()) or 'none'}")
        print(*plan_lines(plan, "can run"), "\n".join(map(str, problems)) or "No problems.", sep="\n")
    raise Exit(int(any(problem.severity == "error" for problem in problems)))


def add(path: Photos, field: Annotated[str, Option(help="The field that this batch is from.")] = "") -> None:
    """Merge another batch, or corrected labels, into data/raw."""
    from leafscout.intake import add_batch
    from leafscout.params import read_params
    from leafscout.photos.catalog import read_catalog
    from leafscout.photos.problems import refuse_errors, summarise

    workspace = Workspace.current()
    catalog = read_catalog(path, params := read_params(workspace.params))
    refuse_errors(catalog.problems, path)
    added = add_batch(workspace, catalog, params, field.strip())
    if problems := catalog.problems + added.problems:
        say(summarise(problems))
    if added.new or added.corrected:
        workspace.run("dvc", "add", "--quiet", "data/raw")
    print(f"{added.new} photos added, {added.corrected} corrected.")
