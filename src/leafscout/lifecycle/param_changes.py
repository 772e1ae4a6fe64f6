"""What has changed in params.yaml since its last commit, which a retraining is about to build on."""

from typing import Any

from leafscout.errors import LeafscoutError
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import flattened, parse_params, read_params


def _values_at(workspace: Workspace, commit: str) -> dict[str, Any]:
    params = parse_params(workspace.run("git", "show", f"{commit}:./params.yaml"))
    return dict(flattened(params.model_dump(mode="json")))


def _differences(values: dict[str, Any], committed: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != committed[key]}


def _listed(changes: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in changes.items())


def _experiments(workspace: Workspace) -> list[str]:
    """The git references of DVC's experiments since params.yaml was last committed."""
    since = workspace.run("git", "log", "-1", "--format=%H", "--", "params.yaml")
    return workspace.run("git", "for-each-ref", "--format=%(refname)", "--contains", since, "refs/exps/??/**").split()


def edited_params(workspace: Workspace) -> str:
    """The user's edits, as KEY=VALUE. `dvc exp run -S` leaves its values behind too, and those are an error."""
    values = dict(flattened(read_params(workspace.params).model_dump(mode="json")))
    try:
        committed = _values_at(workspace, "HEAD")
    except LeafscoutError:  # never committed, or with a fault that has been mended since
        return ""
    changes = _differences(values, committed)
    for reference in _experiments(workspace) if changes else []:
        tried = _differences(_values_at(workspace, reference), committed)
        if tried and all(key in changes and changes[key] == value for key, value in tried.items()):
            raise LeafscoutError(
                f"params.yaml holds {_listed(tried)}, as the experiment {reference.rpartition('/')[2]} does. To keep "
                "that, run `git commit params.yaml`; to go back, `git checkout params.yaml`"
            )
    return _listed(changes)
