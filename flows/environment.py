"""Prefect's settings, which it reads when it is imported. Every flow imports this first."""

import os
from pathlib import Path

from leafscout.workspace import Workspace

WORKSPACE = Workspace(Path(__file__).resolve().parents[1])

if not os.environ.get("PREFECT_API_URL"):
    WORKSPACE.state.mkdir(exist_ok=True)
    os.environ.setdefault("PREFECT_HOME", str(WORKSPACE.state / "prefect"))
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "300")
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
