"""Makes a workspace: a git and DVC repository with this package's pipeline and a versioned copy of the photos."""

import os
import shutil
import tempfile
from pathlib import Path

from leafscout.console import say
from leafscout.errors import LeafscoutError
from leafscout.files import read_json, remove, write_json, write_text
from leafscout.installation import PACKAGE, template_file
from leafscout.lifecycle import history
from leafscout.lifecycle.demo import write_demo
from leafscout.lifecycle.intake import add_batch
from leafscout.lifecycle.raw_table import track_raw
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import parse_params
from leafscout.photos.catalog import read_catalog
from leafscout.photos.problems import Problem, refuse_errors, some
from leafscout.training.plan import make_plan

SCRIPT_FOLDERS = ("stages", "flows")
IGNORE_FILES = (".dvcignore", ".gitignore")
COPIED = ("dvc.yaml", *SCRIPT_FOLDERS, *IGNORE_FILES)
MADE = (*COPIED, "params.yaml", "src/leafscout", "data/raw", "data/raw.dvc", "data/inbox", "models", "reports", ".dvc")
OWN = {*MADE, "data/identity", ".git", ".leafscout"}
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def link_library(workspace: Workspace) -> bool:
    """The stages depend on `src/leafscout`, so that a new version reruns them. Returns whether the link changed."""
    workspace.inbox.mkdir(parents=True, exist_ok=True)
    link = workspace.root / "src" / "leafscout"
    is_checkout = link.exists() and not link.is_symlink()
    if is_checkout or link.resolve() == PACKAGE:
        return False
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(PACKAGE, target_is_directory=True)
    return True


def _lay_out(workspace: Workspace, params_text: str) -> None:
    for name in SCRIPT_FOLDERS:
        shutil.copytree(template_file(name), workspace.root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("dvc.yaml", *IGNORE_FILES):
        shutil.copyfile(template_file(name), workspace.root / name)
    write_text(workspace.params, params_text)
    link_library(workspace)
    workspace.identity()
    workspace.run("git", "init", "--quiet")
    workspace.run("dvc", "init", "--quiet")
    write_text(workspace.root / ".dvc" / "config", DVC_CONFIG)


def _undo(workspace: Workspace) -> None:
    """Take away what an unfinished `init` made. What was there before it stays, and so does a batch in the inbox."""
    for name in OWN.intersection(read_json(workspace.unfinished)["made"]):
        path = workspace.root / name
        if path != workspace.inbox or not any(path.glob("*")):
            remove(path)
    workspace.unfinished.unlink()


def _left_by_a_kill(workspace: Workspace, data: Path | None) -> list[str]:
    """What an `init` that was killed had made. Its copies of photos may go only if this one brings photos again."""
    import psutil

    if not workspace.unfinished.exists():
        return []
    record = read_json(workspace.unfinished)
    if psutil.pid_exists(record["process"]) and record["process"] != os.getpid():
        raise LeafscoutError(f"another `leafscout init` (process {record['process']}) is at work in {workspace.root}")
    is_the_copy = data and data.resolve().is_relative_to(workspace.raw)
    if is_the_copy or (record["had_data"] and not data):
        raise LeafscoutError(f"`init` was cut short in {workspace.root}: run it with the same --data as before")
    return record["made"]


def create_workspace(root: Path, data: Path | None, params_text: str) -> tuple[int, list[Problem]]:
    """How many photos it holds, and what is wrong with them. Nothing is written until the photos have been read."""
    workspace, params = Workspace(root.resolve()), parse_params(params_text)
    leftovers, had_data = _left_by_a_kill(workspace, data), data is not None
    if taken := [name for name in MADE if (root / name).exists() and name not in leftovers]:
        raise LeafscoutError(f"{root} already holds {some(taken)}: choose another folder")
    with tempfile.TemporaryDirectory() as demo:
        if data is None:
            data = Path(demo)
            write_demo(data)
        catalog = read_catalog(data, params)
        refuse_errors(catalog.problems, data)
        if had_data:
            say(catalog.origins)
        plan = make_plan(catalog.photos, params)
        if leftovers:
            _undo(workspace)
        made = sorted(name for name in OWN if not (root / name).exists())
        write_json(workspace.unfinished, {"process": os.getpid(), "had_data": had_data, "made": made})
        try:
            _lay_out(workspace, params_text)
            added = add_batch(workspace, catalog, params)
            track_raw(workspace)
            history.commit(workspace, history.STARTED)
        except BaseException:
            _undo(workspace)
            raise
        workspace.unfinished.unlink()
    return added.new, catalog.problems + added.problems + plan.problems
