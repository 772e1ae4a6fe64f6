"""Makes a workspace: a git and DVC repository with this package's pipeline and a versioned copy of the photos."""

import shutil
import tempfile
from pathlib import Path

from leafscout import history
from leafscout.demo import write_demo
from leafscout.errors import LeafscoutError
from leafscout.files import remove, write_text
from leafscout.intake import add_batch
from leafscout.methods.plan import make_plan
from leafscout.params import PACKAGE, PIPELINE, parse_params
from leafscout.photos.catalog import read_catalog
from leafscout.photos.problems import Problem, refuse_errors, some
from leafscout.workspace import Workspace

COPIED = ("dvc.yaml", "stages", "flows", ".dvcignore", ".gitignore")
MADE = (*COPIED, "params.yaml", "src/leafscout", "data/raw", "data/raw.dvc", "data/inbox", "models", "reports", ".dvc")
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def link_library(workspace: Workspace) -> None:
    """The stages depend on `src/leafscout`, so that an upgrade of the package reruns them."""
    link = workspace.root / "src" / "leafscout"
    if link.is_symlink() or not link.exists():
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(PACKAGE, target_is_directory=True)
    workspace.inbox.mkdir(parents=True, exist_ok=True)


def _lay_out(workspace: Workspace, params_text: str) -> None:
    for name in COPIED:
        if (PIPELINE / name).is_dir():
            shutil.copytree(PIPELINE / name, workspace.root / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(
                PIPELINE / (name.lstrip(".") if PIPELINE.is_relative_to(PACKAGE) else name), workspace.root / name
            )
    write_text(workspace.params, params_text)
    link_library(workspace)
    workspace.run("git", "init", "--quiet")
    workspace.run("dvc", "init", "--quiet")
    write_text(workspace.root / ".dvc" / "config", DVC_CONFIG)


def create_workspace(root: Path, data: Path | None, params_text: str) -> tuple[int, list[Problem]]:
    """How many photos it holds, and what is wrong with them. Nothing is written until the photos have been read."""
    if taken := [name for name in MADE if (root / name).exists()]:
        raise LeafscoutError(f"{root} already holds {some(taken)}: choose another folder")
    workspace, params = Workspace(root.resolve()), parse_params(params_text)
    with tempfile.TemporaryDirectory() as demo:
        if data is None:
            write_demo(data := Path(demo))
        catalog = read_catalog(data, params)
        refuse_errors(catalog.problems, data)
        own = [path for name in (*MADE, ".git", ".leafscout") if not (path := workspace.root / name).exists()]
        root.mkdir(parents=True, exist_ok=True)
        try:
            _lay_out(workspace, params_text)
            added = add_batch(workspace, catalog, params)
            workspace.run("dvc", "add", "--quiet", "data/raw")
            history.commit(workspace, "Start a leafscout workspace")
        except BaseException:
            for path in own:
                remove(path)
            raise
    return added.new, catalog.problems + added.problems + make_plan(catalog.photos, params)[1]
