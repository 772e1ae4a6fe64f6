"""The stages of dvc.yaml, each as a function of the workspace."""

from leafscout.console import say
from leafscout.errors import DISK_FULL, LeafscoutError, is_nearly_full
from leafscout.files import replacing
from leafscout.lifecycle.dvc_file import require_current_format, stages_read_by
from leafscout.lifecycle.outside import link_outside, record_outside
from leafscout.lifecycle.store import say_in_use
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import read_params
from leafscout.photos.catalog import read_catalog
from leafscout.photos.problems import refuse_errors, summarise
from leafscout.training.cache import Cache
from leafscout.training.catalog_file import load_catalog, save_catalog
from leafscout.training.comparison import EVALUATION
from leafscout.training.context import Plan, TrainingContext
from leafscout.training.drivers import Driver, run_here
from leafscout.training.methods import METHODS
from leafscout.training.methods.base import Stage
from leafscout.training.plan import make_plan
from leafscout.training.results import read_results
from leafscout.training.tables import print_scores


def open_context(workspace: Workspace, drive: Driver = run_here) -> TrainingContext:
    # DVC, which copies each stage's output, would only speak of "cache link types".
    if is_nearly_full(workspace.root):
        raise LeafscoutError(DISK_FULL)
    photos, plan = load_catalog(workspace)
    return TrainingContext(read_params(workspace.params), photos, plan, workspace, Cache(workspace.jobs), drive)


def write_catalog(workspace: Workspace) -> None:
    """The first stage. Whatever would stop a later one is found here, before any training."""
    params = read_params(workspace.params)
    Cache(workspace.jobs).trim(params.cache_gb)
    catalog = read_catalog(workspace.raw, params)
    refuse_errors(catalog.problems, "data/raw")
    planned = make_plan(catalog.photos, params)
    plan = Plan(planned.skipped, catalog.problems + planned.problems)
    refuse_errors(plan.problems, "data/raw")
    if plan.problems:
        say(summarise(plan.problems))
    say("\n".join(plan.lines("will run")))
    for method in METHODS:
        for crop in plan.crops_of(method.name):
            method.check_params(params, [photo for photo in catalog.photos if photo.crop == crop])
    link_outside(workspace, params)
    with replacing(workspace.catalog) as draft:
        save_catalog(draft, catalog.photos, plan, workspace.raw)
        record_outside(draft / "environment.json", params)


def write_report(workspace: Workspace) -> None:
    from leafscout.training.report import write_training_report

    write_training_report(open_context(workspace), METHODS)


def show_scores(workspace: Workspace) -> None:
    print_scores(read_results(workspace.results))
    if workspace.root == workspace.home:  # and so no experiment's copy
        print(say_in_use(workspace))
    print(f"Report: {workspace.reports / 'index.html'}")


def publish_model(workspace: Workspace) -> None:
    from leafscout.lifecycle.tracking.publishing import publish

    publish(workspace)
    show_scores(workspace)


PLAIN_STAGES = {"catalog": write_catalog, "report": write_report, "publish": publish_model}


def costly_stages(plan: Plan | None = None) -> list[Stage]:
    """In order. Given a plan, only those that have work to do."""
    methods = [method for method in METHODS if plan is None or plan.crops_of(method.name)]
    return [*dict.fromkeys(stage for method in methods for stage in method.stages), EVALUATION]


def run_stage(workspace: Workspace, name: str) -> None:
    require_current_format(workspace)
    workspace.remove_stale_drafts()
    costly = {stage.name: stage for stage in costly_stages()}
    if name in PLAIN_STAGES:
        PLAIN_STAGES[name](workspace)
    elif name in costly:
        context = open_context(workspace)
        costly[name].work(context, METHODS).save(context)
    else:
        raise LeafscoutError(f"this leafscout has no stage `{name}`; run `leafscout upgrade` in the workspace")


def stage_of_flow(flow: str) -> Stage:
    return {stage.flow: stage for stage in costly_stages()}[flow]


def repro(workspace: Workspace, *stages: str) -> None:
    require_current_format(workspace)
    workspace.run("dvc", "repro", *stages, show=True)


def repro_inputs(workspace: Workspace, stage: Stage) -> None:
    repro(workspace, *stages_read_by(workspace, stage.name))


def fan_out(workspace: Workspace, stage: Stage, drive: Driver) -> None:
    stage.work(open_context(workspace, drive), METHODS)
    if stage == EVALUATION:
        repro(workspace)  # the report and MLflow too
    else:
        repro(workspace, stage.name)


if __name__ == "__main__":
    show_scores(Workspace.current())  # for `make run`
