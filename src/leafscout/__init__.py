"""Plant disease models from a few field photos."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from leafscout.errors import LeafscoutError
from leafscout.installation import IS_KIT

if TYPE_CHECKING:
    from leafscout.diagnosis.model import Model

__all__ = ["LeafscoutError", "load", "train"]
__version__ = "0.2.0"

# Telemetry is turned off before any of these libraries is imported; subprocesses inherit that.
os.environ.update(
    DO_NOT_TRACK="1",
    DVC_NO_ANALYTICS="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
)
# OpenVINO reports its own import, and has no switch for that. Without this module it uses a silent stub.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]


def load(ref: str | os.PathLike[str] | None = None) -> "Model":
    """Open a model: a bundle's folder, a kit, a workspace, `champion`, `challenger`, a version number or a digest.

    Without `ref`, the current workspace's champion, or its `models/` until there is one.
    """
    from leafscout.diagnosis.bundle import bundle_in
    from leafscout.diagnosis.model import Model

    name = None if ref is None else str(ref)
    if not IS_KIT:
        from leafscout.lifecycle.store import locate_model

        return Model(*locate_model(name))
    if name and (folder := bundle_in(Path(name))):
        return Model(folder, name)
    raise LeafscoutError("name the model with --model: give the folder that this kit was installed from")


def train(workspace: str | os.PathLike[str] = ".") -> "Model":
    """Do what `dvc repro` does in a workspace, and return the model that it leaves in `models/`.

    That model is registered in MLflow, but not promoted.
    """
    if IS_KIT:
        raise LeafscoutError("a kit only diagnoses; to train, install the whole of leafscout")
    from leafscout.lifecycle.training import train_workspace

    return train_workspace(Path(workspace))
