"""Sets the gate photos aside before training, and afterwards decides whether the model replaces the champion."""

import json
from datetime import datetime

from leafscout.diagnosis.bundle import bundle_digest
from leafscout.diagnosis.model import Model, Request
from leafscout.files import text_digest
from leafscout.lifecycle import history
from leafscout.lifecycle.gate import Decision, choose_gate, judge
from leafscout.lifecycle.raw_table import raw_table
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import read_params
from leafscout.photos.names import canonical
from leafscout.training.assessment import diagnose_labelled
from leafscout.training.context import TrainingContext
from leafscout.training.results import read_results
from leafscout.training.validation.outcomes import pooled

LOG = "decisions.jsonl"


def set_gate_aside(workspace: Workspace, context: TrainingContext) -> int:
    """Marks the new gate photos in data/raw/photos.csv, and returns how many there are."""
    number = workspace.alias("champion")
    trained = set(Model(workspace.version(number), "").bundle.trained_on) if number else set()
    if names := choose_gate(context.photos, trained, context.params.promotion.gate_share):
        with raw_table(workspace, context.params) as rows:
            for row in rows:
                if row.photo in names:
                    row.split = "gate"
    return len(names)


def _question(workspace: Workspace) -> str:
    data, rule = read_results(workspace.results).data_hash, read_params(workspace.params).promotion
    return text_digest(bundle_digest(workspace.models), data, rule)


def nothing_to_do(workspace: Workspace) -> bool:
    """The pipeline is up to date and its model has been decided on, so a roll-back also stays in place."""
    log = workspace.state / LOG
    if not log.exists() or json.loads(workspace.run("dvc", "status", "--json")):
        return False
    return _question(workspace) in log.read_text(encoding="utf-8")


def _contest(context: TrainingContext, champion: Model, challenger: Model) -> Decision:
    seen = {*champion.bundle.trained_on, *challenger.bundle.trained_on}
    units = {photo.unit for photo in context.photos if photo.digest in seen}
    photos = [photo for photo in context.photos if photo.split and photo.label and photo.unit not in units]
    for crops in ({canonical(name) for name in model.bundle.crops} for model in (champion, challenger)):
        photos = [photo for photo in photos if "" in crops or canonical(photo.crop) in crops]
    old, new = (
        [outcome.verdict.diagnosis for outcome in pooled(diagnose_labelled(model, photos, Request())).values()]
        for model in (champion, challenger)
    )
    known = {label for crop in champion.bundle.crops.values() for label in crop.methods[crop.default].labels}
    return judge(photos, old, new, known, context.params.promotion)


def record_and_decide(workspace: Workspace, context: TrainingContext) -> str:
    """Returns what happened, and why."""
    from leafscout.lifecycle.tracking.publishing import publish
    from leafscout.lifecycle.tracking.registry import Registry

    number, registry = publish(workspace), Registry(workspace)
    history.commit(workspace, f"Retrain: version {number}")
    if "core.remote=" in workspace.run("dvc", "config", "--list"):
        workspace.run("dvc", "push")
    champion = registry.champion()
    if champion is None:
        decision = Decision(True, "It is the first.")
    elif champion == number:
        decision = Decision(True, "The model has not changed.")
    else:
        registry.set_alias("challenger", number, "Waiting for the gate.")
        decision = _contest(context, Model(registry.fetch(champion), ""), Model(registry.fetch(number), ""))
    outcome = "is the champion" if decision.promote else f"is not promoted, and version {champion} stays the champion"
    note = f"Version {number} {outcome}. {decision.reason}"
    registry.set_alias("champion" if decision.promote else "challenger", number, note)
    entry = {"time": datetime.now().astimezone().isoformat(timespec="seconds"), "version": number, "note": note}
    with (workspace.state / LOG).open("a", encoding="utf-8") as log:
        log.write(json.dumps(entry | {"promoted": decision.promote, "question": _question(workspace)}) + "\n")
    return note
