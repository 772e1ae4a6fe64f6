"""Takes complete batches from data/inbox. Each folder there is one batch."""

import shlex
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.lifecycle.decisions import standing_of
from leafscout.lifecycle.gate.asking import ask_model
from leafscout.lifecycle.gate.contradiction import contradiction
from leafscout.lifecycle.intake import add_batch
from leafscout.lifecycle.stages import open_context
from leafscout.lifecycle.store import folder_of
from leafscout.lifecycle.workspace import Workspace
from leafscout.params import Params
from leafscout.photos.catalog import read_catalog
from leafscout.photos.names import canonical, printable
from leafscout.photos.problems import summarise
from leafscout.photos.record import Photo

QUIET_SECONDS = 5
PARTIAL = {".part", ".partial", ".filepart", ".tmp", ".crdownload", ".download"}


def _state(batch: Path) -> dict[Path, tuple[int, float]]:
    return {path: ((found := path.lstat()).st_size, found.st_ctime) for path in (batch, *batch.rglob("*"))}


def _doubt(workspace: Workspace, batch: Sequence[Photo]) -> str:
    """What speaks against the labels that a batch would add or change."""
    champion = standing_of(workspace).champion
    if not champion:
        return ""
    try:
        workspace.run("dvc", "repro", "catalog")
    except LeafscoutError:  # this batch may be what mends it, and the gate looks at new batches again
        return ""
    context = open_context(workspace)
    known = {photo.digest: photo for photo in context.photos}
    crops = {canonical(photo.crop): photo.crop for photo in context.photos}
    news = []
    for photo in batch:
        old = known.get(photo.digest)
        if not old:
            news.append(replace(photo, crop=crops.get(canonical(photo.crop), photo.crop)))
        elif photo.label != old.label:
            news.append(replace(old, labels=photo.labels))
    answers = ask_model(context, folder_of(workspace, champion), [one for one in news if one.digest not in known])
    return contradiction(news, context.photos, answers)


def _take(workspace: Workspace, batch: Path, params: Params) -> str:
    if not batch.is_dir():
        raise LeafscoutError("a batch is a folder; put this file in one")
    before = _state(batch)
    time.sleep(min(QUIET_SECONDS, max(0, QUIET_SECONDS - time.time() + max(when for _, when in before.values()))))
    if partial := [path.name for path in before if path.suffix.lower() in PARTIAL]:
        raise LeafscoutError(f"it is still being copied ({partial[0]})")
    catalog = read_catalog(batch, params)
    if _state(batch) != before:
        raise LeafscoutError("it is still being copied")
    if faults := [problem for problem in catalog.problems if problem.severity != "warning"]:
        raise LeafscoutError(summarise(faults).replace("left out: ", "").replace("\n", "; "))
    if not any(photo.label for photo in catalog.photos):
        raise LeafscoutError("none of its photos has a label")
    if doubt := _doubt(workspace, [photo for photo in catalog.photos if photo.label]):
        command = f"leafscout add {shlex.quote(f'data/inbox/{batch.name}')}"
        raise LeafscoutError(f"{doubt}. Correct its labels; or if they are right, run: {command}")
    added = add_batch(workspace, catalog, params, likely_field=batch.name)
    kept = workspace.new_taken_folder() / batch.name
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(batch, kept)
    taken = f"Took in {printable(batch.name)}: {added.new} photos added, {added.corrected} corrected."
    return " ".join([taken, catalog.origins, *summarise(catalog.problems).splitlines()])


def take_inbox(workspace: Workspace, params: Params) -> list[str]:
    """What became of each batch. One that is taken moves to data/taken; no file of the user's is deleted."""
    notes = []
    for batch in sorted(workspace.inbox.glob("[!.]*")):
        try:
            notes.append(_take(workspace, batch, params))
        except (LeafscoutError, FileNotFoundError) as error:
            notes.append(printable(f"Left {batch.name} in the inbox: {error}"))
    return notes
