"""The workspace, and Prefect's settings, which it reads when it is imported. Every flow imports this first."""

import os
from pathlib import Path

from leafscout.pipeline import Pipeline

PIPELINE = Pipeline(Path(__file__).resolve().parents[1])

if not os.environ.get("PREFECT_API_URL"):
    PIPELINE.state.mkdir(exist_ok=True)
    os.environ.setdefault("PREFECT_HOME", str(PIPELINE.state / "prefect"))
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
    # For a program that calls a flow itself, and so gets Prefect's temporary server and not that of server.py.
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "300")
    os.environ.setdefault("PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS", "http://127.0.0.1")
