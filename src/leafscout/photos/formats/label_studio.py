"""Label Studio's JSON export. Its predictions are a model's, and are not read."""

import re
from typing import Any
from urllib.parse import unquote

import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.formats import drawing
from leafscout.photos.formats.drawing import Drawing, Shape, shape


def _shape(result: dict[str, Any], name: str) -> Shape:
    value = result["value"]
    scale = np.array([result["original_width"], result["original_height"]]) / 100
    if "rle" in value:
        raise LeafscoutError("Label Studio's brush strokes are not read from JSON; export them as PNG masks")
    if "points" in value:
        return shape(name, "polygon", value["points"] * scale)
    origin, turn = (value["x"], value["y"]) * scale, value.get("rotation", 0)
    if "radiusX" in value:
        outline = drawing.ellipse(origin, (value["radiusX"], value["radiusY"]) * scale)
    elif "height" in value:
        outline = drawing.corners(*origin, *(origin + (value["width"], value["height"]) * scale))
        if not turn:
            return shape(name, "rectangle", outline[::2])
    else:
        return shape(name, "linestrip", origin)
    return shape(name, "polygon", drawing.rotated(outline, turn, origin))


def _photo_name(task: dict[str, Any]) -> str:
    address = task["data"].get("image") or next(iter(task["data"].values()))
    name = unquote(address.split("?d=")[-1].split("?")[0])
    return re.sub(r"^.*/upload/\d+/[0-9a-f]{8}-", "", name)  # the prefix that an upload gets


def read(tasks: list[dict[str, Any]]) -> list[Drawing]:
    drawings = []
    for task in tasks:
        done = [entry for entry in task.get("annotations", []) if not entry.get("was_cancelled")]
        # The one marked as ground truth, or else the latest.
        results = max(done[::-1], key=lambda entry: bool(entry.get("ground_truth")))["result"] if done else []
        shapes, tags, size = [], [], None
        for result in results:
            if result["type"] == "choices":
                tags += result["value"]["choices"]
            elif result["type"].endswith("labels"):
                shapes += [_shape(result, name) for name in result["value"][result["type"]]]
                size = drawing.stated_size(result["original_width"], result["original_height"])
        drawings.append(Drawing(_photo_name(task), tuple(shapes), size, tags=tuple(tags)))
    return drawings
