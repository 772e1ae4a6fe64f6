"""Where patches, windows and crops lie. No pixels are read here."""

import math
from typing import NamedTuple

import numpy as np

Size = tuple[int, int]  # width, height
CELL = 16  # pixels: the stride of the backbone's cells


class Placement(NamedTuple):
    """Where a training image was cut from, in upright pixels."""

    centre_x: float
    centre_y: float
    width: float
    height: float
    angle: float = 0.0  # radians


def starts(length: int, side: int, overlap: float) -> list[int]:
    """Evenly spaced offsets that cover every pixel, with at least this overlap between neighbours."""
    if length <= side:
        return [0]
    gaps = math.ceil((length - side) / (side * (1 - overlap)) - 0.02)  # rounding must not add a row of windows
    gaps = max(gaps, math.ceil((length - side) / side))  # nor may that allowance leave a strip uncovered
    return np.linspace(0, length - side, gaps + 1).round().astype(int).tolist()


def grid(size_wh: Size, side: int, overlap: float) -> np.ndarray:
    """Squares as xyxy, row by row."""
    rows, columns = starts(size_wh[1], side, overlap), starts(size_wh[0], side, overlap)
    return np.array([(x, y, x + side, y + side) for y in rows for x in columns])


def window_grid(size_wh: Size, window: float, size: int, overlap: float = 0.5) -> tuple[Size, np.ndarray]:
    """The size to scale a photo to, so that a window is `size` pixels; and the windows in it."""
    scale = size / (window * min(size_wh))
    scaled = max(size, round(size_wh[0] * scale)), max(size, round(size_wh[1] * scale))
    return scaled, grid(scaled, size, overlap)


def window_boxes(size_wh: Size, window: float, size: int, overlap: float = 0.5) -> np.ndarray:
    """The same windows, as xyxy in the photo's own pixels."""
    scaled, boxes = window_grid(size_wh, window, size, overlap)
    return boxes * np.tile(np.divide(size_wh, scaled), 2)


def placements_of(boxes: np.ndarray) -> list[Placement]:
    return [Placement((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes.astype(float)]


def frame_box(size_wh: Size, centre_crop: bool) -> np.ndarray:
    """The whole photo or its central square, as xyxy."""
    margin = (np.array(size_wh) - min(size_wh)) / 2 * centre_crop
    return np.r_[margin, size_wh - margin]


def squares_inside(centres: np.ndarray, sides: np.ndarray, size_wh: Size) -> np.ndarray:
    """A square about each centre as xyxy, moved as little as will keep it inside the photo."""
    half = np.minimum(sides, min(size_wh))[:, None] / 2
    centres = np.clip(centres, half, np.array(size_wh) - half)
    return np.c_[centres - half, centres + half]


def blank_free_rectangle(size_wh: Size, angle: float) -> tuple[float, float]:
    """The largest upright rectangle inside the photo once it has been rotated."""
    (width, height), sin, cos = size_wh, abs(math.sin(angle)), abs(math.cos(angle))
    if min(size_wh) <= 2 * sin * cos * max(size_wh) or abs(sin - cos) < 1e-9:
        half = min(size_wh) / 2
        return (half / sin, half / cos) if width >= height else (half / cos, half / sin)
    return (width * cos - height * sin) / (cos**2 - sin**2), (height * cos - width * sin) / (cos**2 - sin**2)


def rotation(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def sample_patch(
    size_wh: Size, sides: tuple[float, float], inscribed: bool, rng: np.random.Generator, near: np.ndarray | None = None
) -> Placement:
    """A random rotated square with no blank pixel: anywhere, about a point, or in the paper's inscribed rectangle."""
    angle, side = rng.uniform(-math.pi, math.pi), rng.uniform(*sides) * min(size_wh)
    reach = side / 2 * (abs(math.sin(angle)) + abs(math.cos(angle)))
    low, high = np.full(2, reach), np.array(size_wh) - reach
    if near is not None:
        centre = np.clip(near + rotation(angle) @ rng.uniform(-0.45, 0.45, 2) * side, low, high)
    elif inscribed:
        room = np.maximum(0, np.array(blank_free_rectangle(size_wh, angle)) - side)
        centre = np.array(size_wh) / 2 + rotation(angle) @ (rng.uniform(-0.5, 0.5, 2) * room)
    else:
        centre = rng.uniform(low, high)
    return Placement(centre[0], centre[1], side, side, angle)


def to_source(patch: Placement, size: int, scale_xy: np.ndarray) -> np.ndarray:
    """The affine map from a patch's pixels to those of the photo, scaled by `scale_xy`."""
    linear = scale_xy[:, None] * (rotation(patch.angle) * (patch.width, patch.height) / size)
    # OpenCV puts a pixel's centre at a whole number, half a pixel from where a placement does.
    centre = np.array([patch.centre_x, patch.centre_y]) * scale_xy - 0.5
    return np.c_[linear, centre - linear @ np.full(2, (size - 1) / 2)]
