"""COCO JSON: boxes, polygons and run-length masks."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import MAX_PIXELS
from leafscout.photos.formats import drawing
from leafscout.photos.formats.drawing import Drawing, Shape, bitmap_shape, shape
from leafscout.photos.names import BACKGROUND


def _lies_in(inner: Shape, outer: Shape) -> bool:
    outline = outer.points.astype(np.float32)
    return all(cv2.pointPolygonTest(outline, point, False) >= 0 for point in inner.points.tolist())


def _with_holes(rings: list[Shape]) -> list[Shape]:
    """COCO has no way to write a hole, so tools write it as a polygon inside another of the same annotation."""
    if len(rings) == 1:
        return rings
    boxes = np.array([[*ring.points.min(0), *-ring.points.max(0)] for ring in rings])
    shapes = []
    for ring, box in zip(rings, boxes, strict=True):
        around = np.flatnonzero((boxes < box).all(axis=1))
        depth = sum(_lies_in(ring, rings[number]) for number in around)
        shapes.append(replace(ring, name=BACKGROUND) if depth % 2 else ring)
    return shapes


def _shapes(entry: dict[str, Any], name: str, group: int) -> list[Shape]:
    outline = entry.get("segmentation") or []
    if isinstance(outline, dict):
        height, width = outline["size"]
        if height * width > MAX_PIXELS:
            raise LeafscoutError("a run-length mask is over the limit of 250 megapixels")
        if isinstance(outline["counts"], list):
            return [bitmap_shape(name, drawing.run_lengths(outline["counts"], width, height).T)]
        from pycocotools.mask import decode

        return [bitmap_shape(name, decode(outline))]
    is_flat = outline and not isinstance(outline[0], list)
    if polygons := [points for points in ([outline] if is_flat else outline) if len(points) >= 6]:
        return _with_holes([shape(name, "polygon", points, group) for points in polygons])
    x, y, width, height = map(float, entry["bbox"])
    return [shape(name, "rectangle", [x, y, x + width, y + height])]


def _drawing(image: dict[str, Any], entries: list[dict[str, Any]], names: dict[str, str]) -> Drawing:
    shapes = []
    for number, entry in enumerate(entries):
        answers = drawing.answers_in(entry.get("attributes"))
        for part in entry.get("segments_info", [entry]):
            if (name := names.get(str(part["category_id"]))) is None:
                raise LeafscoutError("a shape has no category, or one that is not listed in `categories`")
            found = _shapes(part, name, number)
            shapes += [replace(one, answers=answers) if answers and one.name == name else one for one in found]
    return Drawing(str(image["file_name"]), tuple(shapes), drawing.stated_size(image.get("width"), image.get("height")))


def read(document: dict[str, Any]) -> list[Drawing]:
    names = {str(category["id"]): category["name"] for category in document["categories"]}
    images, entries = defaultdict(list), defaultdict(list)
    for image in document["images"]:
        images[str(image.get("id"))].append(image)
    for entry in document["annotations"]:
        entries[str(entry.get("image_id"))].append(entry)
    drawings = [Drawing("", fault=f"image {key} is annotated but not listed") for key in entries if key not in images]
    for key, sharing in images.items():
        for image in sharing:
            name = image.get("file_name", "")
            if len(sharing) > 1:
                drawings.append(Drawing(str(name), fault=f"another image has the id {key} too"))
            else:
                drawings.append(drawing.record(name, _drawing, image, entries[key], names))
    return drawings
