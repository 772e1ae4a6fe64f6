"""data/decisions.jsonl: every change of champion and every refusal. Git versions it, and its last line is in force."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from leafscout.diagnosis.bundle import bundle_digest
from leafscout.errors import LeafscoutError
from leafscout.files import read_json, write_text
from leafscout.lifecycle.workspace import Workspace


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True)
class Standing:
    """Models, by their digests. Each is empty where there is none."""

    champion: str = ""
    challenger: str = ""  # the last that was refused, unless another has been promoted since
    best: str = ""  # the highest-scoring champion since a person last chose one


@dataclass(frozen=True)
class Decision:
    model: str  # its digest
    version: str  # its number in the MLflow store of the day
    promoted: bool
    note: str
    standing: Standing  # afterwards
    question: str = ""  # of the gate: a digest of the model, the photos and the rule
    time: str = field(default_factory=_now)

    def __str__(self) -> str:
        return f"{self.time[:16].replace('T', ' ')}, {'promoted' if self.promoted else 'not promoted'}. {self.note}"


def _first_release(workspace: Workspace) -> list[Decision]:
    """It kept both its log and its aliases in .leafscout, by version number, and did not log `promote`."""

    def digest(number: str) -> str:
        return bundle_digest(workspace.copies / number) if (workspace.copies / number).is_dir() else ""

    aliases, log = read_json(workspace.old_aliases), workspace.state / workspace.decisions.name
    found = Standing(**{alias: digest(number) for alias, number in aliases.items()})
    if "champion" in aliases and not found.champion:
        raise LeafscoutError(f"the champion's folder, {workspace.copies / aliases['champion']}, is missing")
    standing, decisions = replace(found, best=found.champion), []
    for entry in map(json.loads, log.read_bytes().splitlines() if log.exists() else []):
        number, reason = entry["version"], entry["note"].partition(". ")[2]
        decisions.append(Decision(digest(number), number, entry["promoted"], reason, standing, time=entry["time"]))
    last_promoted = next((one.model for one in reversed(decisions) if one.promoted), "")
    if last_promoted != standing.champion:
        decisions.append(Decision(standing.champion, aliases["champion"], True, "By hand.", standing))
    return decisions


def read_decisions(workspace: Workspace) -> list[Decision]:
    """The oldest first."""
    path = workspace.decisions
    if not path.exists():
        if workspace.old_aliases.exists():
            return _first_release(workspace)
        if workspace.champions.with_suffix(".dvc").exists():
            raise LeafscoutError(f"{path}, which names the champion, is missing; `git checkout` restores it")
        return []
    try:
        lines = path.read_text("utf-8-sig").split("\n")
        decisions = list(map(TypeAdapter(Decision).validate_json, filter(str.strip, lines)))
    except (ValidationError, UnicodeError):
        decisions = []
    if not decisions:
        raise LeafscoutError(
            f"{path}, which names the champion, is damaged or holds a merge conflict. `git checkout` restores it; "
            "after a merge, keep both sides' lines, with the one that is to hold last"
        )
    return decisions


def standing_of(workspace: Workspace) -> Standing:
    decisions = read_decisions(workspace)
    return decisions[-1].standing if decisions else Standing()


def write_decisions(workspace: Workspace, decisions: Sequence[Decision]) -> None:
    write_text(workspace.decisions, "".join(json.dumps(asdict(one), ensure_ascii=False) + "\n" for one in decisions))
    workspace.old_aliases.unlink(missing_ok=True)
    link = workspace.state / workspace.decisions.name
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(workspace.decisions, workspace.state))
