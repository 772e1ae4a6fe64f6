"""The costly half of a diagnosis: measurements, which turn a photo's pixels into features or regions.

A measurement is a module-level function of the pixels, perhaps reduced, and the photo's full size. `diagnose` calls
it directly. Validation calls the same function as a cached job.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np

from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.networks import Graph
from leafscout.photos.cutting import cut_upright
from leafscout.photos.decoding import jpeg_scale, resized
from leafscout.photos.geometry import Size, window_grid

P = ParamSpec("P")
T = TypeVar("T")
Measurement = Callable[Concatenate[np.ndarray, Size, P], T]


class Measurable(Protocol):
    """A photo, as a predictor sees it."""

    @property
    def size_wh(self) -> Size: ...

    def measure(self, measurement: Measurement[P, T], /, *arguments: P.args, **named: P.kwargs) -> T: ...


@dataclass(frozen=True)
class DecodedPhoto:
    pixels: np.ndarray = field(repr=False)  # perhaps reduced
    size_wh: Size
    taken: dict[tuple, Any] = field(default_factory=dict, repr=False)  # already, by the measurement and its arguments

    def measure(self, measurement: Measurement[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        if named or any(isinstance(argument, np.ndarray) for argument in arguments):
            return measurement(self.pixels, self.size_wh, *arguments, **named)
        key = (measurement, *arguments)
        if key not in self.taken:
            self.taken[key] = measurement(self.pixels, self.size_wh, *arguments, **named)
        return self.taken[key]


@dataclass(frozen=True)
class Tiling:
    """How a backbone covers a photo. Methods with the same tiling share its pass."""

    backbone: Graph
    window: float  # what a tile covers, as a share of the photo's short side
    overlap: float

    def decode_scale(self, size_wh: Size) -> float:
        return jpeg_scale(self.backbone.size / (self.window * min(size_wh)))

    def cut(self, pixels: np.ndarray, size_wh: Size) -> tuple[list[np.ndarray], np.ndarray]:
        """The tiles, and their boxes in the scaled photo."""
        scaled, boxes = window_grid(size_wh, self.window, self.backbone.size, self.overlap)
        pixels = resized(pixels, scaled)
        return [pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes], boxes


def window_features(pixels: np.ndarray, size_wh: Size, tiling: Tiling) -> np.ndarray:
    tiles, _ = tiling.cut(pixels, size_wh)
    return engine(tiling.backbone)(tiles)


def crop_features(pixels: np.ndarray, size_wh: Size, backbone: Graph, boxes: np.ndarray) -> np.ndarray:
    return engine(backbone)(cut_upright(pixels, size_wh, boxes, backbone.size))
