"""CVAT's XML for images."""

from xml.etree.ElementTree import Element

import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.formats import drawing
from leafscout.photos.formats.drawing import Drawing, Shape, shape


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
    if element.tag in ("polygon", "polyline", "points"):
        kind: drawing.Kind = "polygon" if element.tag == "polygon" else "linestrip"
        return shape(name, kind, [pair.split(",") for pair in given["points"].split(";")])
    raise LeafscoutError(f"CVAT's `{element.tag}` shapes are not read; use boxes, polygons or masks")


def read(root: Element) -> list[Drawing]:
    if root.find("track") is not None:
        raise LeafscoutError("this is CVAT's format for video; export as `CVAT for images`")
    return [
        Drawing(
            image.attrib["name"],
            tuple(_shape(element) for element in image if element.tag != "tag"),
            drawing.stated_size(image.get("width"), image.get("height")),
            tags=tuple(tag.attrib["label"] for tag in image.findall("tag")),
        )
        for image in root.findall("image")
    ]
