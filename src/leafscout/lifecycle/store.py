"""Which model a reference means."""

from pathlib import Path

from leafscout.diagnosis.bundle import bundle_digest, bundle_in
from leafscout.errors import LeafscoutError
from leafscout.lifecycle.copies import DIGEST, VERSION, find_copy, version_numbers
from leafscout.lifecycle.decisions import standing_of
from leafscout.lifecycle.workspace import ALIASES, Workspace

REGISTERED = "models:/leafscout"


def is_reference(name: str) -> bool:
    return name in ALIASES or bool(DIGEST.fullmatch(name) or VERSION.fullmatch(name))


def digest_of(workspace: Workspace, name: str) -> str:
    """Of an alias, a version number or a digest."""
    if not is_reference(name):
        raise LeafscoutError(f"`{name}` is no model: give champion, challenger, a version number or a model's digest")
    if name in ALIASES:
        if digest := getattr(standing_of(workspace), name):
            return digest
        raise LeafscoutError(f"there is no {name} yet: `python flows/retrain.py` or `leafscout promote` sets one")
    if DIGEST.fullmatch(name):
        return name
    from leafscout.lifecycle.tracking.registry import Registry  # here, so that `diagnose` starts without MLflow

    return Registry(workspace).digest_of(name.removeprefix("v"))


def folder_of(workspace: Workspace, digest: str) -> Path:
    """No other model ever stands in for one that is missing."""
    if folder := find_copy(workspace, digest):
        return folder
    from leafscout.lifecycle.tracking.registry import Registry

    if folder := Registry(workspace).fetch(digest):
        return folder
    raise LeafscoutError(
        f"the model {digest} is neither in this workspace nor in its MLflow store. `dvc pull` fetches the champion"
    )


def title_of(workspace: Workspace, digest: str) -> str:
    number = version_numbers(workspace).get(digest)
    return f"version {number}" if number else "model"


def _named(workspace: Workspace, name: str) -> tuple[Path, str]:
    noted = {number: digest for digest, number in version_numbers(workspace).items()}
    digest = noted.get(name) or digest_of(workspace, name)
    folder, title = folder_of(workspace, digest), title_of(workspace, digest)
    if name not in ALIASES:
        return folder, title
    return folder, name if title == "model" else f"{name} ({title})"


def _in_use(workspace: Workspace) -> tuple[Path, str]:
    if standing_of(workspace).champion:
        return _named(workspace, "champion")
    if not bundle_in(workspace.models):
        raise LeafscoutError("there is no model yet: train one with `dvc repro`")
    return workspace.models, "models/"


def say_in_use(workspace: Workspace) -> str:
    """One sentence, for every command that speaks of it."""
    champion = standing_of(workspace).champion
    latest = bundle_digest(workspace.models) if bundle_in(workspace.models) else ""
    if not champion:
        return f"`leafscout diagnose` uses models/ ({latest})." if latest else "There is no model yet."
    text = f"`leafscout diagnose` uses the champion, {title_of(workspace, champion)} {champion}"
    return f"{text}, and not models/ ({latest})." if latest not in ("", champion) else f"{text}."


def locate_model(ref: str | None) -> tuple[Path, str]:
    """A bundle's folder, and what to call it."""
    name = ref or ""
    if name.startswith(REGISTERED):
        name = name.removeprefix(REGISTERED).lstrip("@/")
    is_folder = name not in ALIASES and not name.isdecimal() and Path(name).is_dir()
    if name and (is_folder or not is_reference(name)):
        if (Path(name) / "dvc.yaml").is_file():
            return _in_use(Workspace(Path(name).resolve()))
        if folder := bundle_in(Path(name)):
            return folder, name
        raise LeafscoutError(
            f"{ref} is no model: give a bundle's folder, champion, challenger, a version number or a model's digest"
        )
    workspace = Workspace.around()
    if not workspace:
        raise LeafscoutError("this is not a leafscout workspace: change to one, or give a model's folder with --model")
    return _named(workspace, name) if name else _in_use(workspace)
