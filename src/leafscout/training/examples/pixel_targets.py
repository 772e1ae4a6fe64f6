"""What the pixel head is to learn of a photo, as planes over the whole frame."""

from typing import NamedTuple

import cv2
import numpy as np

from leafscout.diagnosis.amounts import Basis
from leafscout.photos.decoding import resized
from leafscout.photos.geometry import Size
from leafscout.photos.record import IGNORED, SOUND, Photo

FULL = 255
DOT, DOT_SHARE = 2.5, 0.2  # the radius of a lesion's dot: in a tile's pixels, or as a share of a typical lesion's side
UNSURE_SHARE = 0.3  # of a box's side: this near its centre, a pixel outside the dot is left out
SUBPIXEL_BITS = 3


class Planes(NamedTuple):
    """Each is the share of a pixel, from 0 to FULL."""

    known: np.ndarray  # not left out
    plant: np.ndarray
    diseases: list[np.ndarray]  # for each of the photo's labels


def _outlines(photo: Photo, scaled: Size) -> Planes:
    tissues = photo.tissue_map()

    def share(low: int, high: int) -> np.ndarray:
        return resized(cv2.inRange(tissues, np.array(low), np.array(high)), scaled)

    diseases = [share(code, code) for code in range(1, len(photo.labels) + 1)]
    return Planes(share(0, IGNORED - 1), share(1, SOUND), diseases)


def _disc(plane: np.ndarray, centre: np.ndarray, radius: float, value: int) -> None:
    unit = 2**SUBPIXEL_BITS
    cv2.circle(plane, ((centre - 0.5) * unit).astype(int).tolist(), int(radius * unit), value, -1, shift=SUBPIXEL_BITS)


def _dots(photo: Photo, scaled: Size, side: float) -> Planes:
    """Every dot has one size, so that a small insect counts for as much as a large one."""
    known = resized(cv2.inRange(photo.tissue_map(), np.array(0), np.array(IGNORED - 1)), scaled)
    diseases = [np.zeros_like(known) for _ in photo.labels]
    radius, scale = max(DOT, DOT_SHARE * side), np.divide(scaled, photo.picture.size_wh)
    corners = [np.reshape(region.xyxy, (2, 2)) * scale for region in photo.regions]
    for low, high in corners:
        _disc(known, (low + high) / 2, max(1.6 * radius, UNSURE_SHARE * np.sqrt(np.prod(high - low))), 0)
    for (low, high), region in zip(corners, photo.regions, strict=True):
        _disc(known, (low + high) / 2, radius, FULL)
        _disc(diseases[photo.labels.index(region.label)], (low + high) / 2, radius, FULL)
    return Planes(known, np.zeros_like(known), diseases)


def planes_of(photo: Photo, basis: Basis | None, scaled: Size, side: float) -> Planes:
    """Outlines, or for a model that only counts, a dot in each region. `side` is that of a typical one, once scaled."""
    return _outlines(photo, scaled) if basis else _dots(photo, scaled, side)
