"""`leafscout.train`: `dvc repro` for a Python program, so that DVC and MLflow record the result as they always do."""

import signal
import subprocess
from pathlib import Path

from leafscout.console import say
from leafscout.diagnosis.model import Model
from leafscout.errors import LeafscoutError
from leafscout.lifecycle.dvc_file import require_current_format
from leafscout.lifecycle.workspace import Workspace

LAST_LINES = 10  # in an error, where no stage gave a message of its own


def train_workspace(root: Path) -> Model:
    """DVC's output is passed on line by line, as a notebook would not show it otherwise."""
    workspace = Workspace.around(root)
    if not workspace or not root.is_dir():
        raise LeafscoutError(f"{root} is not a leafscout workspace: make one with `leafscout init`")
    require_current_format(workspace)
    lines = []
    with workspace.start("dvc", "repro", stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            for line in process.stdout or ():
                lines.append(line.rstrip())
                say(lines[-1])
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            raise
    if process.returncode:
        start = next((number for number, line in enumerate(lines) if line.startswith("Error: ")), -LAST_LINES)
        raise LeafscoutError("\n".join(lines[start:]).removeprefix("Error: "))
    return Model(workspace.models, "models/")
