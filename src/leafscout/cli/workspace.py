"""Commands for a workspace as a whole: `init`, `upgrade` and `export`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import leafscout
from leafscout.cli.options import ModelRef, Settings
from leafscout.console import say
from leafscout.errors import LeafscoutError
from leafscout.lifecycle.workspace import Workspace


def init(
    directory: Path,
    data: Annotated[Path | None, Option(help="Labelled photos; without it, a synthetic demo field.")] = None,
    preset: Annotated[str | None, Option(help="standard (the default with --data), quick or paper.")] = None,
    settings: Settings = None,
) -> None:
    """Make a workspace with a versioned copy of the photos. In an existing one, repair its link to the library."""
    from leafscout.lifecycle.scaffold import create_workspace, link_library
    from leafscout.params_file import params_text
    from leafscout.photos.problems import summarise

    workspace = Workspace(directory.resolve())
    if Workspace.around(directory) == workspace and not workspace.unfinished.exists():
        if data or preset or settings:
            raise LeafscoutError(f"{directory} is a workspace already: use `leafscout add`, or edit its params.yaml")
        link_library(workspace)
        print(f"{directory} is linked to this installation of leafscout.")
        return
    text = params_text(preset or ("standard" if data else "quick"), settings or ())
    count, problems = create_workspace(directory, data, text)
    if problems:
        say(summarise(problems))
    blocked = any(problem.severity == "error" for problem in problems)
    step = "put the errors right, with `leafscout add` or in params.yaml" if blocked else "run `dvc repro` there"
    print(f"{directory} holds {count} {'photos' if data else 'synthetic photos'}. Next, {step}.")


def upgrade() -> None:
    """Bring this workspace's stages, flows and params up to the installed version. What you have set is kept."""
    from leafscout.lifecycle.upgrade import upgrade_workspace

    changes = upgrade_workspace(Workspace.current())
    for name, change in changes.items():
        print(f"{name}: {change}")
    if changes:
        print(f"Upgraded to leafscout {leafscout.__version__}. If a schedule is being served, start it again.")
    else:
        print(f"This workspace is up to date with leafscout {leafscout.__version__}.")


def export(
    directory: Annotated[Path, Argument(help="A new folder for the kit.")],
    model: ModelRef = None,
) -> None:
    """Write a kit: the model with only the code that diagnoses, for someone who does not train."""
    from leafscout.lifecycle.export import export_kit

    loaded = leafscout.load(model)
    export_kit(loaded, directory)
    kit = shlex.quote(str(directory.resolve()))
    print(f"{directory} holds {loaded.name}. To use it, in a new virtual environment:")
    print(f"  pip install {kit}\n  leafscout diagnose PHOTOS --model {kit} --out results")
