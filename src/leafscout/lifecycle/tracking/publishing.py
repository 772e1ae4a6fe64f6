"""Logs a training run to MLflow and registers its model. The files are the truth, so doing it twice changes nothing."""

import os
import re
import time
import warnings
from collections.abc import Iterator
from importlib.metadata import version as installed
from typing import Any

from leafscout import __version__
from leafscout.diagnosis.bundle import bundle_digest
from leafscout.files import file_digest, text_digest
from leafscout.installation import PACKAGE
from leafscout.lifecycle import history
from leafscout.lifecycle.tracking.registry import NAME, Registry
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import read_params
from leafscout.training.results import CropResults, Results, read_results
from leafscout.training.tables import crop_metrics

SERVING = (
    *("mlflow", "openvino", "numpy", "pandas", "pillow", "pillow-heif", "opencv-python", "pydantic", "threadpoolctl"),
    *("charset-normalizer", "defusedxml", "ruamel.yaml", "rich"),
)


def _leaves(values: dict[str, Any], separator: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and key != "map":
            yield from _leaves(value, separator, f"{prefix}{key}{separator}")
        else:
            yield f"{prefix}{key}", value


def _log(registry: Registry, run: str, figures: dict[str, Any], params: dict[str, Any]) -> None:
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    numbers = ((key, value) for key, value in _leaves(figures, "/") if isinstance(value, int | float))
    metrics = [Metric(re.sub(r"[^\w/ -]", "_", key), value, now, 0) for key, value in numbers]
    registry.client.log_batch(run, metrics, [Param(key, str(value)) for key, value in _leaves(params, ".")])


def _log_children(registry: Registry, parent: str, results: Results, tags: dict[str, str]) -> None:
    """A run for each method and each fold, with the same metric names, so that MLflow can compare any of them."""

    def child(name: str, kind: str, scores: dict[str, Any], params: dict[str, Any]) -> None:
        own = tags | {"mlflow.parentRunId": parent, "kind": kind}
        run = registry.client.create_run(registry.experiment, tags=own, run_name=name.strip()[:200]).info.run_id
        _log(registry, run, scores, params)
        registry.client.set_terminated(run)

    for name, crop in results.crops.items():
        summaries = list(crop.methods.items())
        for method, summary in summaries:
            child(f"{name} {method}", "method", summary.scores, {"method": method, "scheme": crop.scheme, "crop": name})
        summaries += [(method, own) for method, own in crop.own_validations.items() if own.scheme != crop.scheme]
        for method, summary in summaries:
            for fold in summary.folds:
                params = {"method": method, "scheme": summary.scheme, "crop": name, "held_out": fold.name}
                child(f"{name} {method}: {fold.name}", "fold", fold.scores | {"threshold": fold.threshold}, params)


def _crop_figures(crop: CropResults) -> dict[str, Any]:
    """The default method's scores under their plain names, and then all the others."""
    default = crop.methods.get(crop.default)
    return (default.scores if default else {}) | crop_metrics(crop)


def _log_model(registry: Registry, workspace: Workspace, run: str) -> str:
    import mlflow
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    choices = [
        ParamSpec("method", "string", ""),
        ParamSpec("crop", "string", ""),
        ParamSpec("sensitivity", "double", 0.0),
    ]
    signature = mlflow.models.ModelSignature(Schema([ColSpec("binary", "photo")]), params=ParamSchema(choices))
    mlflow.set_tracking_uri(registry.uri)  # `log_model` takes no client
    with warnings.catch_warnings(action="ignore"), mlflow.start_run(run):
        return mlflow.pyfunc.log_model(
            name=NAME,
            python_model=str(PACKAGE / "lifecycle" / "tracking" / "served.py"),
            artifacts={"bundle": str(workspace.models)},
            code_paths=[str(PACKAGE)],
            signature=signature,
            pip_requirements=[f"{package}=={installed(package)}" for package in SERVING],
        ).model_uri


def _log_parent(registry: Registry, workspace: Workspace, tags: dict[str, str], fingerprint: str) -> str:
    results = read_results(workspace.results)
    name = os.environ.get("DVC_EXP_NAME", tags["bundle"]) + (" synthetic" if results.synthetic else "")
    shared = {"synthetic": str(results.synthetic).lower(), "data_hash": results.data_hash}
    own = {
        "kind": "study",
        "fingerprint": fingerprint,
        "mlflow.source.git.commit": history.head(workspace),
        "scheme": ", ".join(sorted({crop.scheme for crop in results.crops.values()})),
        "default": ", ".join(sorted({crop.default for crop in results.crops.values()})),
    }
    run = registry.client.create_run(registry.experiment, tags=tags | shared | own, run_name=name).info.run_id
    by_crop = {name: _crop_figures(crop) for name, crop in results.crops.items()}
    figures = next(iter(by_crop.values())) if len(by_crop) == 1 else by_crop
    _log(registry, run, figures, read_params(workspace.params).model_dump(mode="json"))
    _log_children(registry, run, results, shared)
    for path in (workspace.params, workspace.reports / "index.html", workspace.reports / "metrics.json"):
        registry.client.log_artifact(run, str(path))
    return run


def publish(workspace: Workspace) -> str:
    """Returns the model's version number. No alias moves here: only `retrain` and `promote` do that."""
    registry, bundle = Registry(workspace), bundle_digest(workspace.models)
    params = read_params(workspace.params).model_dump_json()
    fingerprint = text_digest(bundle, file_digest(workspace.results), params)
    tags = {"bundle": bundle, "leafscout": __version__}
    with registry.lock:
        logged = registry.runs(f"tags.fingerprint = '{fingerprint}'", 1)
        run = logged[0].info.run_id if logged else _log_parent(registry, workspace, tags, fingerprint)
        version = registry.version_of(bundle) or registry.register(_log_model(registry, workspace, run), run, tags)
        number = str(version.version)
        # DVC keeps an experiment's files itself, under the experiment's name.
        if experiment := os.environ.get("DVC_EXP_NAME"):
            registry.client.set_model_version_tag(NAME, number, "experiment", experiment)
        elif "commit" not in version.tags:
            commit = history.snapshot(workspace, f"{NAME}/v{number}-{bundle}")
            registry.client.set_model_version_tag(NAME, number, "commit", commit)
        if not logged:
            registry.client.set_tag(run, "version", number)
            registry.client.set_terminated(run)
    return number
