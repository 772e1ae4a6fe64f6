"""COCO JSON: boxes, polygons and run-length masks."""

from collections import defaultdict
from typing import Any

from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import MAX_PIXELS
from leafscout.photos.formats.drawing import Drawing, Shape, bitmap_shape, run_lengths, shape, stated_size


def _shapes(entry: dict[str, Any], name: str, group: int) -> list[Shape]:
    outline = entry.get("segmentation")
    if isinstance(outline, dict):
        height, width = outline["size"]
        if height * width > MAX_PIXELS:
            raise LeafscoutError("a run-length mask is over the limit of 250 megapixels")
        if isinstance(outline["counts"], list):
            return [bitmap_shape(name, run_lengths(outline["counts"], width, height).T)]
        from pycocotools.mask import decode

        return [bitmap_shape(name, decode(outline))]
    if polygons := [points for points in outline or [] if len(points) >= 6]:
        return [shape(name, "polygon", points, group) for points in polygons]
    x, y, width, height = map(float, entry["bbox"])
    return [shape(name, "rectangle", [x, y, x + width, y + height])]


def read(document: dict[str, Any]) -> list[Drawing]:
    names = {category["id"]: category["name"] for category in document["categories"]}
    shapes: dict[object, list[Shape]] = defaultdict(list)
    for number, entry in enumerate(document["annotations"]):
        for part in entry.get("segments_info", [entry]):
            if part["category_id"] not in names:
                raise LeafscoutError(f"category {part['category_id']} is used but not listed in `categories`")
            shapes[entry["image_id"]] += _shapes(part, names[part["category_id"]], number)
    if unknown := shapes.keys() - {image["id"] for image in document["images"]}:
        raise LeafscoutError(f"image {next(iter(unknown))} is annotated but not listed in `images`")
    return [
        Drawing(image["file_name"], tuple(shapes[image["id"]]), stated_size(image.get("width"), image.get("height")))
        for image in document["images"]
    ]
