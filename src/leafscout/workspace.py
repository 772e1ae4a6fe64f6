"""Where things are in a workspace, and which model a reference means."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import read_json

ALIASES = ("champion", "challenger")


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def around(cls, start: Path | None = None) -> "Workspace | None":
        start = (start or Path.cwd()).resolve()
        roots = (
            root for root in (start, *start.parents) if (root / "stages").is_dir() and (root / "dvc.yaml").exists()
        )
        return next(map(cls, roots), None)

    @classmethod
    def current(cls, start: Path | None = None) -> "Workspace":
        if workspace := cls.around(start):
            return workspace
        raise LeafscoutError("this is not a leafscout workspace: change to one, or make one with `leafscout init`")

    @property
    def home(self) -> Path:
        """The root, or the workspace that `dvc exp run --temp` copied it from, which keeps the cache and the runs."""
        origin = Path(os.environ.get("DVC_ROOT", self.root))
        return origin if self.root.is_relative_to(origin / ".dvc") else self.root

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def raw(self) -> Path:
        return self.root / "data" / "raw"

    @property
    def inbox(self) -> Path:
        return self.root / "data" / "inbox"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def state(self) -> Path:
        """Outside DVC's outputs, which DVC deletes before it runs a stage."""
        return self.home / ".leafscout"

    @property
    def jobs(self) -> Path:
        return Path(os.environ.get("LEAFSCOUT_JOBS") or self.state / "jobs")

    @property
    def aliases(self) -> Path:
        return self.state / "aliases.json"

    def output(self, stage: str) -> Path:
        return self.root / "data" / stage

    def version(self, number: str) -> Path:
        return self.state / "versions" / number

    def alias(self, name: str) -> str | None:
        return read_json(self.aliases).get(name) if self.aliases.exists() else None

    def run(self, *command: str, show: bool = False, variables: dict[str, str] | None = None) -> str:
        """Run git or DVC here, with this Python first on the path, since the stages call `python`."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        program = shutil.which(command[0], path=path)
        if not program:
            raise LeafscoutError(f"`{command[0]}` is not installed")
        environment = os.environ | {"PATH": path} | (variables or {})
        done = subprocess.run(
            [program, *command[1:]], cwd=self.root, env=environment, capture_output=not show, text=True
        )
        if done.returncode:
            raise LeafscoutError(f"`{' '.join(command)}` failed. {done.stderr or ''}".strip())
        return (done.stdout or "").strip()


def locate_model(ref: str | None) -> tuple[Path, str]:
    """A bundle's folder, and what to call it."""
    name = (ref or "").removeprefix("models:/leafscout").lstrip("@/") if (ref or "").startswith("models:") else ref
    if name and name not in ALIASES and not name.isdecimal():
        folder = Path(name)
        if (folder / "bundle.json").is_file():
            return folder.resolve(), name
        if not (folder / "dvc.yaml").is_file():
            raise LeafscoutError(f"{ref} is no model: give a bundle's folder, champion, challenger or a version number")
        workspace, name = Workspace(folder.resolve()), None
    elif not (workspace := Workspace.around()):  # type: ignore[assignment]
        raise LeafscoutError("this is not a leafscout workspace: change to one, or give a model's folder with --model")
    if not name and not workspace.alias("champion"):
        if not (workspace.models / "bundle.json").is_file():
            raise LeafscoutError("there is no model yet: train one with `dvc repro`")
        return workspace.models, "models/"
    name = name or "champion"
    if not (number := workspace.alias(name) if name in ALIASES else name):
        raise LeafscoutError(f"there is no {name} yet: `python flows/retrain.py` or `leafscout promote` sets one")
    if not workspace.version(number).is_dir():
        from leafscout.tracking.registry import fetch_version

        fetch_version(workspace, number)
    return workspace.version(number), f"version {number}" if name == number else f"{name} (version {number})"
