"""Commands for runs and model versions: `compare`, `promote`, `decisions` and `ui`."""

import os
import sys
from typing import Annotated

from typer import Argument, Option

from leafscout.lifecycle.workspace import Workspace


def compare(
    refs: Annotated[
        list[str] | None, Argument(help="Versions, aliases or run ids; by default the last two runs.")
    ] = None,
) -> None:
    """Show runs or versions side by side, with their intervals and the params that differ."""
    from leafscout.lifecycle.tracking.side_by_side import side_by_side
    from leafscout.reporting.score_text import print_table

    rows, warnings = side_by_side(Workspace.current(), refs or [])
    print_table(rows)
    for warning in warnings:
        print(f"Warning: {warning}")


def promote(
    version: Annotated[str, Argument(help="A version, a digest or challenger.")] = "challenger",
) -> None:
    """Make a version the champion. To roll back, promote an earlier one."""
    from leafscout.lifecycle.dvc_file import require_current_format
    from leafscout.lifecycle.promotion import promote_by_hand

    require_current_format(workspace := Workspace.current())
    print(promote_by_hand(workspace, version))


def decisions() -> None:
    """List each promotion and refusal with its reason, and say which model is in use."""
    from leafscout.lifecycle.decisions import read_decisions
    from leafscout.lifecycle.store import say_in_use, title_of

    workspace = Workspace.current()
    for decision in read_decisions(workspace):
        print(f"{title_of(workspace, decision.model)} {decision.model}: {decision}")
    print(say_in_use(workspace))


def ui(port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Serve MLflow's pages for this workspace, on this machine only."""
    from leafscout.lifecycle.tracking.registry import Registry, tracking_uri

    uri = tracking_uri(workspace := Workspace.current())
    if uri.startswith("http"):
        print(f"This workspace logs to a server: open {uri}")
        return
    Registry(workspace)  # makes the database if there is none, and mends its paths after a move
    print(f"MLflow is starting at http://127.0.0.1:{port}; stop it with Ctrl-C.", flush=True)
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], environment)
