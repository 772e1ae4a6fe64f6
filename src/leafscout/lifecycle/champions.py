"""Puts decisions into force: in the log, in DVC and in git, so that a clone gets the same champion."""

from collections.abc import Sequence

from leafscout.diagnosis.bundle import bundle_in, copy_bundle
from leafscout.files import remove
from leafscout.lifecycle import history
from leafscout.lifecycle.copies import keep_copy
from leafscout.lifecycle.decisions import Decision, read_decisions, write_decisions
from leafscout.lifecycle.store import folder_of
from leafscout.lifecycle.workspace import Workspace


def record(workspace: Workspace, new: Sequence[Decision] = ()) -> None:
    """A model is whole before the log names it, so a kill leaves a champion. Called again, this finishes the job."""
    decisions = [*read_decisions(workspace), *new]
    if not decisions:
        return
    last = decisions[-1]
    wanted = {last.standing.champion, last.standing.best} - {""}
    for digest in wanted:
        if not bundle_in(workspace.champions / digest):
            copy_bundle(folder_of(workspace, digest), workspace.champions / digest)
    write_decisions(workspace, decisions)
    for folder in filter(bundle_in, list(workspace.champions.iterdir())):
        keep_copy(workspace, folder)
        if folder.name not in wanted:
            remove(folder)
    if wanted:
        workspace.run("dvc", "add", "data/champions")
    history.commit(workspace, f"{'Promote' if last.promoted else 'Refuse'} model {last.model}", history.DECISION_FILES)
