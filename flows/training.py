"""A flow for each costly stage. It fans the stage's jobs out, then lets DVC run the stage, which finds them done.

Run one by name: `python flows/training.py leave_one_out`.
"""

from environment import WORKSPACE  # isort: split

import os
import sys

from prefect import flow
from tasks import run_as_tasks, task_runner

from leafscout.errors import plain_errors
from leafscout.methods.classification import run_classifiers
from leafscout.methods.comparison import compare_methods
from leafscout.methods.detector_method import run_detectors
from leafscout.methods.extraction import extract
from leafscout.methods.patch_method import run_patches
from leafscout.methods.study import Study


def repro(*stages: str) -> None:
    WORKSPACE.run("dvc", "repro", *stages, show=True)


@flow(name="extract-patches")
def extract_patches() -> None:
    extract(Study.open(), run_as_tasks)
    repro("extract")


@flow(name="leave-one-out")
def leave_one_out() -> None:
    run_patches(Study.open(), run_as_tasks)
    repro("patches")


@flow(name="fit-yolo")
def fit_yolo() -> None:
    run_detectors(Study.open(), run_as_tasks)
    repro("detector")


@flow(name="fit-efficientnet")
def fit_efficientnet() -> None:
    run_classifiers(Study.open(), run_as_tasks)
    repro("classifier")


@flow(name="cross-field-evaluation")
def cross_field() -> None:
    compare_methods(Study.open(), run_as_tasks)
    repro()


# In order, each with the methods that need it and the stages that it reads.
FLOWS = {
    "extract_patches": (extract_patches, ("patches",), ("catalog",)),
    "leave_one_out": (leave_one_out, ("patches",), ("extract",)),
    "fit_yolo": (fit_yolo, ("two_stage", "detector"), ("catalog",)),
    "fit_efficientnet": (fit_efficientnet, ("two_stage", "classifier"), ("detector",)),
    "cross_field": (cross_field, (), ("patches", "classifier")),
}


def train(study: Study) -> None:
    """Every flow that the plan needs. DVC runs the stages with nothing to do just before they are read."""
    skipped = False
    for step, methods, inputs in FLOWS.values():
        if not study.crops(*methods):
            skipped = True
            continue
        if skipped:
            repro(*inputs)
        step.with_options(task_runner=task_runner())()


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in FLOWS:
        sys.exit(f"Name one flow: {', '.join(FLOWS)}")
    os.chdir(WORKSPACE.root)
    with plain_errors():
        chosen, _, stages = FLOWS[sys.argv[1]]
        repro(*stages)
        chosen.with_options(task_runner=task_runner())()
