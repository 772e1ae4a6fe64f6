"""Brings a workspace's stages, flows and params up to the installed version, and keeps what the user made of them.

Photos, bundles and MLflow's records need no change: every released format of theirs is read as it is.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from leafscout import __version__
from leafscout.errors import LeafscoutError
from leafscout.files import file_digest, replacing, write_text
from leafscout.installation import template_file
from leafscout.lifecycle import history
from leafscout.lifecycle.champions import record
from leafscout.lifecycle.dvc_file import FORMAT, FORMAT_KEY, read_dvc_file, workspace_format
from leafscout.lifecycle.scaffold import IGNORE_FILES, SCRIPT_FOLDERS, link_library
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import fill_in, given_values, parse_params, parse_yaml, preset_values, yaml_text

Changes = dict[str, str]  # by a file's name in the workspace: what was done to it


def _scripts() -> Iterator[tuple[str, Path]]:
    for folder in SCRIPT_FOLDERS:
        for path in sorted(template_file(folder).glob("*.py")):
            yield f"{folder}/{path.name}", path


def _upgrade_scripts(workspace: Workspace) -> Changes:
    changes = {}
    for name, source in _scripts():
        target = workspace.root / name
        if target.exists() and target.read_bytes() == source.read_bytes():
            continue
        changes[name] = "replaced" if target.exists() else "added"
        if target.exists() and history.edited_by_user(workspace, name):
            kept = target.with_name(f"{target.name}.before-{file_digest(target)[:8]}")
            shutil.copyfile(target, kept)
            changes[name] += f"; you had edited it, and your version is kept as {kept.name}"
        with replacing(target) as draft:
            shutil.copyfile(source, draft)
    return changes


def _upgrade_ignore_files(workspace: Workspace) -> Changes:
    changes = {}
    for name in IGNORE_FILES:
        target = workspace.root / name
        lines = target.read_text("utf-8", "surrogateescape").splitlines() if target.exists() else []
        if missing := [line for line in template_file(name).read_text("utf-8").splitlines() if line not in lines]:
            with replacing(target) as draft:
                draft.write_text("\n".join([*lines, *missing, ""]), "utf-8", "surrogateescape")
            changes[name] = f"added {', '.join(missing)}"
    return changes


def _filled_params(workspace: Workspace) -> tuple[str, list[str]]:
    """params.yaml with the keys that it lacks, and their names."""
    values = given_values(workspace.params.read_bytes(), "params.yaml", keep_comments=True)
    parse_params(workspace.params.read_bytes())
    defaults = preset_values()
    if workspace_format(workspace) == 1:
        # What their absence meant. A night's retraining must not start to need a download that it never did.
        defaults["classifier"].update(zooms=[1.0], joined_with=None)
        defaults["classifier"]["training"]["ridge"] = None
        defaults["two_stage"]["regions"] = "yolo"
    added = fill_in(values, defaults)
    return yaml_text(values), added


def _name_of(entry: Any) -> Any:
    """An entry of one of DVC's lists is a name, or a mapping from a name to its options."""
    return next(iter(entry), None) if isinstance(entry, dict) else entry


def _add_missing(own: Any, shipped: Any) -> None:
    if isinstance(own, dict) and isinstance(shipped, dict):
        for position, (key, value) in enumerate(shipped.items()):
            if key in own:
                _add_missing(own[key], value)
            else:
                own.insert(position, key, value)  # type: ignore[attr-defined]
    elif isinstance(own, list) and isinstance(shipped, list):
        names = [_name_of(entry) for entry in own]
        own.extend(entry for entry in shipped if _name_of(entry) not in names)


def _upgrade_dvc_file(workspace: Workspace) -> Changes:
    """The user's own stages, options and comments stay."""
    document = read_dvc_file(workspace, keep_comments=True)
    _add_missing(document, parse_yaml(template_file("dvc.yaml").read_bytes(), "dvc.yaml", keep_comments=True))
    for entry in document["vars"]:
        if _name_of(entry) == FORMAT_KEY:
            entry[FORMAT_KEY] = FORMAT
    text = yaml_text(document)
    if parse_yaml(text, "dvc.yaml") == read_dvc_file(workspace):
        return {}
    write_text(workspace.dvc_yaml, text)
    return {"dvc.yaml": "given what this version's stages read and write"}


def _upgrade_decisions(workspace: Workspace) -> Changes:
    changes = {}
    workspace.identity()
    if history.uncommitted(workspace, ["data/identity"]):
        changes["data/identity"] = "added, to tell this workspace from others on an MLflow server"
    if workspace.old_aliases.exists():
        record(workspace)
        changes["data/decisions.jsonl"] = "now holds the decisions, and with data/champions versions the champion"
    return changes


def _upgrade(workspace: Workspace) -> Changes:
    """dvc.yaml holds the format, so it changes last, and an upgrade that was cut short is done again."""
    params_text, added_keys = _filled_params(workspace)
    unsaved = history.uncommitted(workspace, ["params.yaml", "dvc.yaml", *IGNORE_FILES])
    changes = _upgrade_scripts(workspace) | _upgrade_ignore_files(workspace)
    if added_keys:
        write_text(workspace.params, params_text)
        changes["params.yaml"] = f"added {', '.join(added_keys)}"
    if link_library(workspace):
        changes["src/leafscout"] = "linked to this installation"
    changes |= _upgrade_decisions(workspace) | _upgrade_dvc_file(workspace)
    history.commit(workspace, f"{history.UPGRADED} {__version__}", [name for name in changes if name not in unsaved])
    return changes


def upgrade_workspace(workspace: Workspace) -> Changes:
    workspace_format(workspace)
    workspace.state.mkdir(exist_ok=True)
    try:
        with FileLock(workspace.retrain_lock, blocking=False):
            return _upgrade(workspace)
    except Timeout:
        raise LeafscoutError("a retraining run is going on in this workspace; upgrade when it has ended") from None
