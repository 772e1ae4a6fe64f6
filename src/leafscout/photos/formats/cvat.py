"""CVAT's XML for images."""

from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.formats import drawing
from leafscout.photos.formats.drawing import Answer, Drawing, Shape, shape

SHAPES = ("box", "ellipse", "mask", "polygon", "polyline", "points")


def _points(element: Element) -> list[list[str]]:
    return [pair.split(",") for pair in element.attrib["points"].split(";")]


def _shape(element: Element) -> Shape:
    given = element.attrib
    name, turn = given["label"], float(given.get("rotation", 0))
    if element.tag == "box":
        points = drawing.corners(*(float(given[key]) for key in ("xtl", "ytl", "xbr", "ybr")))
        if not turn:
            return shape(name, "rectangle", points[::2])
        return shape(name, "polygon", drawing.rotated(points, turn, points.mean(0)))
    if element.tag == "ellipse":
        centre, radii = np.array([given[key] for key in ("cx", "cy", "rx", "ry")], float).reshape(2, 2)
        return shape(name, "polygon", drawing.rotated(drawing.ellipse(centre, radii), turn, centre))
    if element.tag == "mask":
        counts = [int(count) for count in given["rle"].split(",")]
        inside = drawing.run_lengths(counts, int(given["height"]), int(given["width"]))
        return drawing.bitmap_shape(name, inside, (int(given["left"]), int(given["top"])))
    return shape(name, "polygon" if element.tag == "polygon" else "linestrip", _points(element))


def _answers(element: Element) -> tuple[Answer, ...]:
    return drawing.answers_in({entry.get("name"): entry.text for entry in element.findall("attribute")})


def _drawing(image: Element) -> Drawing:
    shapes = []
    for element in image:
        if element.tag in SHAPES:
            is_many = element.tag == "points"
            parts = drawing.separate_points(element.get("label"), _points(element)) if is_many else [_shape(element)]
            shapes += [replace(part, answers=_answers(element)) for part in parts]
    return Drawing(
        image.attrib["name"],
        tuple(shapes),
        drawing.stated_size(image.get("width"), image.get("height")),
        tags=tuple(tag.attrib["label"] for tag in image.findall("tag")),
        answers=tuple(answer for tag in image.findall("tag") for answer in _answers(tag)),
        unread=tuple(f"CVAT's {element.tag}" for element in image if element.tag not in (*SHAPES, "tag")),
        is_test=image.get("subset", "").lower() == "test",
    )


def read(root: Element) -> list[Drawing]:
    if root.find("track") is not None:
        raise LeafscoutError("this is CVAT's format for video; export as `CVAT for images`")
    return [drawing.record(image.get("name", ""), _drawing, image) for image in root.findall("image")]
