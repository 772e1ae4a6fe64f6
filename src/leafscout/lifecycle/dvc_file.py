"""What a workspace's dvc.yaml says: its format, and which stage reads which."""

from typing import Any

from leafscout.errors import NEEDS_UPGRADE, LeafscoutError
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import parse_yaml

FORMAT = 2  # raise it, here and in dvc.yaml, when a workspace needs `upgrade` before it can train
FORMAT_KEY = "leafscout_format"


def read_dvc_file(workspace: Workspace, keep_comments: bool = False) -> Any:
    document = parse_yaml(workspace.dvc_yaml.read_bytes(), "dvc.yaml", keep_comments)
    if not isinstance(document, dict) or not isinstance(document.get("stages"), dict):
        raise LeafscoutError(f"{workspace.dvc_yaml} has no stages; `git checkout dvc.yaml` restores it")
    return document


def workspace_format(workspace: Workspace) -> int:
    """Refuses one that is newer than this installation."""
    variables = [entry for entry in read_dvc_file(workspace).get("vars") or () if isinstance(entry, dict)]
    found = next((entry[FORMAT_KEY] for entry in variables if FORMAT_KEY in entry), 1)
    if not str(found).isdecimal() or int(found) > FORMAT:
        raise LeafscoutError(
            f"this workspace has format {found}, and this leafscout knows up to {FORMAT}: update leafscout"
        )
    return int(found)


def require_current_format(workspace: Workspace) -> None:
    if workspace_format(workspace) < FORMAT:
        raise LeafscoutError(NEEDS_UPGRADE)


def stages_read_by(workspace: Workspace, name: str) -> list[str]:
    stages = read_dvc_file(workspace)["stages"]
    needed = stages[name]["deps"]
    return [other for other, stage in stages.items() if any(out in needed for out in stage.get("outs", ()))]
