"""Label Studio's JSON export. Its predictions are a model's, and are not read."""

import io
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import MAX_PIXELS, SUFFIXES
from leafscout.photos.formats import drawing
from leafscout.photos.formats.drawing import Answer, Drawing, Shape, shape
from leafscout.photos.names import SYMPTOM

OUTLINE_KEYS = {"x", "points", "rle"}


def _brush(packed: list[int], rows: int, columns: int) -> np.ndarray:
    """An RGBA layer, packed in bits: a header, and then runs of one repeated value or of values spelt out."""
    bits = io.StringIO("".join(f"{byte:08b}" for byte in packed))

    def take(count: int) -> int:
        return int(bits.read(count), 2)

    total, value_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if rows * columns > MAX_PIXELS or total != 4 * rows * columns:
        raise LeafscoutError("a brush stroke does not match its photo's size")
    layer, start = np.zeros(total, np.uint8), 0
    while start < total:
        is_repeated = take(1)
        length = take(length_bits[take(2)]) + 1
        layer[start : start + length] = take(value_bits) if is_repeated else [take(value_bits) for _ in range(length)]
        start += length
    alpha = layer[3::4].reshape(rows, columns)
    return alpha > alpha.max() // 2


def _shape(result: dict[str, Any], name: str) -> Shape:
    value = result["value"]
    scale = np.array([result["original_width"], result["original_height"]]) / 100
    if "rle" in value:
        return drawing.bitmap_shape(name, _brush(value["rle"], result["original_height"], result["original_width"]))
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
    texts = [value for value in task["data"].values() if isinstance(value, str)]
    names = [unquote(text.split("?d=")[-1].split("?")[0]) for text in texts]
    name = next((name for name in names if PurePosixPath(name).suffix.lower() in SUFFIXES), "".join(names[:1]))
    return re.sub(r"^.*/upload/\d+/", "", name)


def _answers(result: dict[str, Any]) -> list[Answer]:
    value = result["value"]
    choices = [Answer(result.get("from_name", "choice"), str(choice)) for choice in value.get("choices", ())]
    return choices + [Answer("taxonomy", str(path[-1])) for path in value.get("taxonomy", ())]


def _read_results(name: str, results: list[dict[str, Any]]) -> Drawing:
    regions = defaultdict(list)  # a region's outline, name and choices are results with one id
    for number, result in enumerate(results):
        if "value" in result:
            regions[result.get("id", number)].append(result)
    answers: list[Answer] = []
    shapes, unread, size = [], [], None
    for parts in regions.values():
        said = tuple(answer for part in parts for answer in _answers(part))
        outline = next((part for part in parts if not OUTLINE_KEYS.isdisjoint(part["value"])), None)
        if outline:
            names = [name for part in parts if part["type"].endswith("labels") for name in part["value"][part["type"]]]
            shapes += [replace(_shape(outline, name), answers=said) for name in names or [SYMPTOM]]
            size = drawing.stated_size(outline["original_width"], outline["original_height"])
        elif said:
            answers += said
        else:
            unread.append(f"Label Studio's {parts[0]['type']}")
    return Drawing(name, tuple(shapes), size, answers=tuple(answers), unread=tuple(unread))


def _drawing(task: dict[str, Any]) -> Drawing:
    """Of several annotations, the one marked as ground truth; or the latest, if they name the same things."""
    name, given = _photo_name(task), task.get("annotations", [])
    done = [entry for entry in given if not entry.get("was_cancelled")]
    if not done:
        return Drawing(name, unread=("a task skipped in Label Studio",) if given else ())
    trusted = [entry for entry in done if entry.get("ground_truth")] or done
    drawings = [_read_results(name, entry["result"]) for entry in trusted]
    if any(one.names != drawings[-1].names for one in drawings):
        raise LeafscoutError("its annotations disagree; mark one as the ground truth")
    return drawings[-1]


def read(tasks: list[dict[str, Any]]) -> list[Drawing]:
    return [drawing.record(_photo_name(task) if "data" in task else "", _drawing, task) for task in tasks]
