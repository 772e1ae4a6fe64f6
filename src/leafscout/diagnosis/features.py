"""The costly half of a diagnosis: measurements, which turn a photo's pixels into features or regions.

A measurement is a module-level function of the pixels, perhaps reduced, and the photo's full size. `diagnose` calls
it directly. Validation calls the same function as a cached job.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np

from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.networks import Graph
from leafscout.photos.cutting import cut_upright
from leafscout.photos.decoding import resized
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

    def measure(self, measurement: Measurement[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        return measurement(self.pixels, self.size_wh, *arguments, **named)


def window_features(pixels: np.ndarray, size_wh: Size, backbone: Graph, window: float, overlap: float) -> np.ndarray:
    scaled, boxes = window_grid(size_wh, window, backbone.size, overlap)
    pixels = resized(pixels, scaled)
    return engine(backbone)(pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes)


def crop_features(pixels: np.ndarray, size_wh: Size, backbone: Graph, boxes: np.ndarray) -> np.ndarray:
    return engine(backbone)(cut_upright(pixels, size_wh, boxes, backbone.size))
