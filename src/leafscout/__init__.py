"""Plant disease models from a few field photos."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leafscout.diagnosis.model import Model

__all__ = ["load"]

# Set before any of these libraries is imported; child processes inherit them.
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
    """Open a model: a bundle's folder, a workspace, `champion`, `challenger` or a version number.

    Without `ref`, the current workspace's champion, or its `models/` until there is one.
    """
    from leafscout.diagnosis.model import Model
    from leafscout.workspace import locate_model

    return Model(*locate_model(None if ref is None else str(ref)))
