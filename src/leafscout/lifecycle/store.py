"""Which model a reference means."""

from pathlib import Path

from leafscout.diagnosis.bundle import bundle_in
from leafscout.errors import LeafscoutError
from leafscout.lifecycle.workspace import ALIASES, Workspace

REGISTERED = "models:/leafscout"


def _version(workspace: Workspace, name: str) -> tuple[Path, str]:
    number = workspace.alias(name) if name in ALIASES else name
    if not number:
        raise LeafscoutError(f"there is no {name} yet: `python flows/retrain.py` or `leafscout promote` sets one")
    if not workspace.version(number).is_dir():
        from leafscout.lifecycle.tracking.registry import Registry  # here, so that `diagnose` starts without MLflow

        Registry(workspace).fetch(number)
    return workspace.version(number), f"version {number}" if name == number else f"{name} (version {number})"


def _in_use(workspace: Workspace) -> tuple[Path, str]:
    if workspace.alias("champion"):
        return _version(workspace, "champion")
    if not bundle_in(workspace.models):
        raise LeafscoutError("there is no model yet: train one with `dvc repro`")
    return workspace.models, "models/"


def locate_model(ref: str | None) -> tuple[Path, str]:
    """A bundle's folder, and what to call it."""
    name = ref or ""
    if name.startswith(REGISTERED):
        name = name.removeprefix(REGISTERED).lstrip("@/")
    if name and name not in ALIASES and not name.isdecimal():
        if (Path(name) / "dvc.yaml").is_file():
            return _in_use(Workspace(Path(name).resolve()))
        if folder := bundle_in(Path(name)):
            return folder, name
        raise LeafscoutError(f"{ref} is no model: give a bundle's folder, champion, challenger or a version number")
    workspace = Workspace.around()
    if not workspace:
        raise LeafscoutError("this is not a leafscout workspace: change to one, or give a model's folder with --model")
    return _version(workspace, name) if name else _in_use(workspace)
