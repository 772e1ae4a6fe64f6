"""The copies of models that a workspace holds, found by their digests."""

import os
import re
from pathlib import Path

from leafscout.diagnosis.bundle import bundle_digest, bundle_in, copy_bundle
from leafscout.files import read_json, write_json
from leafscout.lifecycle.workspace import Workspace

DIGEST, VERSION = re.compile(r"[0-9a-f]{12}"), re.compile(r"v?[0-9]{1,5}")
NUMBERS = "version_numbers.json"


def _numbered(workspace: Workspace) -> dict[str, Path]:
    """The first release's copies, which it named by their version numbers."""
    folders = (folder for folder in workspace.copies.glob("*") if VERSION.fullmatch(folder.name))
    return {bundle_digest(folder): folder for folder in filter(bundle_in, folders)}


def _kept(workspace: Workspace, digest: str) -> Path | None:
    return workspace.copies / digest if bundle_in(workspace.copies / digest) else _numbered(workspace).get(digest)


def find_copy(workspace: Workspace, digest: str) -> Path | None:
    others = (folder for folder in (workspace.champions / digest, workspace.models) if bundle_in(folder))
    return _kept(workspace, digest) or next((folder for folder in others if bundle_digest(folder) == digest), None)


def keep_copy(workspace: Workspace, folder: Path) -> Path:
    """In .leafscout, where neither DVC nor a later training replaces it."""
    digest = bundle_digest(folder)
    return _kept(workspace, digest) or copy_bundle(folder, workspace.copies / digest)


def _store() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI", "").rpartition("@")[2]  # without any password


def version_numbers(workspace: Workspace) -> dict[str, str]:
    """By digest, as the MLflow store in use last gave them, so that `diagnose` need not ask it."""
    if (workspace.state / NUMBERS).exists():
        noted = read_json(workspace.state / NUMBERS)
        return noted["numbers"] if noted["store"] == _store() else {}
    return {digest: folder.name for digest, folder in _numbered(workspace).items()}


def note_version_numbers(workspace: Workspace, numbers: dict[str, str]) -> None:
    write_json(workspace.state / NUMBERS, {"store": _store(), "numbers": numbers})
