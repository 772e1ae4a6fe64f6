"""One run of `retrain`, apart from how its flows are run."""

import json
from collections.abc import Callable

from filelock import FileLock, Timeout

from leafscout.lifecycle import history, promotion
from leafscout.lifecycle.dvc_file import require_current_format
from leafscout.lifecycle.inbox import take_inbox
from leafscout.lifecycle.param_changes import edited_params
from leafscout.lifecycle.stages import costly_stages, open_context, repro, repro_inputs
from leafscout.lifecycle.store import say_in_use
from leafscout.lifecycle.tracking.publishing import publish
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import read_params
from leafscout.training.context import Plan
from leafscout.training.results import read_results
from leafscout.training.tables import score_lines

Note = Callable[[str], None]


def _run_flows(workspace: Workspace, plan: Plan, run_flow: Callable[[str], None]) -> None:
    """A stage with no work gets no flow. DVC runs it just before it is read."""
    needed, skipped_one = costly_stages(plan), False
    for stage in costly_stages():
        if stage not in needed:
            skipped_one = True
            continue
        if skipped_one:
            repro_inputs(workspace, stage)
        run_flow(stage.flow)


def _train_and_decide(workspace: Workspace, run_flow: Callable[[str], None], note: Note, edits: str) -> None:
    is_stale = json.loads(workspace.run("dvc", "status", "--json"))
    if is_stale or not promotion.is_decided(workspace):
        repro(workspace, "catalog")
        if count := promotion.set_gate_aside(workspace, open_context(workspace)):
            note(f"{count} new photos joined the gate set, which no model trains on.")
            repro(workspace, "catalog")
        _run_flows(workspace, open_context(workspace).plan, run_flow)
        for line in score_lines(read_results(workspace.results)):
            note(line)
        history.commit(workspace, f"Retrain: version {publish(workspace)}\n\n{edits}")
    if promotion.is_decided(workspace):
        note("The model and its photos have not changed, so there is nothing to do.")
    else:
        note(promotion.decide(workspace, open_context(workspace)))


def _retrain(workspace: Workspace, run_flow: Callable[[str], None], note: Note) -> None:
    if edits := edited_params(workspace):
        note(f"params.yaml has been edited, and this run commits it: {edits}")
    if adopted := promotion.adopt_model_in_use(workspace):
        note(adopted)
    for line in take_inbox(workspace, read_params(workspace.params)):
        note(line)
    _train_and_decide(workspace, run_flow, note, edits)
    promotion.settle(workspace)
    if "core.remote=" in workspace.run("dvc", "config", "--list"):
        workspace.run("dvc", "push")  # last, so that a remote which is down holds nothing up


def retrain(workspace: Workspace, run_flow: Callable[[str], None], note: Note) -> None:
    workspace.state.mkdir(exist_ok=True)
    require_current_format(workspace)
    try:
        with FileLock(workspace.retrain_lock, blocking=False):
            _retrain(workspace, run_flow, note)
    except Timeout:
        note("Another run is still going, so this one does nothing.")
    except Exception as error:
        note(f"The run failed: {error}")
        note(say_in_use(workspace))
        raise
