"""What a path holds: each photo with its label and annotation, from a table, folders or an export."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.params import LabelParams
from leafscout.photos import images, tables
from leafscout.photos.attaching import Attacher
from leafscout.photos.entry import Entry, Listing
from leafscout.photos.folder_names import says_nothing, split_in
from leafscout.photos.folder_roles import read_folders
from leafscout.photos.formats import detection
from leafscout.photos.formats.class_lists import LIST_NAME, ClassList, ClassLists, class_lists_among, read_class_list
from leafscout.photos.formats.documents import read_text
from leafscout.photos.inventory import suffix_of, walk
from leafscout.photos.names import Meanings
from leafscout.photos.questions import label_by_tags, read_answers
from leafscout.photos.table_listing import attach_listed, list_table

TABLE_NAMES = ("photos.csv", "photos.tsv", "photos.xlsx")
KEPT_TABLE = re.compile(r"photos\.before-\w+\.csv")  # what `add` keeps of a table that the user wrote
OTHER_TABLES = {".xls", ".ods", ".xlsm"}
ARCHIVES = {".zip", ".tar", ".gz", ".7z", ".rar"}
SIDECARS = {".xmp", ".aae", ".mov", ".mp4", ".thm"}  # that cameras put beside a photo
SIGN_OF_LABELS = re.compile(rb'\.(jpe?g|png|tiff?|webp|heic|bmp)\b|"(bbox|segmentation|points|polygon)"', re.IGNORECASE)


def table_in(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() in TABLE_NAMES), None)


def name_unlisted(table: Path, listing: Listing, exclude: tuple[str, ...] = ()) -> None:
    """The files in a folder that its table leaves out."""
    entries, root = listing.entries, table.parent
    used = {str(path) for entry in entries for path in (entry.path, entry.annotation)} | {str(table)}
    unused = [name for name in walk(root, listing, exclude) if f"{root}/{name}" not in used]
    pictures, others = images.and_other_files(unused)
    photos, masks = images.sort_images(pictures, root, listing, inspect_all=False)
    for photo in photos:
        listing.leave_out(photo.name, f"is not in {table.name}")
    lists = class_lists_among(root, others)
    for name in [*(mask.name for mask in masks), *others]:
        if name not in lists and not KEPT_TABLE.fullmatch(name):
            listing.not_read(name, f"{table.name} does not name it")


def _from_table(table: Path, params: LabelParams) -> Listing:
    listing = Listing()
    list_table(table, listing)
    attach_listed(listing.entries, ClassLists())
    read_answers(listing, Meanings(params), params.question, has_labels=True)
    return listing


def _through_its_table(table: Path, params: LabelParams) -> Listing:
    listing = _from_table(table, params)
    name_unlisted(table, listing, params.exclude)
    rivals = [problem.file for problem in listing.problems if problem.file.lower() in TABLE_NAMES]
    if set(rivals) - {table.name} and not tables.is_as_written(table):
        listing.stop(f"{table.name} and {rivals[-1]} could each be the table; give the right one as the path")
    return listing


def _may_hold_labels(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return bool(SIGN_OF_LABELS.search(stream.read(100_000).replace(b"\0", b"")))
    return True


def _is_split_list(name: str) -> bool:
    """Such as darknet's train.txt, or VOC's ImageSets/Main/test.txt."""
    stem = images.stem_of(name)
    return suffix_of(name) == ".txt" and ("imagesets/" in name.lower() or bool(says_nothing(stem) and split_in(stem)))


def _pin_listed(attacher: Attacher, name: str) -> None:
    stem = images.stem_of(name)
    if not (says_nothing(stem) and split_in(stem) == "test"):
        return
    for line in filter(None, map(str.strip, read_text(attacher.root / name).splitlines())):
        matches = attacher.index.find("", line)
        if len(matches) == 1:
            attacher.entries[matches[0]].split = "test"
            attacher.listing.took("test photos", name)
        elif matches:
            attacher.listing.stop(f"{name} lists {line} as a test photo, but several photos have that name")
        else:
            attacher.listing.not_read(name, f"its line {line}, which is no photo here")


def _pin_folder(listing: Listing, classes: ClassList) -> None:
    folder = "/".join(part for part in classes.test_folder.split("/") if part.strip("."))
    for entry in listing.entries if folder else ():
        if f"/{folder}/" in f"/{entry.name}":
            entry.split = "test"
            listing.took("test photos", classes.path.name)


def _name_other_file(attacher: Attacher, name: str) -> None:
    suffix = suffix_of(name)
    if suffix in tables.SUFFIXES | OTHER_TABLES:
        reason = (
            "a table is read if it is the path given, or is called photos.csv; it needs `photo` and `label` columns"
        )
        attacher.unread(name)
    elif suffix in detection.SUFFIXES | {".jsonl", ".ndjson"}:
        reason = "it is in no annotation format that leafscout reads"
        attacher.unread(name, may_cover_many=_may_hold_labels(attacher.root / name))
    elif suffix in (".yaml", ".yml"):
        reason = "it is not valid YAML with classes under `names`"
    else:
        reason = "unpack it first" if suffix in ARCHIVES else "it is no photo, annotation or table that leafscout reads"
        if suffix not in SIDECARS:
            attacher.unread(name, may_cover_many=False)
    attacher.listing.not_read(name, reason)


def _attach(attacher: Attacher, masks: list[Entry], others: list[str], given: str) -> None:
    """`given` is the annotation file that the user chose, if any, which is then the only one."""
    for name in others:
        if name != given and _is_split_list(name) and not attacher.index.find(name):
            _pin_listed(attacher, name)
        elif given and name != given and suffix_of(name) in detection.SUFFIXES:
            attacher.listing.not_read(name, f"{given} was given instead")
            attacher.unread(name, may_cover_many=_may_hold_labels(attacher.root / name))
        elif suffix_of(name) not in detection.SUFFIXES or not attacher.add_document(name, may_pin=not given):
            _name_other_file(attacher, name)
    for mask in sorted(masks, key=lambda mask: not mask.inspection or mask.inspection.content == "photo"):
        if given:
            attacher.listing.not_read(mask.name, f"{given} was given instead")
            attacher.unread(mask.name)
        else:
            attacher.add_mask(mask)
    attacher.finish()


def _photos_nearby(folder: Path, params: LabelParams) -> tuple[Path, list[str]]:
    """An export often keeps its photos beside the annotations' folder, as in images/ or train2017/."""
    for parent in folder.parents[:3]:
        nearby = [path for path in sorted(parent.glob("*/")) if says_nothing(path.name) and path != folder]
        names = [f"{path.name}/{name}" for path in nearby for name in walk(path, Listing(), params.exclude)]
        if pictures := images.and_other_files(names)[0]:
            return parent, pictures
    return folder, []


def _from_folder(
    folder: Path, params: LabelParams, given: Path | None = None, classes: ClassList | None = None
) -> Listing:
    listing, meanings, root = Listing(), Meanings(params), folder
    pictures, others = images.and_other_files(walk(folder, listing, params.exclude))
    listing.entries, masks = images.sort_images(pictures, root, listing)
    if not listing.entries and (masks or any(suffix_of(name) in detection.SUFFIXES for name in others)):
        root, pictures = _photos_nearby(folder, params)
        listing.entries = images.sort_images(pictures, root, Listing())[0]
        others = [(folder / name).relative_to(root).as_posix() for name in others]
        masks = [replace(mask, name=mask.path.relative_to(root).as_posix()) for mask in masks]
    lists = class_lists_among(root, others)
    for found in [classes] if classes else lists.values():
        _pin_folder(listing, found)
    attacher = Attacher(listing, root, ClassLists(classes, list(lists.values())))
    others = [name for name in others if name not in lists and not (classes and root / name == classes.path)]
    _attach(attacher, masks, others, given.relative_to(root).as_posix() if given else "")
    if root != folder:
        annotated = {entry.folder for entry in listing.entries if entry.annotation or entry.fault}
        listing.entries = [entry for entry in listing.entries if entry.folder in annotated]
    read_answers(listing, meanings, params.question)
    read_folders(listing, root, meanings, params.folders)
    label_by_tags(listing, meanings)
    return listing


def list_photos(source: Path, params: LabelParams) -> Listing:
    source = Path(os.path.abspath(source))  # noqa: PTH100 (links are left as they are)
    suffix = source.suffix.lower()
    if not source.exists():
        raise LeafscoutError(f"{source}: there is no such file or folder")
    if source.is_dir():
        table = table_in(source)
        return _through_its_table(table, params) if table else _from_folder(source, params)
    may_list_classes = LIST_NAME.fullmatch(source.name) or (suffix == ".txt" and not _is_split_list(source.name))
    if may_list_classes and (classes := read_class_list(source)):
        folder = Path(os.path.normpath(source.parent / classes.root))
        return _from_folder(folder if folder.is_dir() else source.parent, params, classes=classes)
    if suffix in tables.SUFFIXES:
        return _from_table(source, params)
    if suffix in detection.SUFFIXES:
        return _from_folder(source.parent, params, given=source)
    if suffix in images.SUFFIXES:
        return Listing([Entry(source.name, source, labels=())])
    if suffix in (".yaml", ".yml"):
        raise LeafscoutError(f"{source}: expected YOLO's description of a set, with its classes under `names`")
    raise LeafscoutError(f"{source}: expected a photo, a folder, a table (.csv or .xlsx) or an annotation export")
