"""The photos that a table lists, and the annotation files that it names."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from leafscout.errors import LeafscoutError
from leafscout.photos import decoding, tables
from leafscout.photos.entry import Entry, Listing
from leafscout.photos.folder_names import SPLIT_WORDS
from leafscout.photos.formats import detection
from leafscout.photos.formats.class_lists import ClassLists
from leafscout.photos.formats.drawing import Drawing
from leafscout.photos.inventory import suffix_of, walk
from leafscout.photos.names import canonical, folded
from leafscout.photos.pairing import PhotoIndex
from leafscout.photos.problems import Problem

NO_LABELS = "has no `label` column"
SPLITS = {"": "", "gate": "gate"} | {word: "test" if split == "test" else "" for word, split in SPLIT_WORDS.items()}


@functools.lru_cache(maxsize=64)
def _names_in(folder: Path, _changed: int) -> dict[str, list[Path]]:
    names = defaultdict(list)
    for path in folder.iterdir():
        names[folded(path.name)].append(path)
    return names


def _resolve(folder: Path, typed: str) -> Path:
    """A path as typed on Windows or macOS, whose file systems ignore letter case and the form of accents."""
    path = Path(os.path.normpath(os.path.join(folder, typed.replace("\\", "/"))))  # noqa: PTH118 (faster)
    if os.path.lexists(path) or path == path.parent:
        return path
    parent = _resolve(folder, str(path.parent))
    names = _names_in(parent, parent.stat().st_mtime_ns) if os.path.isdir(parent) else {}  # noqa: PTH112
    alike = names.get(folded(path.name), [])
    return alike[0] if len(alike) == 1 else path


def _ends_alike(first: Sequence[str], second: Sequence[str]) -> bool:
    shared = min(len(first), len(second))
    return first[-shared:] == second[-shared:]


def _as_id(name: str) -> str:
    """A spreadsheet drops a number's leading zeros, and pandas adds decimals."""
    return number[1] if (number := re.fullmatch(r"0*(\d+)(\.0+)?", name)) else name


def _locate(folder: Path, typed: Sequence[str], suffixes: set[str]) -> dict[str, list[Path]]:
    """The files that each cell of a column could mean.

    An id without its extension, another computer's path, and the names in a column of which none is found, are looked
    for under the table's folder, among the files whose path ends alike and which no other row has.
    """
    located = {cell: [_resolve(folder, cell)] for cell in typed}
    found = {paths[0] for paths in located.values() if os.path.isfile(paths[0])}  # noqa: PTH113 (it never raises)
    lost = [
        cell
        for cell, (path,) in located.items()
        if path not in found and (not found or PureWindowsPath(cell).anchor or suffix_of(cell) not in suffixes)
    ]
    by_name = defaultdict(list)
    for name in walk(folder, Listing()) if lost else ():
        if suffix_of(name) in suffixes and folder / name not in found:
            file = folded(name.rpartition("/")[2])
            by_name[file].append(name)
            by_name[_as_id(file.rpartition(".")[0])].append(name)
    for cell in lost:
        *parents, file = folded(cell).replace("\\", "/").removeprefix("./").split("/")
        names = [
            name for name in by_name[_as_id(file)] if _ends_alike([*parents, ""], [*folded(name).split("/")[:-1], ""])
        ]
        deepest = max((min(name.count("/"), len(parents)) for name in names), default=0)
        names = [name for name in names if min(name.count("/"), len(parents)) == deepest]
        located[cell] = [folder / name for name in names] or located[cell]
    return located


def _row_labels(row: tables.Row) -> tuple[str, ...]:
    label, listed = row.get("label", ""), row.get("all_labels", "").split(";")
    # In leafscout's own table, `all_labels` begins with the label as it was before any edit.
    if tables.is_own(row) and canonical(label) not in map(canonical, listed):
        listed = listed[1:]
    return tuple(name for name in [*label.split(";"), *listed] if name.strip()) if label else ()


def _entry(row: tables.Row, path: Path, folder: Path) -> Entry:
    name = str(path).removeprefix(f"{folder}{os.sep}")
    if name == str(path) and not Path(row["photo"]).is_absolute():
        name = os.path.relpath(path, folder)
    split = canonical(row.get("split", ""))
    return Entry(
        name=name.replace(os.sep, "/"),
        path=path,
        labels=_row_labels(row),
        field=row.get("field", ""),
        group=row.get("group", ""),
        crop=row.get("crop", ""),
        split=SPLITS.get(split, ""),
        doubt="" if "label" in row else f"its table {NO_LABELS}",
        unpins=bool(split) and not SPLITS.get(split),
        batch=int(batch) if (batch := canonical(row.get("batch", ""))).isdecimal() else 1,
    )


def list_table(table: Path, listing: Listing) -> None:
    """No photo or annotation is opened."""
    rows = tables.read_table(table, listing.problems)
    if unlabelled := next((row for row in rows if "label" not in row), None):
        where = ", ".join([table.name, *unlabelled["row"].split(", ")[:-1]])
        listing.problems.append(Problem("error", where, NO_LABELS))
    usable = [row for row in rows if "\0" not in row["photo"] + row.get("annotation", "")]
    photos = _locate(table.parent, [row["photo"] for row in usable if row["photo"]], decoding.SUFFIXES)
    cells = [row["annotation"] for row in usable if row.get("annotation")]
    annotations = _locate(table.parent, cells, decoding.SUFFIXES | detection.SUFFIXES)
    entries: dict[Path, Entry] = {}
    for row in rows:
        where = f"{table.name}, {row['row']}"
        paths, marks = photos.get(row["photo"], []), annotations.get(row.get("annotation", ""), [])
        if several := next((found for found in (paths, marks) if len(found) > 1), None):
            both = " or ".join(os.path.relpath(path, table.parent) for path in several[:2])
            listing.leave_out(where, f"could mean {both}: give its folder and extension")
            continue
        if not paths:
            listing.leave_out(where, "names no photo")
            continue
        if canonical(row.get("split", "")) not in SPLITS:
            message = f"split `{row['split']}` is unknown: use train, test or nothing"
            listing.problems.append(Problem("error", where, message))
        entry = _entry(row, paths[0], table.parent)
        entry.annotation = marks[0] if marks else None
        if entries.setdefault(entry.path, entry) != entry:
            entries[entry.path].fault = f"is listed again in {where}, with other values"
        entries[entry.path].rows += (row,)
    listing.entries = list(entries.values())
    for what, column in {"labels": "labels", "fields": "field", "test photos": "split"}.items():
        if any(getattr(entry, column) for entry in listing.entries):
            listing.took(what, table.name)


def attach_listed(entries: Sequence[Entry]) -> None:
    """Read each annotation file that a table names, once."""
    sharing, lists = defaultdict(list), ClassLists()
    for entry in entries:
        if entry.annotation and suffix_of(entry.annotation.name) in decoding.SUFFIXES:
            entry.class_lists = tuple(lists.nearest(entry.annotation.parent))
        elif entry.annotation:
            sharing[entry.annotation].append(entry)
    for path, users in sharing.items():
        try:
            if (drawings := detection.read_drawings(path, lists)) is None:
                raise LeafscoutError("is in no annotation format that leafscout reads")
        except LeafscoutError as error:
            drawings = [Drawing(entry.name, fault=str(error)) for entry in users]
        index = PhotoIndex([entry.name for entry in users])
        for drawing in drawings:
            matches = [0] if len(drawings) == len(users) == 1 else index.find("", drawing.photo)
            for entry in (users[number] for number in matches):
                is_ambiguous = len(matches) > 1 or entry.drawing
                if fault := drawing.fault or (is_ambiguous and f"it cannot tell which photo {drawing.photo} is"):
                    entry.fault = f"its annotation {path.name}: {fault}"
                entry.drawing = drawing
        for entry in users:
            entry.doubt = entry.doubt if entry.drawing else f"{path.name} does not list it"
            entry.drawing = entry.drawing or Drawing("")
