"""Logs a training run to MLflow and registers its model. The files are the truth, so doing it twice changes nothing."""

import os
import re
import time
from typing import Any

from leafscout.console import say
from leafscout.files import file_digest, text_digest
from leafscout.lifecycle import history
from leafscout.lifecycle.tracking.mirror import mirror
from leafscout.lifecycle.tracking.model_logging import bundle_tags, register_bundle
from leafscout.lifecycle.tracking.registry import NAME, Registry
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import flattened, read_params
from leafscout.training.results import CropResults, Results, read_results
from leafscout.training.tables import crop_metrics


def _log(registry: Registry, run: str, figures: dict[str, Any], params: dict[str, Any]) -> None:
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    numbers = ((key, value) for key, value in flattened(figures, "/") if isinstance(value, int | float))
    metrics = [Metric(re.sub(r"[^\w/ -]", "_", key), value, now, 0) for key, value in numbers]
    registry.client.log_batch(run, metrics, [Param(key, str(value)) for key, value in flattened(params)])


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
                scores = fold.scores | {"threshold": fold.threshold}
                if crop.amounts and (method, summary.scheme) == (crop.default, crop.scheme):
                    scores |= crop.amounts.by_fold.get(fold.name, {})
                child(f"{name} {method}: {fold.name}", "fold", scores, params)


def _crop_figures(crop: CropResults) -> dict[str, Any]:
    """The default method's scores and those of the amounts under their plain names, and then all the others."""
    default = crop.methods.get(crop.default)
    amounts = crop.amounts.held_out.scores if crop.amounts else {}
    return (default.scores if default else {}) | amounts | crop_metrics(crop)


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
    """Returns the model's version number. The champion stays as it is: only `retrain` and `promote` change it."""
    registry, tags = Registry(workspace), bundle_tags(workspace.models)
    if "champion" not in registry.aliases():
        mirror(Workspace(workspace.home))  # a new store learns of the champion first
    bundle, params = tags["bundle"], read_params(workspace.params).model_dump_json()
    fingerprint = text_digest(bundle, file_digest(workspace.results), params)
    with registry.lock:
        registry.claim()
        logged = registry.runs(f"tags.fingerprint = '{fingerprint}'", 1)
        run = logged[0].info.run_id if logged else _log_parent(registry, workspace, tags, fingerprint)
        version = registry.versions().get(bundle) or register_bundle(registry, workspace.models, run)
        number = str(version.version)
        # DVC keeps an experiment's files itself, under the experiment's name.
        if experiment := os.environ.get("DVC_EXP_NAME"):
            registry.client.set_model_version_tag(registry.name, number, "experiment", experiment)
        elif "commit" not in version.tags:
            commit = history.snapshot(workspace, f"{NAME}/v{number}-{bundle}")
            registry.client.set_model_version_tag(registry.name, number, "commit", commit)
        if not logged:
            registry.client.set_tag(run, "version", number)
            registry.client.set_terminated(run)
    if registry.name != NAME:
        say(f"Another workspace has the name {NAME} in this MLflow store, so this one's is {registry.name}.")
    return number
