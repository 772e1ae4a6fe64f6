"""The photos to diagnose, from paths or from memory. No annotation is read."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from leafscout.console import say
from leafscout.errors import LeafscoutError
from leafscout.photos import images, tables
from leafscout.photos.decoding import ImageSource
from leafscout.photos.entry import Entry, Listing
from leafscout.photos.inventory import walk
from leafscout.photos.listing import name_unlisted, table_in
from leafscout.photos.metadata import Capture
from leafscout.photos.problems import summarise
from leafscout.photos.table_cells import carried_cells, stated_captures
from leafscout.photos.table_listing import list_table

PathLike = str | os.PathLike[str]
Given = PathLike | bytes | bytearray | io.BufferedIOBase | Image.Image | np.ndarray


@dataclass(frozen=True)
class NewPhoto:
    name: str
    source: ImageSource
    crop: str = ""
    stated: Capture = field(default_factory=Capture)  # by its table, which overrules its EXIF
    carried: dict[str, str] = field(default_factory=dict)  # the other cells of its row there

    @classmethod
    def listed(cls, entry: Entry) -> "NewPhoto":
        return cls(entry.name, entry.path, entry.crop)


def _with_cells(entries: list[Entry], path: Path) -> list[NewPhoto]:
    try:
        captures = stated_captures([entry.rows for entry in entries])
    except LeafscoutError as error:
        raise LeafscoutError(f"{path}: {error}") from None
    return [
        NewPhoto(entry.name, entry.path, entry.crop, capture, carried_cells(entry.rows))
        for entry, capture in zip(entries, captures, strict=True)
    ]


def _within(source: Path) -> list[Entry]:
    """Every other file in a folder is named."""
    listing = Listing()
    if not source.is_dir():
        list_table(source, listing)
    elif table := table_in(source):
        list_table(table, listing)
        name_unlisted(table, listing)
    else:
        pictures, others = images.and_other_files(walk(source, listing))
        listing.entries, masks = images.sort_images(pictures, source, listing, inspect_all=False)
        for mask in masks:
            listing.not_read(mask.name, "it is a mask; to diagnose it all the same, give its own path")
        for name in others:
            listing.not_read(name, "it is no photo")
    # A table's errors are about its labels and splits, which play no part here.
    if passed_over := [problem for problem in listing.problems if problem.severity != "error"]:
        say(summarise(passed_over))
    return listing.entries


def entries_at(path: Path, alone: bool) -> list[Entry]:
    """A photo goes by its path within its folder or table; given several paths, with that folder in front."""
    if not path.is_dir() and path.suffix.lower() not in tables.SUFFIXES:
        return [Entry(path.as_posix(), path)]
    entries = _within(Path(os.path.abspath(path)))  # noqa: PTH100
    if not entries:
        raise LeafscoutError(f"{path} holds no photo")
    if not alone:
        folder = path if path.is_dir() else path.parent
        for entry in entries:
            entry.name = (folder / entry.name).as_posix()
    return entries


def _each(given: object) -> list[object]:
    is_one_array = isinstance(given, np.ndarray) and given.ndim != 4
    if is_one_array or isinstance(given, str | bytes | bytearray | io.IOBase) or not isinstance(given, Iterable):
        return [given]
    return list(given)


def new_photos(given: Given | Iterable[Given]) -> list[NewPhoto]:
    """An image in memory goes by its position among what was given."""
    items = _each(given)
    photos = []
    for position, item in enumerate(items):
        if isinstance(item, str | os.PathLike):
            photos += _with_cells(entries_at(Path(item), alone=len(items) == 1), Path(item))
        elif isinstance(item, io.BufferedIOBase):
            photos.append(NewPhoto(str(position), item.read()))
        elif isinstance(item, bytes | bytearray):
            photos.append(NewPhoto(str(position), bytes(item)))
        elif isinstance(item, Image.Image | np.ndarray):
            photos.append(NewPhoto(str(position), item))
        else:
            raise LeafscoutError(
                f"cannot diagnose a {type(item).__name__}: give a path, a file's bytes, a PIL image or an RGB array"
            )
    return photos
