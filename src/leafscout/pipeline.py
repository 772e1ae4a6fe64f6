"""All that a workspace's stages/ and flows/ import.

Workspaces hold copies of those files, so these names keep their meaning from one release to the next.
"""

from collections.abc import Callable
from pathlib import Path

from leafscout.console import as_markdown, say
from leafscout.errors import LeafscoutError, plain_errors
from leafscout.lifecycle import stages
from leafscout.lifecycle.workspace import Workspace
from leafscout.training.cache import Job
from leafscout.training.drivers import PASSING_FAULTS, Driver, work_through
from leafscout.training.subprocesses import CORES

__all__ = [
    "CORES",
    "PASSING_FAULTS",
    "Job",
    "LeafscoutError",
    "Pipeline",
    "as_markdown",
    "plain_errors",
    "run_stage",
    "say",
    "work_through",
]


def run_stage(name: str) -> None:
    """A stage of dvc.yaml, as a program in the current workspace."""
    with plain_errors():
        stages.run_stage(Workspace.current(), name)


class Pipeline:
    """A workspace, as its flows see it."""

    def __init__(self, root: Path) -> None:
        self._workspace = Workspace(root)
        self.root = root
        self.state = self._workspace.state  # for Prefect's own files

    def flows(self) -> list[str]:
        """A name for each costly stage, in order."""
        return [stage.flow for stage in stages.costly_stages()]

    def prepare(self, flow: str) -> None:
        """Bring the stages that a flow reads up to date."""
        stages.repro_inputs(self._workspace, stages.stage_of_flow(flow))

    def fan_out(self, flow: str, drive: Driver) -> None:
        """Have `drive` do a stage's jobs. Then DVC runs the stage, which finds them done."""
        stages.fan_out(self._workspace, stages.stage_of_flow(flow), drive)

    def retrain(self, run_flow: Callable[[str], None], note: Callable[[str], None]) -> None:
        """Take in the inbox, run the flows that are needed, and decide on the model. `note` hears what happens."""
        from leafscout.lifecycle import retraining  # here, so that the stages start without MLflow

        retraining.retrain(self._workspace, run_flow, note)
