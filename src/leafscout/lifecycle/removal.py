"""Takes photos out of data/raw. They are kept in data/taken, as a batch that can be added again."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import file_digest
from leafscout.lifecycle.raw_table import RawRow, raw_table
from leafscout.lifecycle.workspace import Workspace
from leafscout.params import Params
from leafscout.photos.conventions import VOC_FOLDER
from leafscout.photos.formats.class_lists import ClassLists
from leafscout.photos.tables import COLUMNS, write_table


@dataclass(frozen=True)
class Removed:
    count: int
    kept_in: Path


def _has_content_of(path: Path, copy: Path) -> bool:
    return path.is_file() and path.stat().st_size == copy.stat().st_size and file_digest(path) == file_digest(copy)


def _rows_meant(given: str, rows: Sequence[RawRow], raw: Path) -> list[RawRow]:
    path = Path(given)
    by_name = [row for row in rows if row.photo == given]
    if not path.is_file():
        return by_name
    if path.resolve().is_relative_to(raw):
        return [row for row in rows if raw / row.photo == path.resolve()]
    by_content = [row for row in rows if _has_content_of(raw / row.photo, path)]
    if by_name and by_name[0] not in by_content:
        raise LeafscoutError(
            f"{given} is a file here, and also the name of another photo in data/raw: give a full path"
        )
    return by_content


def _files_of(rows: Sequence[RawRow], raw: Path) -> set[str]:
    """Those that lie in data/raw. A table of the user's own may name others, which stay where they are."""
    names = {name for row in rows for name in (row.photo, row.annotation) if name}
    return {name for name in names if (raw / name).is_file() and (raw / name).resolve().is_relative_to(raw)}


def remove_photos(workspace: Workspace, given: Sequence[str], params: Params) -> Removed:
    """All of them or none. A file is deleted only once it has been copied and the table no longer lists it."""
    raw, kept_in = workspace.raw.resolve(), workspace.new_taken_folder() / "removed"
    with raw_table(workspace, params) as rows:
        leaving: dict[str, RawRow] = {}
        for name in given:
            meant = _rows_meant(name, rows, raw)
            if not meant:
                raise LeafscoutError(f"{name} is no photo in data/raw/photos.csv, so nothing was removed")
            leaving |= {row.photo: row for row in meant}
        files = _files_of(list(leaving.values()), raw)
        for name in files:
            folder = (raw / name).parent
            lists = ClassLists().nearest(folder) if folder.name == VOC_FOLDER else []
            for source in (raw / name, *(found.path for found in lists if found.path.is_relative_to(raw))):
                target = kept_in / source.relative_to(raw)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
        write_table(kept_in / "photos.csv", COLUMNS, map(vars, leaving.values()))
        rows[:] = [row for row in rows if row.photo not in leaving]
    for name in files - _files_of(rows, raw):
        (raw / name).unlink()
    return Removed(len(leaving), kept_in)
