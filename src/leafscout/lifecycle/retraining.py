"""One run of `retrain`, apart from how its flows are run."""

from collections.abc import Callable

from filelock import FileLock, Timeout

from leafscout.lifecycle.dvc_file import require_current_format
from leafscout.lifecycle.inbox import take_inbox
from leafscout.lifecycle.promotion import nothing_to_do, record_and_decide, set_gate_aside
from leafscout.lifecycle.stages import costly_stages, open_context, repro, repro_inputs
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import read_params
from leafscout.training.context import Plan
from leafscout.training.results import read_results
from leafscout.training.tables import score_lines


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


def _retrain(workspace: Workspace, run_flow: Callable[[str], None], note: Callable[[str], None]) -> None:
    for line in take_inbox(workspace, read_params(workspace.params)):
        note(line)
    if nothing_to_do(workspace):
        note("Nothing has changed, so there is nothing to do.")
        return
    repro(workspace, "catalog")
    if count := set_gate_aside(workspace, open_context(workspace)):
        note(f"{count} new photos joined the gate set, which no model trains on.")
        repro(workspace, "catalog")
    context = open_context(workspace)
    _run_flows(workspace, context.plan, run_flow)
    for line in score_lines(read_results(workspace.results)):
        note(line)
    note(record_and_decide(workspace, context))


def retrain(workspace: Workspace, run_flow: Callable[[str], None], note: Callable[[str], None]) -> None:
    workspace.state.mkdir(exist_ok=True)
    try:
        require_current_format(workspace)
        with FileLock(workspace.retrain_lock, blocking=False):
            _retrain(workspace, run_flow, note)
    except Timeout:
        note("Another run is still going, so this one does nothing.")
    except Exception as error:
        note(f"The run failed, and the champion is unchanged: {error}")
        raise
