"""Where things are in a workspace, and running git and DVC there."""

import os
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import drafts_in, remove, write_text
from leafscout.training.layout import Layout

ALIASES = ("champion", "challenger")


@dataclass(frozen=True)
class Workspace(Layout):
    @classmethod
    def around(cls, start: Path | None = None) -> "Workspace | None":
        start = (start or Path.cwd()).resolve()
        for root in (start, *start.parents):
            if (root / "stages").is_dir() and (root / "dvc.yaml").exists():
                return cls(root)
        return None

    @classmethod
    def current(cls, start: Path | None = None) -> "Workspace":
        workspace = cls.around(start)
        if not workspace:
            raise LeafscoutError("this is not a leafscout workspace: change to one, or make one with `leafscout init`")
        if workspace.unfinished.exists():
            raise LeafscoutError(f"`leafscout init` was cut short in {workspace.root}: run it again")
        return workspace

    @property
    def home(self) -> Path:
        """The root, or the workspace that `dvc exp run --temp` copied it from, which keeps the cache and the runs."""
        origin = Path(os.environ.get("DVC_ROOT", self.root))
        return origin if self.root.is_relative_to(origin / ".dvc") else self.root

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def dvc_yaml(self) -> Path:
        return self.root / "dvc.yaml"

    @property
    def inbox(self) -> Path:
        return self.output("inbox")

    @property
    def state(self) -> Path:
        """Outside DVC's outputs, which DVC deletes before it runs a stage."""
        return self.home / ".leafscout"

    @property
    def jobs(self) -> Path:
        return Path(os.environ.get("LEAFSCOUT_JOBS") or self.state / "jobs").resolve()

    @property
    def unfinished(self) -> Path:
        """While `init` is at work, this lists what it makes."""
        return self.root / ".leafscout-init.json"

    @property
    def retrain_lock(self) -> Path:
        return self.state / "retrain.lock"

    @property
    def decisions(self) -> Path:
        return self.output("decisions.jsonl")

    @property
    def champions(self) -> Path:
        """The champion and the best champion so far, under their digests, for DVC to version."""
        return self.output("champions")

    @property
    def copies(self) -> Path:
        """Of every model that was decided on or asked for."""
        return self.state / "versions"

    @property
    def old_aliases(self) -> Path:
        """Where the first release kept its champion's number."""
        return self.state / "aliases.json"

    @property
    def database(self) -> Path:
        return self.home / "mlflow.db"

    def identity(self) -> str:
        """Made once, and shared by clones. It tells workspaces apart on one MLflow server."""
        path = self.home / "data" / "identity"
        if not path.exists():
            write_text(path, f"{uuid.uuid4().hex[:8]}\n")
        return path.read_text("ascii").strip()

    def new_taken_folder(self) -> Path:
        """For files that leave the inbox or data/raw, since none of the user's is deleted."""
        return self.output("taken") / f"{datetime.now():%Y-%m-%d_%H%M%S_%f}"

    def remove_stale_drafts(self) -> None:
        """Those that a killed process left."""
        import psutil

        for folder in (self.root, self.raw.parent, self.raw, self.reports, self.state, self.copies, self.champions):
            for draft, process in drafts_in(folder).items():
                if not psutil.pid_exists(process):
                    remove(draft)

    def start(
        self, *command: str, stdout: int | None, stderr: int | None, variables: dict[str, str] | None = None
    ) -> subprocess.Popen[str]:
        """Start git or DVC here, with this Python first on the path, since the stages call `python`."""
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
        program = shutil.which(command[0], path=path)
        if not program:
            raise LeafscoutError(f"`{command[0]}` is not installed")
        environment = os.environ | {"PATH": path} | (variables or {})
        return subprocess.Popen(
            [program, *command[1:]], cwd=self.root, env=environment, stdout=stdout, stderr=stderr, errors="replace"
        )

    def run(self, *command: str, show: bool = False, variables: dict[str, str] | None = None) -> str:
        """What it printed, unless that is to be shown."""
        capture = None if show else subprocess.PIPE
        with self.start(*command, stdout=capture, stderr=capture, variables=variables) as process:
            output, errors = process.communicate()
        if process.returncode:
            raise LeafscoutError(f"`{' '.join(command)}` failed. {errors or ''}".strip())
        return (output or "").strip()
