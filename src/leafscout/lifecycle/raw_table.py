"""data/raw/photos.csv, which lists a workspace's photos, and the locks under which data/raw changes."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from leafscout.errors import LeafscoutError
from leafscout.files import file_digest
from leafscout.lifecycle.workspace import Workspace
from leafscout.params import Params
from leafscout.photos.entry import Listing
from leafscout.photos.listing import list_photos, table_in
from leafscout.photos.names import canonical
from leafscout.photos.problems import refuse_errors
from leafscout.photos.table_listing import list_table
from leafscout.photos.tables import COLUMNS, is_as_written, write_table


@dataclass
class RawRow:
    """A row of data/raw/photos.csv."""

    photo: str
    label: str = ""
    all_labels: str = ""
    annotation: str = ""
    field: str = ""
    group: str = ""
    crop: str = ""
    split: str = ""
    batch: int = 1

    def set_labels(self, labels: Sequence[str]) -> None:
        """Another spelling of the same labels is no correction."""
        if list(map(canonical, labels)) == list(map(canonical, self.all_labels.split(";"))):
            return
        self.label = labels[0] if labels else ""
        self.all_labels = ";".join(dict.fromkeys(labels))


def _rows(raw: Path, params: Params) -> list[RawRow]:
    if not any(raw.glob("*")):
        return []
    if table := table_in(raw):
        list_table(table, listing := Listing())
    else:
        listing = list_photos(raw, params.labels)
        refuse_errors(listing.problems, "data/raw")
    entries = listing.entries
    if any(entry.labels is None and entry.annotation for entry in entries):
        raise LeafscoutError("data/raw holds an export with no photos.csv: move it elsewhere, and `leafscout add` it")
    rows = []
    for entry in entries:
        row = RawRow(entry.name, field=entry.field, group=entry.group, crop=entry.crop, split=entry.split)
        row.batch = entry.batch
        row.set_labels(entry.labels or ())
        if entry.annotation:
            row.annotation = Path(os.path.relpath(entry.annotation, raw)).as_posix()
        rows.append(row)
    return rows


@contextmanager
def _kept_from_dvc(workspace: Workspace) -> Iterator[None]:
    """DVC records what a stage read when the stage ends, so it would take a change made meanwhile as trained on."""
    from dvc.fs import localfs
    from dvc.lock import LockError
    from dvc.rwlock import rwlock

    locks = workspace.root / ".dvc" / "tmp"
    if not locks.parent.is_dir():
        yield
        return
    locks.mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(rwlock(str(locks), localfs, "leafscout", [], [str(workspace.raw)], hardlink=False))
        except LockError:
            raise LeafscoutError(
                "DVC is reading data/raw, so nothing was changed; try again when it has ended"
            ) from None
        yield


@contextmanager
def raw_table(workspace: Workspace, params: Params) -> Iterator[list[RawRow]]:
    """The rows of data/raw/photos.csv, to change in place. It is rewritten only if they do change."""
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / "raw.lock"), _kept_from_dvc(workspace):
        workspace.remove_stale_drafts()
        rows = _rows(workspace.raw, params)
        before = [replace(row) for row in rows]
        yield rows
        if rows != before:
            table = workspace.raw / "photos.csv"
            # A table of the user's own making may hold columns that are not read here.
            if table.exists() and not is_as_written(table):
                shutil.copyfile(table, table.with_name(f"photos.before-{file_digest(table)[:8]}.csv"))
            write_table(table, COLUMNS, map(vars, rows))


def track_raw(workspace: Workspace) -> None:
    """Have DVC record data/raw as it is now."""
    workspace.run("dvc", "add", "data/raw")
