"""The files that name the numbers in YOLO's rows and the values in masks."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from leafscout.errors import LeafscoutError
from leafscout.photos.formats.documents import csv_readings, read_text
from leafscout.photos.names import canonical

LIST_NAME = re.compile(r"(.*\.(ya?ml|names|labels)|.*(class|label|name|categor)[a-z]*\.txt|_classes\.csv)", re.I)
CVAT_ROW = re.compile(r"(.+):(\d+,\d+,\d+):.*")  # labelmap.txt: a name and its colour
NUMBERED_ROW = re.compile(r"(\d+)\s*[,:\s]\s*(.+)")
NOT_A_NAME = re.compile(r"\d+(\.0*)?\s+-?[\d.]+\s.*|.*\.(jpe?g|png)\b.*", re.I)  # a YOLO row, or a photo
BACKGROUND_NAMES = {"background", "bg", "unlabeled", "unlabelled"}
LEVELS_UP = 4


@dataclass(frozen=True)
class ClassList:
    path: Path = field(compare=False)
    names: dict[str, str]  # by number, or by colour as in "255,0,0"
    by_colour: bool = False
    has_keypoints: bool = False
    test_folder: str = field(default="", compare=False)
    root: str = field(default="", compare=False)  # the set's folder, from the list's own

    @property
    def is_for_masks(self) -> bool:
        """YOLO's lists begin with a class, and those of masks with the background."""
        return self.by_colour or canonical(self.names.get("0", "")) in BACKGROUND_NAMES


def _from_yaml(path: Path, text: str) -> ClassList | None:
    if "names" not in text:
        return None
    document = YAML(typ="base").load(text)  # as text, so that the class 01 is not 1
    names = document["names"]
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    test = document.get("test")
    is_held_out = isinstance(test, str) and test not in (document.get("train"), "null")
    listed = {str(int(number)): str(name) for number, name in numbered}
    test_folder = test if is_held_out else ""
    return ClassList(path, listed, False, "kpt_shape" in document, test_folder, str(document.get("path", "")))


def _from_pixel_values(path: Path, text: str) -> ClassList | None:
    """Roboflow's _classes.csv for masks."""
    for rows in csv_readings(text):
        for place, row in enumerate(rows):
            header = list(map(canonical, row))
            if {"pixel_value", "class"} <= set(header):
                value, name = header.index("pixel_value"), header.index("class")
                filled = [cells for cells in rows[place + 1 :] if len(cells) > max(value, name)]
                return ClassList(path, {canonical(cells[value]): cells[name].strip() for cells in filled})
    return None


def _from_lines(lines: list[str]) -> dict[str, str]:
    rows = [NUMBERED_ROW.fullmatch(line) for line in lines]
    if all(rows):
        return {str(int(row[1])): row[2] for row in rows if row}
    names = lines[0].split(",") if len(lines) == 1 else [line for line in lines if line != "__ignore__"]  # LabelMe's -1
    return {str(number): name.strip() for number, name in enumerate(names)}


def read_class_list(path: Path) -> ClassList | None:
    """None where the file is something else."""
    with suppress(LeafscoutError, OSError, YAMLError, KeyError, TypeError, ValueError, RecursionError):
        text = read_text(path)
        if path.suffix.lower() in (".yaml", ".yml"):
            return _from_yaml(path, text)
        lines = [line.strip() for line in text.strip().splitlines() if not line.startswith("#")]
        if path.suffix.lower() == ".csv":
            return _from_pixel_values(path, text)
        if colours := {canonical(row[2]): row[1] for row in map(CVAT_ROW.fullmatch, lines) if row}:
            return ClassList(path, colours, by_colour=True)
        if lines and not any(map(NOT_A_NAME.fullmatch, lines)):
            return ClassList(path, _from_lines(lines))
    return None


def class_lists_among(root: Path, names: Iterable[str]) -> dict[str, ClassList]:
    likely = [name for name in names if LIST_NAME.fullmatch(name.rpartition("/")[2])]
    return {name: found for name in likely if (found := read_class_list(root / name))}


class ClassLists:
    """Finds the list for an annotation: the one that was given, or else the nearest in the set or above it."""

    def __init__(self, given: ClassList | None = None, in_set: Iterable[ClassList] = ()) -> None:
        self.given, self.in_set = given, list(in_set)
        self._in_folder: dict[Path, list[ClassList]] = {}
        self._nearest: dict[Path, list[ClassList]] = {}

    def _lists_in(self, folder: Path) -> list[ClassList]:
        if folder not in self._in_folder:
            _, _, files = next(os.walk(folder), ("", [], []))
            self._in_folder[folder] = list(class_lists_among(folder, sorted(files)).values())
        return self._in_folder[folder]

    def nearest(self, folder: Path) -> list[ClassList]:
        if self.given:
            return [self.given]
        if folder not in self._nearest:
            above = [found for one in [folder, *folder.parents][:LEVELS_UP] for found in self._lists_in(one)]
            lists = {found.path: found for found in above + self.in_set}.values()

            def closeness(found: ClassList) -> tuple[int, bool]:
                return len(os.path.commonpath([folder, found.path.parent])), folder.is_relative_to(found.path.parent)

            best = max(map(closeness, lists), default=None)
            self._nearest[folder] = [found for found in lists if closeness(found) == best]
        return self._nearest[folder]

    def for_rows(self, folder: Path) -> ClassList | None:
        lists = [found for found in self.nearest(folder) if not found.by_colour]
        if other := next((found for found in lists if found.names != lists[0].names), None):
            both = f"{lists[0].path.name} and {other.path.name}"
            raise LeafscoutError(f"the class lists {both} differ; give the right one as the path, or remove the other")
        return max(lists, key=lambda found: found.path.suffix in (".yaml", ".yml"), default=None)
