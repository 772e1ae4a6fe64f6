"""Copies a batch into data/raw, whatever form it came in: photos unchanged, and one table that lists them."""

import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from leafscout.files import file_digest, scratch_folder, text_digest, write_json
from leafscout.lifecycle.raw_table import RawRow, raw_table
from leafscout.lifecycle.workspace import Workspace
from leafscout.params import Params
from leafscout.photos.catalog import Catalog, read_catalog
from leafscout.photos.conventions import VOC_FOLDER
from leafscout.photos.formats import labelme, masks
from leafscout.photos.labelling import Source
from leafscout.photos.names import UNKNOWN, canonical, printable
from leafscout.photos.problems import Problem, refuse_errors, some
from leafscout.photos.record import HEALTHY
from leafscout.photos.tables import COLUMNS, write_table

SAMPLE = 20  # earlier photos that a batch's masks and shape names must agree with


@dataclass(frozen=True)
class Added:
    new: int
    corrected: int
    problems: list[Problem]


def _inside(name: str) -> str:
    """A name that cannot lead out of data/raw."""
    path = PurePosixPath(name)
    if not path.is_absolute() and ".." not in path.parts:
        return name
    return "/".join(["outside", *(part for part in path.parts[-2:] if part.strip("/") not in ("", ".."))])


def _portable(name: str) -> str:
    """A name that a table can hold, and that means the same file on any system."""
    parts = [part.replace("\\", "_").strip() for part in name.split("/")]
    return "/".join("_" if part in ("", ".", "..") else part for part in parts)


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
    if classes := source.mask.classes:
        folder = f"masks/{text_digest(classes.names)[:8]}"
        target = f"{folder}/{VOC_FOLDER}/{name.replace('/', '__')}{PurePosixPath(target).suffix}"
        (staging / folder).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(classes.path, staging / folder / classes.path.name)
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
    labels = source.given_labels if source.photo else entry.labels or ()
    if labels:
        row.set_labels(labels)
    if labels and source.photo and source.photo.labels == (HEALTHY,):
        row.annotation = ""
    if not row.label and (source.doubt or not source.photo):
        row.set_labels([UNKNOWN])  # a blank would mean healthy, if `labels.unlabelled` ever says so
    row.annotation = _stage_annotation(source, _inside(row.photo), staging) or row.annotation
    row.field = printable(field) or entry.field or row.field
    row.group = entry.group or row.group
    row.crop = entry.crop or row.crop
    row.split = entry.split or row.split
    if entry.unpins and row.split == "test":
        row.split = ""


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


def add_batch(workspace: Workspace, catalog: Catalog, params: Params, field: str = "", likely_field: str = "") -> Added:
    """A photo is known by its content, so adding it again only corrects its row. The table changes last.

    `likely_field` goes to photos that are left without one, if it is a field that the workspace has already.
    """
    raw, problems = workspace.raw, []
    if outside := [source.entry.name for source in catalog.sources if _inside(source.entry.name) != source.entry.name]:
        message = f"these lie outside the table's folder, and are kept under data/raw/outside: {some(outside)}"
        problems.append(Problem("warning", "", message))
    with raw_table(workspace, params) as rows, scratch_folder(workspace.state) as staging:
        earlier, before = list(rows), {row.photo: replace(row) for row in rows}
        sizes = {source.entry.path.stat().st_size for source in catalog.sources}
        known = defaultdict(list)
        for row in rows:
            if (path := raw / row.photo).is_file() and path.stat().st_size in sizes:
                known[file_digest(path)].append(row)
        fields = {canonical(row.field): row.field for row in rows}
        taken = {row.photo.casefold() for row in rows}
        batch, touched = 1 + max((row.batch for row in rows), default=0), []
        for source in catalog.sources:
            digest, name = source.picture.file.digest, _portable(_inside(source.entry.name))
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
            row.field = row.field or fields.get(canonical(likely_field), "")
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
