"""What a path holds: each photo with its label and annotation, from a table, folders or an export."""

import os
import re
from dataclasses import replace
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.params import LabelParams
from leafscout.photos import images, tables
from leafscout.photos.attaching import Attacher
from leafscout.photos.entry import Entry, Listing
from leafscout.photos.folder_names import says_nothing
from leafscout.photos.folder_roles import read_folders
from leafscout.photos.formats import detection
from leafscout.photos.formats.class_lists import LIST_NAME, ClassList, ClassLists, class_lists_among, read_class_list
from leafscout.photos.inventory import suffix_of, walk
from leafscout.photos.names import Meanings
from leafscout.photos.questions import label_by_tags, read_answers
from leafscout.photos.split_lists import is_named_as_split_list, pin_test_folder
from leafscout.photos.table_listing import attach_listed, list_table

TABLE_NAMES = ("photos.csv", "photos.tsv", "photos.xlsx")
KEPT_TABLE = re.compile(r"photos\.before-\w+\.csv")  # what `add` keeps of a table that the user wrote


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
    attach_listed(listing.entries)
    read_answers(listing, Meanings(params), params.question, has_labels=True)
    return listing


def _through_its_table(table: Path, params: LabelParams) -> Listing:
    listing = _from_table(table, params)
    name_unlisted(table, listing, params.exclude)
    rivals = [problem.file for problem in listing.problems if problem.file.lower() in TABLE_NAMES]
    if set(rivals) - {table.name} and not tables.is_as_written(table):
        listing.stop(f"{table.name} and {rivals[-1]} could each be the table; give the right one as the path")
    return listing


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
        listing.entries = images.sort_images(pictures, root, Listing(), inspect_all=False)[0]
        others = [(folder / name).relative_to(root).as_posix() for name in others]
        masks = [replace(mask, name=mask.path.relative_to(root).as_posix()) for mask in masks]
    lists = class_lists_among(root, others)
    for found in [classes] if classes else lists.values():
        pin_test_folder(listing, found)
    attacher = Attacher(listing, root, ClassLists(classes, list(lists.values())))
    others = [name for name in others if name not in lists and not (classes and root / name == classes.path)]
    attacher.attach(masks, others, given.relative_to(root).as_posix() if given else "")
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
    may_list_classes = LIST_NAME.fullmatch(source.name) or (
        suffix == ".txt" and not is_named_as_split_list(source.name)
    )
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
