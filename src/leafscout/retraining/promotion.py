"""Sets the gate photos aside before training, and afterwards decides whether the model replaces the champion."""

import json
from datetime import datetime

from leafscout import history
from leafscout.bundle import bundle_digest
from leafscout.diagnosis.model import Model, Request
from leafscout.evaluation.assessment import diagnose_labelled
from leafscout.files import read_json, text_digest
from leafscout.intake import raw_table
from leafscout.methods.study import Study
from leafscout.params import read_params
from leafscout.photos.names import canonical
from leafscout.retraining.gate import Decision, choose_gate, judge
from leafscout.workspace import Workspace

LOG = "decisions.jsonl"


def set_gate_aside(study: Study) -> int:
    """Marks the new gate photos in data/raw/photos.csv, and returns how many there are."""
    workspace = study.workspace
    number = workspace.alias("champion")
    trained = set(Model(workspace.version(number), "").bundle.trained_on) if number else set()
    if names := choose_gate(study.photos, trained, study.params.promotion.gate_share):
        with raw_table(workspace, study.params) as rows:
            for row in rows:
                row["split"] = "gate" if row["photo"] in names else row["split"]
    return len(names)


def _question(workspace: Workspace) -> str:
    data, rule = read_json(workspace.reports / "results.json")["data_hash"], read_params(workspace.params).promotion
    return text_digest(bundle_digest(workspace.models), data, rule)


def nothing_to_do(workspace: Workspace) -> bool:
    """The pipeline is up to date and its model has been decided on, so a roll-back also stays in place."""
    log = workspace.state / LOG
    if not log.exists() or json.loads(workspace.run("dvc", "status", "--json")):
        return False
    return _question(workspace) in log.read_text(encoding="utf-8")


def _contest(study: Study, champion: Model, challenger: Model) -> Decision:
    seen = {*champion.bundle.trained_on, *challenger.bundle.trained_on}
    units = {photo.unit for photo in study.photos if photo.digest in seen}
    photos = [photo for photo in study.photos if photo.split and photo.label and photo.unit not in units]
    for crops in ({canonical(name) for name in model.bundle.crops} for model in (champion, challenger)):
        photos = [photo for photo in photos if "" in crops or canonical(photo.crop) in crops]
    old, new = (
        [fold.outcomes[0].verdict.diagnosis for fold in diagnose_labelled(model, photos, Request())]
        for model in (champion, challenger)
    )
    known = {label for crop in champion.bundle.crops.values() for label in crop.methods[crop.default].labels}
    return judge(photos, old, new, known, study.params.promotion)


def record_and_decide(study: Study) -> str:
    """Returns what happened, and why."""
    from leafscout.tracking.publishing import publish
    from leafscout.tracking.registry import Registry

    workspace = study.workspace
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
        decision = _contest(study, Model(registry.fetch(champion), ""), Model(registry.fetch(number), ""))
    outcome = "is the champion" if decision.promote else f"is not promoted, and version {champion} stays the champion"
    note = f"Version {number} {outcome}. {decision.reason}"
    registry.set_alias("champion" if decision.promote else "challenger", number, note)
    entry = {"time": datetime.now().astimezone().isoformat(timespec="seconds"), "version": number, "note": note}
    with (workspace.state / LOG).open("a", encoding="utf-8") as log:
        log.write(json.dumps(entry | {"promoted": decision.promote, "question": _question(workspace)}) + "\n")
    return note
