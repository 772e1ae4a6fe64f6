"""What a path holds: each photo with its label and annotation, from a table, folders or an export."""

import dataclasses
import functools
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.photos import decoding, tables
from leafscout.photos.formats import detection
from leafscout.photos.formats.drawing import Drawing
from leafscout.photos.names import Meanings, canonical, printable
from leafscout.photos.pairing import CONTAINERS, PhotoIndex, folded, is_mask, is_rendering
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import HEALTHY

SPLITS = {"": "", "train": "", "training": "", "val": "", "valid": "", "validation": "", "test": "test", "gate": "gate"}
PICTURES = "leafscout_pictures"  # the folder that `diagnose` draws in
NOT_PHOTOS = ("__MACOSX", "@eaDir", PICTURES)
WORKSPACE_FOLDERS = (
    *("data/raw", "data/inbox", "data/links", "data/taken"),
    *("mlartifacts", "models", "reports", "src/leafscout"),
)
TABLE_NAMES = ("photos.csv", "photos.tsv", "photos.xlsx")


@dataclass(slots=True)
class Entry:
    name: str  # within its folder or as its table gives it, with forward slashes
    path: Path
    labels: tuple[str, ...] | None = None  # as typed; None where they come from the annotation
    annotation: Path | None = None
    drawing: Drawing | None = None  # None for a mask
    field: str = ""
    group: str = ""
    crop: str = ""
    split: str = ""
    batch: int = 1
    fault: str = ""  # why it is left out
    # Its table names a split other than test, where a blank one would leave a pin as it is.
    unpins: bool = dataclasses.field(default=False, compare=False)

    def __post_init__(self) -> None:
        self.name = printable(self.name)


def visible_files(folder: Path) -> Iterator[Path]:
    """Of a workspace that lies among the photos, none of its own copies and results."""
    seen = set()
    own: set[Path] = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in NOT_PHOTOS)
        if "dvc.yaml" in files and os.path.islink(Path(parent, "src", "leafscout")):  # noqa: PTH114
            own.update(Path(parent, name) for name in WORKSPACE_FOLDERS)
        folders[:] = [name for name in folders if Path(parent, name) not in own]
        if real in seen:
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")


@functools.lru_cache(maxsize=64)
def _names_in(folder: Path, _changed: int) -> dict[str, list[Path]]:
    names = defaultdict(list)
    for path in folder.iterdir():
        names[folded(path.name)].append(path)
    return names


def _resolve(folder: Path, typed: str) -> Path:
    """A path as typed on Windows or macOS, whose file systems ignore letter case and the form of accents."""
    path = Path(os.path.normpath(folder / typed.replace("\\", "/")))
    if os.path.lexists(path) or path == path.parent:
        return path
    parent = _resolve(folder, str(path.parent))
    names = _names_in(parent, parent.stat().st_mtime_ns) if os.path.isdir(parent) else {}  # noqa: PTH112
    alike = names.get(folded(path.name), [])
    return alike[0] if len(alike) == 1 else path


def _attach_listed(entries: list[Entry]) -> None:
    """Read each annotation file that a table names, once."""
    sharing = defaultdict(list)
    for entry in entries:
        if entry.annotation and entry.annotation.suffix.lower() not in decoding.SUFFIXES:
            sharing[entry.annotation].append(entry)
    for path, users in sharing.items():
        try:
            if (drawings := detection.read_drawings(path)) is None:
                raise LeafscoutError("is in no annotation format that leafscout reads")
        except LeafscoutError as error:
            for entry in users:
                entry.fault = f"its annotation {path.name}: {error}"
            continue
        index = PhotoIndex([entry.path for entry in users])
        alone = len(drawings) == len(users) == 1
        for drawing in drawings:
            if len(found := [0] if alone else index.find(path, drawing.photo)) == 1:
                users[found[0]].drawing = drawing
        for entry in users:
            entry.drawing = entry.drawing or Drawing("")


def _row_labels(row: dict[str, str]) -> tuple[str, ...]:
    label, listed = row.get("label", ""), row.get("all_labels", "").split(";")
    # In leafscout's own table, which has every column, `all_labels` begins with the label as it was before any edit.
    is_own_table = row.keys() >= set(tables.COLUMNS)
    if is_own_table and canonical(label) not in map(canonical, listed):
        listed = listed[1:]
    return tuple(name for name in [*label.split(";"), *listed] if name.strip()) if label else ()


def table_entries(table: Path, problems: list[Problem]) -> list[Entry]:
    entries: dict[Path, Entry] = {}
    rows = tables.read_table(table)
    if rows and "label" not in rows[0]:
        problems.append(Problem("error", table.name, "has no `label` column"))
    for row in rows:
        where = f"{table.name}, row {row['row']}"
        if not row["photo"] or "\0" in row["photo"]:
            problems.append(Problem("left out", where, "names no photo"))
            continue
        if (split := canonical(row.get("split", ""))) not in SPLITS:
            problems.append(Problem("error", where, f"split `{row['split']}` is unknown: use train, test or nothing"))
        path = _resolve(table.parent, row["photo"])
        outside = Path(row["photo"]).is_absolute() and not path.is_relative_to(table.parent)
        entry = Entry(
            name=(path if outside else Path(os.path.relpath(path, table.parent))).as_posix(),
            path=path,
            labels=_row_labels(row),
            annotation=_resolve(table.parent, row["annotation"]) if row.get("annotation") else None,
            field=row.get("field", ""),
            group=row.get("group", ""),
            crop=row.get("crop", ""),
            split=SPLITS.get(split, ""),
            unpins=bool(split) and not SPLITS.get(split),
            batch=int(row["batch"]) if row.get("batch", "").isdecimal() else 1,
        )
        if entries.setdefault(path, entry) != entry:
            entries[path].fault = f"is listed again in {where}, with other values"
    return list(entries.values())


def _from_table(table: Path, problems: list[Problem]) -> list[Entry]:
    _attach_listed(entries := table_entries(table, problems))
    return entries


def _attach_found(entries: list[Entry], annotations: list[Path], root: Path, problems: list[Problem]) -> None:
    index = PhotoIndex([entry.path for entry in entries])
    doubled = []
    for path in annotations:
        name = Path(os.path.relpath(path, root)).as_posix()
        try:
            found = [None] if path.suffix.lower() in decoding.SUFFIXES else detection.read_drawings(path) or []
        except LeafscoutError as error:
            problems.append(Problem("left out", name, str(error)))
            for number in index.find(path, ""):
                entries[number].fault = f"its annotation {name} is unreadable"
            continue
        for drawing in found:
            named = drawing.photo if drawing else ""
            # A file for one photo is paired by its own name first: photos get renamed, and the inside goes stale.
            matches = (len(found) == 1 and index.find(path, "")) or index.find(path, named)
            if len(matches) != 1:
                cause = f"could be for {some([entries[n].name for n in matches])}" if matches else "has no photo"
                problems.append(Problem("left out", name, f"the annotation{named and f' of {named}'} {cause}"))
                continue
            entry = entries[matches[0]]
            if entry.annotation and (entry.drawing is None or entry.drawing.shapes or entry.drawing.tags):
                doubled.append(entry.name)
            else:
                entry.annotation, entry.drawing = path, drawing
    if doubled:
        message = f"several annotations for {some(sorted(set(doubled)))}; a mask is used, or else the first by name"
        problems.append(Problem("warning", "", message))


def _label_by_folder(entries: list[Entry], root: Path, meanings: Meanings) -> None:
    """`<label>/` or `<field>/<label>/`, unless the annotations name diseases that the folders do not."""
    parts = [Path(entry.name).parts[:-1] for entry in entries]
    folders = [[part for part in row if canonical(part) not in CONTAINERS and part != ".."] for row in parts]
    names = {meanings.label(row[-1]) for row in folders if row}
    drawings = [entry.drawing for entry in entries if entry.drawing]
    drawn = {meanings.shape(name) for d in drawings for name in (*d.tags, *(shape.name for shape in d.shapes))}
    generic = len(names) > 1 and drawn <= {"symptom", "lesion", "disease", "spot", "background", "ignore"}
    by_folder = not drawn or generic or bool(names & (drawn | {HEALTHY}))
    for entry, row, kept in zip(entries, parts, folders, strict=True):
        entry.split = "test" if "test" in map(canonical, row) else ""
        if by_folder and kept:
            entry.labels, entry.field = (kept[-1],), "/".join(kept[:-1])
        elif not entry.annotation and meanings.label(root.name) == HEALTHY:
            entry.labels = (HEALTHY,)


def _from_folder(folder: Path, only: Path | None, meanings: Meanings, problems: list[Problem]) -> list[Entry]:
    files = list(visible_files(folder))
    photos, masks = split_images(files, folder)
    annotations = [only] if only else masks + [path for path in files if path.suffix.lower() in detection.SUFFIXES]
    if not photos and annotations:
        # An export often keeps its photos beside the annotations' folder.
        beside = (parent / name for parent in folder.parents[:3] for name in ("images", "JPEGImages", "photos"))
        if images := next(filter(Path.is_dir, beside), None):
            folder, photos = images.parent, split_images(list(visible_files(images)), images)[0]
    entries = [Entry(path.relative_to(folder).as_posix(), path) for path in photos]
    _attach_found(entries, annotations, folder, problems)
    _label_by_folder(entries, folder, meanings)
    return entries


def split_images(files: list[Path], root: Path) -> tuple[list[Path], list[Path]]:
    """The photos and the masks among these files."""
    images = [path for path in files if path.suffix.lower() in decoding.SUFFIXES and not is_rendering(path, root)]
    jpegs = {os.path.splitext(path)[0] for path in images if path.suffix.lower() != ".png"}  # noqa: PTH122
    masks = {path for path in images if is_mask(path, root, jpegs)}
    return [path for path in images if path not in masks], sorted(masks)


def table_in(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in TABLE_NAMES), None)


def unlisted(table: Path, entries: list[Entry]) -> list[Problem]:
    """The photos in a folder that its table leaves out."""
    listed = {path for entry in entries for path in (entry.path, entry.annotation)}
    left = (path for path in split_images(list(visible_files(table.parent)), table.parent)[0] if path not in listed)
    return [Problem("left out", path.relative_to(table.parent).as_posix(), f"is not in {table.name}") for path in left]


def list_photos(source: Path, meanings: Meanings, problems: list[Problem]) -> list[Entry]:
    source = Path(os.path.abspath(source))  # noqa: PTH100 (links are left as they are)
    suffix = source.suffix.lower()
    if not source.exists():
        raise LeafscoutError(f"{source}: there is no such file or folder")
    if source.is_dir():
        if not (table := table_in(source)):
            return _from_folder(source, None, meanings, problems)
        entries = _from_table(table, problems)
        problems += unlisted(table, entries)
        return entries
    if suffix in tables.SUFFIXES:
        return _from_table(source, problems)
    if suffix in detection.SUFFIXES:
        return _from_folder(source.parent, source, meanings, problems)
    if suffix in (".yaml", ".yml"):
        return _from_folder(source.parent, None, meanings, problems)
    if suffix in decoding.SUFFIXES:
        return [Entry(source.name, source, labels=())]
    raise LeafscoutError(f"{source}: expected a photo, a folder, a table (.csv or .xlsx) or an annotation export")
