"""The photos that paths name, for diagnosis: no labels or annotations are read."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leafscout.console import say
from leafscout.errors import LeafscoutError
from leafscout.photos import tables
from leafscout.photos.listing import Entry, split_images, table_entries, table_in, unlisted, visible_files
from leafscout.photos.problems import Problem, summarise


def _within(source: Path, problems: list[Problem]) -> list[Entry]:
    if not source.is_dir():
        return table_entries(source, problems)
    if table := table_in(source):
        entries = table_entries(table, problems)
        problems += unlisted(table, entries)
        return entries
    photos = split_images(list(visible_files(source)), source)[0]
    return [Entry(path.relative_to(source).as_posix(), path) for path in photos]


def photos_named(paths: Sequence[str | os.PathLike[str]]) -> list[Entry]:
    """A photo goes by its path within its folder or table; given several paths, with that folder in front."""
    entries: list[Entry] = []
    problems: list[Problem] = []
    for given in map(Path, paths):
        if not given.is_dir() and given.suffix.lower() not in tables.SUFFIXES:
            entries.append(Entry(given.as_posix(), given))
            continue
        if not (found := _within(Path(os.path.abspath(given)), problems)):  # noqa: PTH100
            raise LeafscoutError(f"{given} holds no photo")
        folder = Path() if len(paths) == 1 else given if given.is_dir() else given.parent
        entries += [replace(entry, name=(folder / entry.name).as_posix()) for entry in found]
    if left := [problem for problem in problems if problem.severity == "left out"]:
        say(summarise(left))
    return entries
