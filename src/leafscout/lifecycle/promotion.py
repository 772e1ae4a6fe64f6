"""The three ways in which a model becomes champion: by being in use already, through the gate, and by hand."""

from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from leafscout.diagnosis.bundle import bundle_digest, bundle_in, open_bundle
from leafscout.files import scratch_folder, text_digest
from leafscout.lifecycle.champions import record
from leafscout.lifecycle.copies import keep_copy
from leafscout.lifecycle.decisions import Decision, Standing, read_decisions, standing_of
from leafscout.lifecycle.gate.asking import ask_model
from leafscout.lifecycle.gate.gate_set import choose_gate
from leafscout.lifecycle.gate.merging import merged
from leafscout.lifecycle.gate.verdict import judge
from leafscout.lifecycle.raw_table import raw_table
from leafscout.lifecycle.store import digest_of, folder_of
from leafscout.lifecycle.tracking.mirror import mirror, version_for
from leafscout.lifecycle.workspace import Workspace
from leafscout.params_file import read_params
from leafscout.photos.problems import some
from leafscout.training.context import TrainingContext
from leafscout.training.results import read_results


def _one_at_a_time(workspace: Workspace) -> FileLock:
    """Or a roll-back made while the gate is at work would be overruled by a comparison with another champion."""
    return FileLock(workspace.state / "decisions.lock")


def _decision(workspace: Workspace, folder: Path, note: str, standing: Standing, question: str = "") -> Decision:
    digest = bundle_digest(keep_copy(workspace, folder))
    return Decision(digest, version_for(workspace, digest), standing.champion == digest, note, standing, question)


def settle(workspace: Workspace) -> None:
    """Finishes what a killed run left undone, and has MLflow show it."""
    with _one_at_a_time(workspace):
        record(workspace)
        mirror(workspace)


def adopt_model_in_use(workspace: Workspace) -> str:
    """Until there is a champion, people diagnose with models/. So that is the one to beat."""
    with _one_at_a_time(workspace):
        if standing_of(workspace).champion or not bundle_in(workspace.models):
            return ""
        digest = bundle_digest(workspace.models)
        decision = _decision(workspace, workspace.models, "It was in use already.", Standing(digest, "", digest))
        record(workspace, [decision])
    return f"Version {decision.version}, which was in use as models/, is the first champion."


def promote_by_hand(workspace: Workspace, name: str) -> str:
    with _one_at_a_time(workspace):
        before, digest = standing_of(workspace), digest_of(workspace, name)
        after = Standing(digest, "" if before.challenger == digest else before.challenger, digest)
        decision = _decision(workspace, folder_of(workspace, digest), "By hand.", after)
        undo = ""
        if before.champion not in ("", digest):
            undo = f" To go back: leafscout promote {version_for(workspace, before.champion)}"
        record(workspace, [decision])
        mirror(workspace)
    return f"Version {decision.version} is the champion.{undo}"


def set_gate_aside(workspace: Workspace, context: TrainingContext) -> int:
    """Marks the new gate photos in data/raw/photos.csv, and returns how many there are."""
    champion = standing_of(workspace).champion
    trained = set(open_bundle(folder_of(workspace, champion)).trained_on) if champion else set()
    if names := choose_gate(context.photos, trained, context.params.promotion.gate_share):
        with raw_table(workspace, context.params) as rows:
            for row in rows:
                if row.photo in names:
                    row.split = "gate"
    return len(names)


def _question(workspace: Workspace) -> str:
    data, rule = read_results(workspace.results).data_hash, read_params(workspace.params).promotion
    return text_digest(bundle_digest(workspace.models), data, rule)


def is_decided(workspace: Workspace) -> bool:
    """Whether the gate's last ruling was on the model in models/. If so, a roll-back since then stays in place."""
    questions = [decision.question for decision in read_decisions(workspace) if decision.question]
    return bool(questions) and questions[-1] == _question(workspace)


def _contest(workspace: Workspace, context: TrainingContext, before: Standing) -> list[Decision]:
    """The decision on the challenger. If only some of its crops pass, a second promotes a model that has those."""
    challenger, question = workspace.models, _question(workspace)
    champion, best = folder_of(workspace, before.champion), folder_of(workspace, before.best)
    answers = {folder: ask_model(context, folder) for folder in {champion, challenger, best}}
    ruling = judge(context.photos, answers[champion], answers[challenger], answers[best], context.params.promotion)
    refused = replace(before, challenger=bundle_digest(challenger))
    if not ruling.promoted:
        return [_decision(workspace, challenger, ruling.reason, refused, question)]
    with scratch_folder(workspace.state) as scratch:
        winner = keep_copy(workspace, merged(ruling.champion, [challenger, champion], scratch / "champion"))
        leader = keep_copy(workspace, merged(ruling.best, [winner, best, champion], scratch / "best"))
    after = Standing(bundle_digest(winner), "", bundle_digest(leader))
    if after.champion == refused.challenger:
        return [_decision(workspace, challenger, ruling.reason, after, question)]
    decisions = [_decision(workspace, challenger, ruling.reason, refused, question)]
    if after.champion != before.champion:
        note = f"It takes {some(ruling.promoted, 20)} from {refused.challenger}, and the rest from {before.champion}."
        decisions.append(_decision(workspace, winner, note, replace(after, challenger=refused.challenger)))
    return decisions


def _announcement(workspace: Workspace, decisions: list[Decision]) -> str:
    first, last = decisions[0], decisions[-1]
    if first.promoted:
        return f"Version {first.version} is the champion. {first.note}"
    if last.promoted:
        outcome = f"is promoted in part, as version {last.version}. {last.note}"
    else:
        champion = version_for(workspace, last.standing.champion)
        outcome = f"is not promoted, and version {champion} stays the champion."
    return f"Version {first.version} {outcome} {first.note} To use it all the same: leafscout promote {first.version}"


def decide(workspace: Workspace, context: TrainingContext) -> str:
    """On the model in models/. Returns what happened, and why."""
    with _one_at_a_time(workspace):
        before, digest, question = standing_of(workspace), bundle_digest(workspace.models), _question(workspace)
        if before.champion in ("", digest):
            note = "The model has not changed." if before.champion else "It is the first."
            after = Standing(digest, "", before.best or digest)
            decisions = [_decision(workspace, workspace.models, note, after, question)]
        else:
            decisions = _contest(workspace, context, before)
        record(workspace, decisions)
    return _announcement(workspace, decisions)
