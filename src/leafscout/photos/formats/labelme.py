"""LabelMe JSON: read, and written for `data/raw` and for suggested labels."""

import base64
import io
from dataclasses import replace
from typing import Any

import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.files import text_digest
from leafscout.photos.decoding import MAX_PIXELS, read_header
from leafscout.photos.formats.drawing import (
    Drawing,
    Kind,
    Shape,
    answers_in,
    bitmap_shape,
    ellipse,
    separate_points,
    shape,
    stated_size,
)

MODEL_FLAG = "model_labelled"
KINDS: dict[str, Kind] = {
    "rectangle": "rectangle",
    "polygon": "polygon",
    "oriented_rectangle": "polygon",
    "rotation": "polygon",  # X-AnyLabeling's turned box
    "quadrilateral": "polygon",
    "line": "linestrip",
    "linestrip": "linestrip",
}


def _shape(entry: dict[str, Any]) -> Shape:
    name, kind, points = entry["label"], entry.get("shape_type") or "polygon", entry["points"]
    if kind == "circle":
        radius = np.hypot(*np.subtract(points[1], points[0]))
        return shape(name, "polygon", ellipse(points[0], radius), entry.get("group_id"))
    if kind == "mask":
        image = read_header(io.BytesIO(base64.b64decode(entry["mask"])))
        if image.width * image.height > MAX_PIXELS:
            raise LeafscoutError(f"the mask shape `{name}` is over the limit of 250 megapixels")
        return bitmap_shape(name, np.asarray(image.convert("L")), tuple(np.floor(np.min(points, axis=0))))
    if kind == "point":
        return shape(name, "linestrip", points, entry.get("group_id"))
    if kind == "rectangle" and len(points) > 2:  # X-AnyLabeling gives all four corners
        points = [np.min(points, axis=0), np.max(points, axis=0)]
    if kind not in KINDS:
        raise LeafscoutError(f"the shape type `{kind}` is unknown")
    return shape(name, KINDS[kind], points, entry.get("group_id"))


def _shapes(entry: dict[str, Any]) -> list[Shape]:
    is_many = entry.get("shape_type") == "points"
    parts = separate_points(entry["label"], entry["points"]) if is_many else [_shape(entry)]
    answers = answers_in(entry.get("flags")) + answers_in(entry.get("attributes"))
    return [replace(part, answers=answers) for part in parts] if answers else parts


def _fingerprint(document: dict[str, Any]) -> str:
    shapes = [(entry["label"], np.round(entry["points"]).astype(int).tolist()) for entry in document["shapes"]]
    return text_digest(sorted(shapes), sorted(name for name, ticked in document["flags"].items() if ticked))


def read(document: dict[str, Any]) -> list[Drawing]:
    flags = document.get("flags") or {}
    # A suggestion counts as corrected once anything in it changes, its flag included.
    untouched = bool(flags.get(MODEL_FLAG)) and document.get("suggested") in (None, _fingerprint(document))
    drawing = Drawing(
        photo=document.get("imagePath") or "",
        shapes=tuple(part for entry in document["shapes"] for part in _shapes(entry)),
        size_wh=stated_size(document.get("imageWidth"), document.get("imageHeight")),
        tags=tuple(name for name, ticked in flags.items() if ticked and name != MODEL_FLAG),
        model_labelled=untouched,
    )
    return [drawing]


def document(drawing: Drawing, choices: tuple[str, ...] = ()) -> dict[str, Any]:
    """A drawing in pixels as LabelMe's JSON. `choices` are offered as flags that are not ticked."""
    width, height = drawing.size_wh or (None, None)
    shapes = [
        {
            "label": part.name,
            "points": (part.points - [(0, 0), (1, 1)] if part.bitmap else part.points).round(2).tolist(),
            "group_id": part.group,
            "description": "",
            "shape_type": "point" if len(part.points) == 1 else part.kind,
            "flags": {},
            "mask": base64.b64encode(part.bitmap).decode() or None,
        }
        for part in drawing.shapes
    ]
    result: dict[str, Any] = {
        "version": "5.5.0",
        "flags": dict.fromkeys(choices, False) | dict.fromkeys(drawing.tags, True),
        "shapes": shapes,
        "imagePath": drawing.photo,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }
    if drawing.model_labelled:
        result["flags"][MODEL_FLAG] = True
        result["suggested"] = _fingerprint(result)
    return result
