"""Turns a mask or a drawing into regions of disease and a symptom map, in the upright photo."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import read_header, turned
from leafscout.photos.formats import masks
from leafscout.photos.formats.drawing import Drawing, Shape
from leafscout.photos.names import BACKGROUND, IGNORE, PLANT, canonical
from leafscout.photos.record import HEALTHY, IGNORED, SOUND, SPECK, STROKE, Region

MAP_SIDE = 2048  # a symptom map is reduced by a whole factor until it fits
JOINED_WITHIN = 0.01  # of the long side: specks this close are one region
WHOLE_FRAME = 0.98  # of its area
Layers = dict[str, np.ndarray]  # by a disease's name, PLANT or IGNORE: 255 where that is marked


@dataclass
class Symptoms:
    regions: list[Region] = field(default_factory=list)
    areas: Counter[str] = field(default_factory=Counter)
    layers: Layers = field(default_factory=dict)  # none where only boxes were drawn
    tissues: Layers = field(default_factory=dict)  # true to area, with the plant


def encoded(layers: Layers, labels: tuple[str, ...]) -> bytes:
    """As a PNG with the codes of `Photo.symptoms`."""
    if not layers:
        return b""
    codes = {PLANT: SOUND, IGNORE: IGNORED} | {label: number for number, label in enumerate(labels, 1)}
    canvas = np.zeros_like(next(iter(layers.values())))
    for name, code in codes.items():
        if name in layers:
            np.putmask(canvas, layers[name], code)
    return cv2.imencode(".png", canvas)[1].tobytes()


def _step(size: Iterable[int]) -> int:
    return math.ceil(max(size) / MAP_SIDE)


def _reduced(layer: np.ndarray) -> np.ndarray:
    """Keeps every marked pixel, however small the lesion."""
    step = _step(layer.shape)
    return np.ascontiguousarray(cv2.dilate(layer, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step])


def _sampled(layer: np.ndarray) -> np.ndarray:
    """Keeps the marked share of the pixels."""
    map_wh = np.ceil(np.divide(layer.shape[::-1], _step(layer.shape))).astype(int)
    return cv2.resize(layer, map_wh.tolist(), interpolation=cv2.INTER_NEAREST_EXACT)


def _components(layer: np.ndarray) -> list[np.ndarray]:
    gap = max(1, round(JOINED_WITHIN * max(layer.shape)))
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(layer, np.ones((gap, gap), np.uint8)))
    boxes = []
    for number, (left, top, width, height, _) in enumerate(stats[1:], 1):
        area = np.s_[top : top + height, left : left + width]
        x, y, w, h = cv2.boundingRect(layer[area] * (numbers[area] == number))
        boxes.append(np.array([left + x, top + y, left + x + w, top + y + h]))
    return [box for box in boxes if max(box[2:] - box[:2]) >= SPECK * max(layer.shape)] or boxes


def from_mask(path: Path, turn: int, meanings: Iterable[tuple[masks.Level, str]], size_wh: tuple[int, int]) -> Symptoms:
    found = Symptoms()
    wanted = [(level, name) for level, name in meanings if name not in (BACKGROUND, HEALTHY)]
    pixels = np.asarray(masks.load(path, turn)) if wanted else np.empty(0)
    for level, name in wanted:
        layer = masks.select(pixels, level)
        found.tissues[name] = _sampled(layer) | found.tissues.get(name, np.uint8(0))
        if name != PLANT:
            found.layers[name] = _reduced(layer) | found.layers.get(name, np.uint8(0))
    for name, layer in found.layers.items():
        if name != IGNORE:
            scale = np.tile(np.divide(size_wh, layer.shape[::-1]), 2)
            found.regions += [Region(name, tuple((box * scale).round(2).tolist())) for box in _components(layer)]
            found.areas[name] = cv2.countNonZero(layer)
    return found


def _turn_points(points: np.ndarray, turn: int) -> np.ndarray:
    """Fractions of the stored photo, as fractions of the upright one."""
    x, y = points.T[::-1] if turn >= 5 else points.T
    return np.c_[1 - x if turn in (2, 3, 6, 7) else x, 1 - y if turn in (3, 4, 7, 8) else y]


def in_upright_pixels(drawing: Drawing, turn: int, size_wh: tuple[int, int]) -> Drawing:
    frame = (1, 1) if drawing.relative else drawing.size_wh or (size_wh[::-1] if turn >= 5 else size_wh)
    shapes = []
    for shape in drawing.shapes:
        points, bitmap = _turn_points(shape.points / frame, turn) * size_wh, shape.bitmap
        if shape.kind in ("rectangle", "mask"):
            points = np.array([points.min(0), points.max(0)])
        if bitmap and turn > 1:
            turned(read_header(io.BytesIO(bitmap)), turn).save(stream := io.BytesIO(), "PNG")
            bitmap = stream.getvalue()
        shapes.append(replace(shape, points=points, bitmap=bitmap))
    return replace(drawing, shapes=tuple(shapes), size_wh=size_wh, relative=False)


def _fill(layer: np.ndarray, points: np.ndarray) -> None:
    """By winding number. OpenCV's even-odd rule would leave holes where an outline crosses itself."""
    left, top = np.floor(points.min(0)).clip(0, layer.shape[::-1]).astype(int)
    right, bottom = np.ceil(points.max(0)).clip(0, layer.shape[::-1]).astype(int)
    winding = np.zeros((bottom - top, right - left + 1), np.int16)
    for (x0, y0), (x1, y1) in zip(points, np.roll(points, -1, axis=0), strict=True):
        rows = np.arange(max(top, math.ceil(min(y0, y1) - 0.5)), min(bottom, math.ceil(max(y0, y1) - 0.5)))
        if len(rows):
            crossings = np.ceil(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5).clip(left, right).astype(int)
            winding[rows - top, crossings - left] += 1 if y1 > y0 else -1
    layer[top:bottom, left:right][winding.cumsum(1)[:, :-1] != 0] = 255


def _paint(layer: np.ndarray, shape: Shape, scale: np.ndarray) -> None:
    points = shape.points * scale
    whole = np.floor(points).clip(-1e6, 1e6).astype(np.int32)
    if shape.kind == "rectangle":
        cv2.rectangle(layer, whole[0].tolist(), (np.ceil(points[1]).clip(0, 1e6) - 1).astype(int).tolist(), 255, -1)
    elif shape.kind == "mask":
        bitmap = cv2.imdecode(np.frombuffer(shape.bitmap, np.uint8), cv2.IMREAD_GRAYSCALE)
        stretch = (points[1] - points[0]) / bitmap.shape[::-1]
        matrix = np.c_[np.diag(stretch), points[0] + (stretch - 1) / 2]
        layer |= cv2.warpAffine(bitmap, matrix, layer.shape[::-1], flags=cv2.INTER_NEAREST)
    elif shape.kind == "polygon" and cv2.contourArea(cv2.convexHull(points.astype(np.float32))) > 4:
        _fill(layer, points)
    else:
        cv2.polylines(layer, [np.r_[whole, whole[-1:]]], False, 255, max(2, round(STROKE * max(layer.shape))))


def _extent(shape: Shape) -> float:
    return float(np.prod(np.ptp(shape.points, axis=0)))


def _is_whole_frame(shape: Shape, size_wh: tuple[int, int]) -> bool:
    if shape.kind != "rectangle" and (shape.kind != "polygon" or len(shape.points) > 5):
        return False
    inside = shape.points.clip(0, size_wh)
    area = np.prod(np.ptp(inside, axis=0)) if shape.kind == "rectangle" else cv2.contourArea(inside.astype(np.float32))
    return bool(area >= WHOLE_FRAME * np.prod(size_wh))


def _layers(named: list[tuple[str, Shape]], size_wh: tuple[int, int]) -> Layers:
    """The largest shapes first, so that background cuts a hole in a lesion, and a leaf around it does not."""
    map_wh = np.ceil(np.divide(size_wh, _step(size_wh))).astype(int)
    layers: Layers = {}
    for name, shape in sorted(named, key=lambda pair: -_extent(pair[1])):
        if name not in (BACKGROUND, HEALTHY):
            _paint(layers.setdefault(name, np.zeros(map_wh[::-1], np.uint8)), shape, map_wh / size_wh)
        elif (
            layers and shape.kind != "linestrip" and (shape.kind != "rectangle" or canonical(shape.name) == BACKGROUND)
        ):
            _paint(hole := np.zeros(map_wh[::-1], np.uint8), shape, map_wh / size_wh)
            for layer in layers.values():
                layer &= ~hole
    return layers


def _is_outline(shape: Shape) -> bool:
    return shape.kind in ("polygon", "mask")


def _tissues(named: list[tuple[str, Shape]], is_plant: Callable[[str], bool], size_wh: tuple[int, int]) -> Layers:
    """A box or a point does not show a symptom's area. Among outlines it is left out, and alone it is only counted."""
    marks = [(name, shape) for name, shape in named if name not in (BACKGROUND, HEALTHY, IGNORE)]
    has_outlines = any(_is_outline(shape) for _, shape in marks)
    kept = [(name, shape) for name, shape in named if name in (BACKGROUND, HEALTHY, IGNORE)]
    if has_outlines:
        kept += [(name if _is_outline(shape) else IGNORE, shape) for name, shape in marks]
    leaves = [(PLANT, shape) for _, shape in named if is_plant(shape.name) and _is_outline(shape)]
    gaps = [(name, shape) for name, shape in named if name == BACKGROUND and not is_plant(shape.name)]
    return _layers(kept, size_wh) | _layers(leaves + gaps, size_wh)


def from_drawing(
    drawing: Drawing, meaning: Callable[[str], str], is_plant: Callable[[str], bool], size_wh: tuple[int, int]
) -> Symptoms:
    """`drawing` is in upright pixels. A box around the whole frame names the disease, but does not say where it is."""
    found, named, parts = Symptoms(), [], defaultdict(list)
    for number, shape in enumerate(drawing.shapes):
        name = meaning(shape.name)
        if name in (BACKGROUND, HEALTHY):
            named.append((name, shape))
        elif name != IGNORE and _is_whole_frame(shape, size_wh):
            found.areas[name] += size_wh[0] * size_wh[1]
        else:
            named.append((name, shape))
            parts[name, number if shape.group is None else str(shape.group)].append(shape.points)
    if any(shape.kind != "rectangle" for name, shape in named if name not in (BACKGROUND, HEALTHY, IGNORE)):
        found.layers = _layers(named, size_wh)
    found.tissues = _tissues(named, is_plant, size_wh)
    for (name, _), outlines in parts.items():
        points = np.concatenate(outlines)
        margin = (np.ptp(points, axis=0) < 1) * STROKE * max(size_wh) / 2
        low, high = (points.min(0) - margin).clip(0, size_wh), (points.max(0) + margin).clip(0, size_wh)
        if (high <= low).any():
            raise LeafscoutError(f"a `{name}` shape lies outside the photo")
        if name != IGNORE:
            found.regions.append(Region(name, tuple(np.r_[low, high].round(2).tolist())))
            found.areas[name] += round(np.prod(high - low))
    for name in found.areas.keys() & found.layers:
        found.areas[name] = cv2.countNonZero(layer := found.layers[name]) * size_wh[0] * size_wh[1] // layer.size
    return found
