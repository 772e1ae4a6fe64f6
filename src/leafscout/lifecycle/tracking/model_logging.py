"""A bundle as an MLflow model, with the code that serves it."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

import mlflow
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from leafscout import __version__
from leafscout.diagnosis.bundle import bundle_digest
from leafscout.installation import PACKAGE
from leafscout.lifecycle.tracking.registry import NAME, Registry

SERVING = (
    *("mlflow", "openvino", "numpy", "pandas", "pillow", "pillow-heif", "opencv-python", "pydantic", "threadpoolctl"),
    *("beautifulsoup4", "defusedxml", "ruamel.yaml", "rich"),
)


@contextmanager
def _tracking_at(uri: str) -> Iterator[None]:
    """Logging a model takes MLflow's global address. MLflow exports that, and it would pass for the user's choice."""
    chosen = os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(uri)
    try:
        yield
    finally:
        mlflow.set_tracking_uri(chosen)


def _log_model(registry: Registry, folder: Path, run: str) -> str:
    choices = [
        ParamSpec("method", "string", ""),
        ParamSpec("crop", "string", ""),
        ParamSpec("sensitivity", "double", 0.0),
    ]
    signature = mlflow.models.ModelSignature(Schema([ColSpec("binary", "photo")]), params=ParamSchema(choices))
    with warnings.catch_warnings(action="ignore"), mlflow.start_run(run):
        return mlflow.pyfunc.log_model(
            name=NAME,
            python_model=str(PACKAGE / "lifecycle" / "tracking" / "served.py"),
            artifacts={"bundle": str(folder)},
            code_paths=[str(PACKAGE)],
            signature=signature,
            pip_requirements=[f"{package}=={installed(package)}" for package in SERVING],
        ).model_uri


def bundle_tags(folder: Path) -> dict[str, str]:
    return {"bundle": bundle_digest(folder), "leafscout": __version__}


def register_bundle(registry: Registry, folder: Path, run: str) -> Any:
    """Returns the new version."""
    with _tracking_at(registry.uri):
        return registry.register(_log_model(registry, folder, run), run, bundle_tags(folder))
