"""Reads the pixels of patches and crops, from one decoding of the photo."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from leafscout.photos.decoding import resized, scaled_size
from leafscout.photos.geometry import Placement, Size, to_source

STEP = 1.2  # between the levels of the pyramid: the most that a bilinear warp shrinks by


def cut_rotated(
    pixels: np.ndarray, size_wh: Size, patches: Sequence[Placement], size: int, border: int = cv2.BORDER_REPLICATE
) -> Iterator[np.ndarray]:
    """One warp for each square, from a copy of the photo that is already near its scale, so nothing aliases."""
    levels: dict[int, np.ndarray] = {}
    have = pixels.shape[1] / size_wh[0]
    for patch in patches:
        level = max(0, math.floor(math.log(have * patch.width / size, STEP)))
        if level not in levels:
            levels[level] = resized(pixels, scaled_size(size_wh, have / STEP**level)) if level else pixels
        matrix = to_source(patch, size, np.divide(levels[level].shape[1::-1], size_wh))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        yield cv2.warpAffine(levels[level], matrix, (size, size), flags=flags, borderMode=border)


def part(pixels: np.ndarray, size_wh: Size, box: np.ndarray) -> np.ndarray:
    """What a box covers, at least one pixel, in a copy of the photo at any scale."""
    have = np.array(pixels.shape[1::-1])
    low, high = box.reshape(2, 2) * have / size_wh
    x0, y0 = np.minimum(low.round(), have - 1).astype(int)
    x1, y1 = np.maximum(high.round(), (x0 + 1, y0 + 1)).astype(int)
    return pixels[y0:y1, x0:x1]


def cut_upright(pixels: np.ndarray, size_wh: Size, boxes: np.ndarray, size: int) -> list[np.ndarray]:
    return [resized(part(pixels, size_wh, box), (size, size)) for box in boxes]


def cut_symptoms(symptom_map: np.ndarray, size_wh: Size, patch: Placement) -> np.ndarray:
    """The symptom map under the patch's own transform, at the map's resolution so that no lesion is skipped."""
    scale = np.divide(symptom_map.shape[::-1], size_wh)
    size = max(1, math.ceil(patch.width * scale[0]))
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    matrix = to_source(patch, size, scale)
    return cv2.warpAffine(symptom_map, matrix, (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
