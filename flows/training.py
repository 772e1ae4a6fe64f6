"""A flow for each costly stage. It fans the stage's jobs out, then lets DVC run the stage, which finds them done.

Run one by name: `python flows/training.py leave-one-out`.
"""

from environment import PIPELINE  # isort: split

import os
import sys

from prefect import flow
from server import prefect_server
from tasks import run_as_tasks, task_runner

from leafscout.pipeline import plain_errors


@flow
def fan_out(name: str) -> None:
    PIPELINE.fan_out(name, run_as_tasks)


def run_flow(name: str) -> None:
    fan_out.with_options(name=name, task_runner=task_runner())(name)


if __name__ == "__main__":
    asked = sys.argv[1].replace("_", "-") if len(sys.argv) == 2 else ""
    matches = [name for name in PIPELINE.flows() if name.startswith(asked)]
    if len(matches) != 1:
        sys.exit(f"Name one flow: {', '.join(PIPELINE.flows())}")
    os.chdir(PIPELINE.root)
    with plain_errors():
        PIPELINE.prepare(matches[0])
        with prefect_server():
            run_flow(matches[0])
