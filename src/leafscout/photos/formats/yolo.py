"""YOLO text files, with boxes or polygons, and the class lists that go with them."""

import functools
import re
from pathlib import Path

from ruamel.yaml import YAML

from leafscout.errors import LeafscoutError
from leafscout.photos.formats.documents import read_text
from leafscout.photos.formats.drawing import Drawing, shape

CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "class_names.txt")
SLACK = 0.5  # a coordinate further outside the photo than this is in other units


def _names_in(path: Path) -> dict[int, str]:
    if path.suffix not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in read_text(path).strip().splitlines()))
    names = YAML(typ="safe").load(read_text(path))["names"]
    return {int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}


_cached_names = functools.lru_cache(maxsize=16)(lambda path, _changed: _names_in(path))


def class_names(annotation: Path) -> dict[int, str]:
    """From the nearest class list, up to three folders above the annotation."""
    for folder in annotation.parents[:3]:
        for name in CLASS_LISTS:
            if (path := folder / name).is_file():
                return _cached_names(path, path.stat().st_mtime_ns)
    return {}


def looks_like(path: Path) -> bool:
    """Tells a label file from a read-me, a class list or a list of photos."""
    with path.open("rb") as stream:
        start = stream.read(200).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return not start or re.match(rb"\d+(\.0*)?[ \t]+-?[\d.]", start) is not None


def read(path: Path) -> list[Drawing]:
    names, shapes = class_names(path), []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        index, *values = map(float, line.split())
        if names and index not in names:
            raise LeafscoutError(f"line {number}: class {index:g} is not in the class list")
        if len(values) != 4 and (len(values) < 6 or len(values) % 2):
            raise LeafscoutError(f"line {number}: expected a class and then a box or a polygon")
        if min(values) < -SLACK or max(values) > 1 + SLACK:
            raise LeafscoutError(f"line {number}: coordinates must be fractions of the photo, from 0 to 1")
        name = names.get(int(index), f"{index:g}")
        if len(values) == 4:
            x, y, width, height = values
            shapes.append(shape(name, "rectangle", [x - width / 2, y - height / 2, x + width / 2, y + height / 2]))
        else:
            shapes.append(shape(name, "polygon", values))
    return [Drawing("", tuple(shapes), relative=True)]
