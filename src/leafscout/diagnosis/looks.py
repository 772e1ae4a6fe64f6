"""The costly half of a diagnosis: from pixels to features and regions.

`diagnose` calls these directly. Validation calls the same functions as cached jobs.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from leafscout.bundle import Detector, Graph
from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.regions import find_regions
from leafscout.patches.cutting import cut_upright
from leafscout.patches.geometry import Size, window_grid
from leafscout.photos.decoding import decode, resized
from leafscout.photos.record import Picture

Look = Callable[..., np.ndarray]  # called with the name of one of LOOKS, and its arguments after the first two


def windows(pixels: np.ndarray, size_wh: Size, backbone: Graph, window: float, overlap: float) -> np.ndarray:
    scaled, boxes = window_grid(size_wh, window, backbone.size, overlap)
    pixels = resized(pixels, scaled)
    return engine(backbone)(pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes)


def crops(pixels: np.ndarray, size_wh: Size, backbone: Graph, boxes: np.ndarray) -> np.ndarray:
    return engine(backbone)(cut_upright(pixels, size_wh, boxes, backbone.size))


def regions(pixels: np.ndarray, size_wh: Size, detector: Detector) -> np.ndarray:
    return find_regions(pixels, size_wh, detector)


LOOKS: dict[str, Callable[..., np.ndarray]] = {"windows": windows, "crops": crops, "regions": regions}


def jpeg_scale(scale: float) -> float:
    """The smallest of the sizes that a JPEG decodes at which is not below `scale`."""
    return next((fraction for fraction in (0.125, 0.25, 0.5) if scale <= fraction), 1)


def looking_at(pixels: np.ndarray, size_wh: Size) -> Look:
    return lambda name, *arguments: LOOKS[name](pixels, size_wh, *arguments)


@functools.lru_cache(maxsize=2)
def _decoded(picture: Picture, scale: float) -> np.ndarray:
    """Kept, since a method takes several looks at one photo in a row."""
    return decode(picture.file.path, scale)


def look_once(picture: Picture, scale: float, name: str, *arguments: Any) -> np.ndarray:
    seen = looking_at(_decoded(picture, scale), picture.size_wh)(name, *arguments)
    return seen if name == "regions" else seen.astype(np.float16)
