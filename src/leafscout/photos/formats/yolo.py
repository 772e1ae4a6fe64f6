"""YOLO text files, with boxes or polygons."""

import re
from pathlib import Path

import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.formats.class_lists import ClassList
from leafscout.photos.formats.documents import read_text
from leafscout.photos.formats.drawing import Drawing, Shape, shape

SLACK = 0.5  # a coordinate further outside the photo than this is in other units
APART = 0.1  # of the photo
POSE = "this is YOLO's format for poses, which is not read; export boxes or polygons"


def looks_like(path: Path) -> bool:
    """Tells a label file from a read-me, a class list or a list of photos."""
    with path.open("rb") as stream:
        start = stream.read(200).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return not start or re.match(rb"\d+(\.0*)?[ \t]+-?[\d.]", start) is not None


def _is_pose(values: list[float]) -> bool:
    """A box and then points in it. In a polygon, the "width and height" would be one more point among the others."""
    if (len(values) - 4) % 3 == 0 and set(values[6::3]) <= {0, 1, 2} and 2 in values[6::3]:
        return True  # each point with its visibility
    if len(values) % 2:
        return False
    points = np.reshape(values, (-1, 2))
    inside = (np.abs(points - points[0]) <= points[1] / 2 + 1e-3).all(axis=1)
    return bool(inside[2:].all() and not inside[1] and np.abs(points[1] - points[0]).max() > APART)


def _shape(name: str, values: list[float]) -> Shape:
    if len(values) > 5 and _is_pose(values):
        raise LeafscoutError(POSE)
    if len(values) > 4 and len(values) % 2:
        raise LeafscoutError("its last column is a confidence or a track's id, so it is a model's prediction, no label")
    if len(values) < 4:
        raise LeafscoutError("expected a class and then a box or a polygon")
    if min(values) < -SLACK or max(values) > 1 + SLACK:
        raise LeafscoutError("coordinates must be fractions of the photo, from 0 to 1")
    if len(values) > 4:
        return shape(name, "polygon", values)
    x, y, width, height = values
    return shape(name, "rectangle", [x - width / 2, y - height / 2, x + width / 2, y + height / 2])


def read(path: Path, classes: ClassList | None) -> list[Drawing]:
    shapes = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            index, *values = map(float, line.split())
            if classes and classes.has_keypoints:
                raise LeafscoutError(POSE)
            if classes and f"{index:g}" not in classes.names:
                raise LeafscoutError(f"class {index:g} is not in {classes.path.name}")
            shapes.append(_shape(classes.names[f"{index:g}"] if classes else f"{index:g}", values))
        except ValueError:
            raise LeafscoutError(f"line {number}: expected numbers, with a point for decimals") from None
        except LeafscoutError as error:
            raise LeafscoutError(f"line {number}: {error}") from None
    return [Drawing("", tuple(shapes), relative=True, numbered=not classes)]
