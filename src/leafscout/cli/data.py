"""Commands that take photos in and out: `check`, `add` and `remove`."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leafscout.cli.options import Json, Settings, params_here
from leafscout.console import say
from leafscout.errors import LeafscoutError
from leafscout.lifecycle.workspace import Workspace

Photos = Annotated[Path, Argument(help="A folder, a table or an annotation export.")]
# These only say how a batch is laid out, and data/raw keeps the result.
BATCH_KEYS = ("labels.folders", "labels.question", "labels.exclude")


def check(path: Photos, settings: Settings = None, as_json: Json = False) -> None:
    """Say what was read and what is wrong, before any training. Exits 0 when the photos can be trained on."""
    from leafscout.photos.catalog import Catalog, read_catalog
    from leafscout.photos.problems import Problem, summarise
    from leafscout.photos.record import Counts
    from leafscout.training.context import Plan
    from leafscout.training.plan import make_plan

    params = params_here(settings)
    try:
        catalog = read_catalog(path, params)
    except (LeafscoutError, OSError) as error:
        catalog = Catalog([], [Problem("error", "", str(error))])
    readable = not any(problem.severity == "error" for problem in catalog.problems)
    plan = make_plan(catalog.photos, params) if readable else Plan({}, [])
    problems, counts = catalog.problems + plan.problems, Counts.of(catalog.photos)
    if as_json:
        found = asdict(counts) | {"origins": catalog.origins, "methods": plan.skipped}
        print(json.dumps(found | {"problems": [asdict(problem) for problem in problems]}, indent=1))
    else:
        print(f"{counts.photos} photos ({counts.unlabelled} unlabelled), {counts.regions} regions of disease")
        for title, named in {"labels": counts.labels, "fields": counts.fields}.items():
            print(f"{title}: {', '.join(f'{name} {count}' for name, count in named.items()) or 'none'}")
        print(*filter(None, [catalog.origins, *plan.lines("can run"), summarise(problems) or "No problems."]), sep="\n")
    raise Exit(int(any(problem.severity == "error" for problem in problems)))


def add(
    path: Photos,
    field: Annotated[str, Option(help="The field that this batch is from.")] = "",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help=f"For this batch: {', '.join(BATCH_KEYS)}.")
    ] = None,
) -> None:
    """Merge another batch, or corrected labels, into data/raw."""
    from leafscout.lifecycle.intake import add_batch
    from leafscout.lifecycle.raw_table import track_raw
    from leafscout.params_file import read_params
    from leafscout.photos.catalog import read_catalog
    from leafscout.photos.problems import refuse_errors, summarise

    workspace = Workspace.current()
    if lasting := [setting for setting in settings or () if setting.partition("=")[0].strip() not in BATCH_KEYS]:
        raise LeafscoutError(f"--set {lasting[0]}: this holds for all the photos, so put it in params.yaml")
    params = read_params(workspace.params)
    catalog = read_catalog(path, params_here(settings) if settings else params)
    refuse_errors(catalog.problems, path)
    say(catalog.origins)
    added = add_batch(workspace, catalog, params, field.strip())
    if problems := catalog.problems + added.problems:
        say(summarise(problems))
    track_raw(workspace)  # also where nothing changed, as an earlier `add` may have been cut short
    print(f"{added.new} photos added, {added.corrected} corrected.")


def remove(
    photos: Annotated[list[str], Argument(help="Names in data/raw/photos.csv, or the photos' files or exact copies.")],
) -> None:
    """Take photos out of data/raw and its table. They are moved to data/taken, with their labels and masks."""
    from leafscout.lifecycle.raw_table import track_raw
    from leafscout.lifecycle.removal import remove_photos
    from leafscout.params_file import read_params

    workspace = Workspace.current()
    removed = remove_photos(workspace, photos, read_params(workspace.params))
    track_raw(workspace)
    print(f"{removed.count} photos removed. To put them back: leafscout add {shlex.quote(str(removed.kept_in))}")
