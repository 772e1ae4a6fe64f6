"""Copies a batch into data/raw, whatever form it came in: photos unchanged, and one table that lists them."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from filelock import FileLock

from leafscout.errors import LeafscoutError
from leafscout.files import file_digest, text_digest, write_json, write_text
from leafscout.lifecycle.workspace import Workspace
from leafscout.params import Params
from leafscout.photos.catalog import Catalog, Source, read_catalog
from leafscout.photos.formats import labelme, masks, yolo
from leafscout.photos.listing import list_photos, table_entries, table_in
from leafscout.photos.names import Meanings
from leafscout.photos.problems import Problem, refuse_errors, some
from leafscout.photos.record import HEALTHY
from leafscout.photos.tables import COLUMNS, write_table

SAMPLE = 20  # earlier photos that a batch's masks and shape names must agree with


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
        self.label = labels[0] if labels else ""
        self.all_labels = ";".join(dict.fromkeys(labels))


@dataclass(frozen=True)
class Added:
    new: int
    corrected: int
    problems: list[Problem]


def _rows(raw: Path, params: Params) -> list[RawRow]:
    if not any(raw.glob("*")):
        return []
    table = table_in(raw)
    entries = table_entries(table, []) if table else list_photos(raw, Meanings(params.labels), [])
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
def raw_table(workspace: Workspace, params: Params) -> Iterator[list[RawRow]]:
    """The rows of data/raw/photos.csv, to change in place. It is rewritten only if they do change."""
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / "raw.lock"):
        rows = _rows(workspace.raw, params)
        before = [replace(row) for row in rows]
        yield rows
        if rows != before:
            table = workspace.raw / "photos.csv"
            # A table of the user's own making may hold columns that are not read here.
            if table.exists() and table.read_bytes().splitlines()[:1] != [",".join(COLUMNS).encode()]:
                shutil.copyfile(table, table.with_name(f"photos.before-{file_digest(table)[:8]}.csv"))
            write_table(table, COLUMNS, map(vars, rows))


def _inside(name: str) -> str:
    """A name that cannot lead out of data/raw."""
    path = PurePosixPath(name)
    if not path.is_absolute() and ".." not in path.parts:
        return name
    return "/".join(["outside", *(part for part in path.parts[-2:] if part.strip("/") not in ("", ".."))])


def _stage_annotation(source: Source, name: str, staging: Path) -> str:
    """Masks are copied. Drawings of every format become LabelMe's JSON, upright, with their names as they were."""
    entry = source.entry
    if entry.drawing and entry.drawing.shapes and not entry.drawing.model_labelled:
        target = f"annotations/{name}.json"
        drawing = replace(entry.drawing, photo="../" * target.count("/") + name, tags=())
        write_json(staging / target, labelme.document(drawing))
        return target
    if not (source.mask and entry.annotation):
        return ""
    target = f"masks/{name}{entry.annotation.suffix.lower() if source.turn == 1 else '.png'}"
    if entry.annotation.parent.name == "SegmentationClass" and (classes := yolo.class_names(entry.annotation)):
        folder = f"masks/{text_digest(classes)[:8]}"
        write_text(staging / folder / "class_names.txt", "\n".join(classes.values()))
        target = f"{folder}/SegmentationClass/{name.replace('/', '__')}.png"
    (staging / target).parent.mkdir(parents=True, exist_ok=True)
    if source.turn == 1:
        shutil.copyfile(entry.annotation, staging / target)
    else:
        mask = masks.load(entry.annotation, source.turn)
        (mask.convert("I;16") if mask.mode == "I" else mask).save(staging / target)
    return target


def _update(row: RawRow, source: Source, field: str, staging: Path) -> None:
    """With what this batch says of the photo. What it leaves blank stays as it was."""
    entry = source.entry
    labels = source.photo.labels if source.photo else entry.labels or ()
    if labels:
        row.set_labels(labels)
    if labels == (HEALTHY,):
        row.annotation = ""
    row.annotation = _stage_annotation(source, _inside(row.photo), staging) or row.annotation
    row.field = field or entry.field or row.field
    row.group = entry.group or row.group
    row.crop = entry.crop or row.crop
    row.split = entry.split or row.split


def _check_together(touched: list[RawRow], earlier: list[RawRow], raw: Path, staging: Path, params: Params) -> None:
    """A batch that reads well alone may still use mask values or shape names that the workspace does not."""

    def path_of(name: str) -> str:
        folder = staging if (staging / name).exists() else raw
        return str(folder / name) if name else ""

    def located(row: RawRow) -> RawRow:
        return replace(row, photo=path_of(row.photo), annotation=path_of(row.annotation))

    marked = [row for row in earlier if row.annotation]
    if marked and any(row.annotation for row in touched):
        sample = marked[:: max(1, len(marked) // SAMPLE)] + list({row.all_labels: row for row in earlier}.values())
        with tempfile.TemporaryDirectory() as folder:
            write_table(table := Path(folder, "photos.csv"), COLUMNS, [vars(located(row)) for row in touched + sample])
            refuse_errors(read_catalog(table, params).problems, "Together with the photos in data/raw, this batch")


def add_batch(workspace: Workspace, catalog: Catalog, params: Params, field: str = "") -> Added:
    """A photo is known by its content, so adding it again only corrects its row. The table changes last."""
    raw, problems = workspace.raw, []
    if outside := [source.entry.name for source in catalog.sources if _inside(source.entry.name) != source.entry.name]:
        message = f"these lie outside the table's folder, and are kept under data/raw/outside: {some(outside)}"
        problems.append(Problem("warning", "", message))
    with raw_table(workspace, params) as rows, tempfile.TemporaryDirectory(dir=workspace.state) as folder:
        staging, earlier, before = Path(folder), list(rows), {row.photo: replace(row) for row in rows}
        sizes = {source.entry.path.stat().st_size for source in catalog.sources}
        known = defaultdict(list)
        for row in rows:
            if (path := raw / row.photo).is_file() and path.stat().st_size in sizes:
                known[file_digest(path)].append(row)
        taken = {row.photo.casefold() for row in rows}
        batch, touched = 1 + max((row.batch for row in rows), default=0), []
        for source in catalog.sources:
            digest, name = source.picture.file.digest, _inside(source.entry.name)
            spare = f"{PurePosixPath(name).with_suffix('')}-{digest[:8]}{PurePosixPath(name).suffix}"
            same = sorted(known[digest], key=lambda row: row.photo not in (name, spare))
            if not same:
                clash = name.casefold() in taken or ((raw / name).exists() and file_digest(raw / name) != digest)
                name = spare if clash else name
                taken.add(name.casefold())
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source.entry.path, staging / name)
                rows.append(RawRow(name, batch=batch))
            row = same[0] if same else rows[-1]
            _update(row, source, field, staging)
            touched.append(row)
        _check_together(touched, earlier, raw, staging, params)
        replaced = set()
        for path in [path for path in staging.rglob("*") if path.is_file()]:
            target = raw / path.relative_to(staging)
            if not target.exists() or file_digest(target) != file_digest(path):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(path, target)
                replaced.add(path.relative_to(staging).as_posix())
        corrected = sum(row != before[row.photo] or row.annotation in replaced for row in earlier)
        return Added(len(rows) - len(earlier), corrected, problems)
