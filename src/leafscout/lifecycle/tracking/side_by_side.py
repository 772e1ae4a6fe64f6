"""Runs or versions as columns of one table."""

from collections.abc import Sequence
from typing import Any

from leafscout.errors import LeafscoutError
from leafscout.lifecycle.store import digest_of, is_reference
from leafscout.lifecycle.tracking.registry import Registry
from leafscout.lifecycle.workspace import Workspace
from leafscout.reporting.score_text import with_interval

FIGURES = ("macro_f1", "healthy_f1", "disease_f1", "accuracy", "sensitivity", "specificity")
AMOUNTS = ("severity_ccc", "iou", "count_f1", "count_ccc")
SHORTEST_ID = 6


def _run(registry: Registry, ref: str) -> Any:
    runs = registry.runs()
    if is_reference(ref):
        digest = digest_of(registry.workspace, ref)
        if found := [run for run in runs if run.data.tags["bundle"] == digest]:
            return found[-1]
    for run in runs:
        is_its_id = len(ref) >= SHORTEST_ID and run.info.run_id.startswith(ref)
        if is_its_id or run.info.run_name.removesuffix(" synthetic") == ref:
            return run
    if is_reference(ref):
        raise LeafscoutError(f"this MLflow store has no scores of `{ref}`; `leafscout evaluate` gives some")
    raise LeafscoutError(f"`{ref}` is no version, alias, experiment name or run id")


def side_by_side(workspace: Workspace, refs: Sequence[str]) -> tuple[list[dict[str, str]], list[str]]:
    """The table's rows, and any reasons not to trust the comparison."""
    registry = Registry(workspace)
    if refs:
        runs = {ref: _run(registry, ref).data for ref in refs}
    else:
        runs = {f"run {run.info.run_id[:8]}": run.data for run in registry.runs(count=2)[::-1]}
    if not runs:
        raise LeafscoutError("there are no runs yet: train with `dvc repro`")
    tags = {
        "version": "version",
        "bundle": "model",
        "default": "default method",
        "scheme": "validation",
        "data_hash": "data",
    }
    rows = [{"": title} | {ref: run.tags.get(key, "") for ref, run in runs.items()} for key, title in tags.items()]
    names = {name for run in runs.values() for name in run.metrics if f"{name}_low" in run.metrics}
    shown = [name for name in FIGURES + AMOUNTS if name in names]
    shown += sorted(name for name in names if name.endswith("/macro_f1"))
    shown += sorted(name for name in names if name.endswith(AMOUNTS) and name.count("/") == 2)  # of several crops
    rows += [{"": name} | {ref: with_interval(run.metrics, name) for ref, run in runs.items()} for name in shown]
    for key in sorted({key for run in runs.values() for key in run.params}):
        if len(set((values := {ref: run.params.get(key, "") for ref, run in runs.items()}).values())) > 1:
            rows.append({"": key} | values)
    warnings = []
    if len({run.tags["data_hash"] for run in runs.values()}) > 1:
        warnings.append(
            "the data differs, so these scores are from different photos. "
            "For a fair comparison, run `leafscout evaluate PATH --model VERSION` for each on the same photos."
        )
    if any(run.tags["synthetic"] == "true" for run in runs.values()):
        warnings.append("these scores are from synthetic photos.")
    return rows, warnings
