"""Whether a photo is too blurred, dark or small to judge, or shows no plant. The training photos set the limits."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from leafscout.photos.decoding import resized, scaled_size
from leafscout.photos.geometry import Size

NO_PLANT = "no plant was found"
FAR = 4  # pixels
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # a moving camera blurs only one
SAMPLED_SIDE = 128  # pixels, for colour and light


class Quality(NamedTuple):
    short_side: float  # pixels
    sharpness: float  # 0 where every edge is a smooth slope
    brightness: float  # of its brightest parts, from 0 to 255
    greenery: float  # the share of it that is green or yellow


@dataclass(frozen=True)
class QualityLimits:
    side: int  # the short side that sharpness is judged at
    least: Quality


def _change(grey: np.ndarray, down: int, across: int) -> float:
    """Between each pixel and the one so far from it."""
    rows, columns = grey.shape
    moved = grey[FAR + down : rows - FAR + down, FAR + across : columns - FAR + across]
    return cv2.norm(grey[FAR:-FAR, FAR:-FAR], moved)


def _sharpness(grey: np.ndarray) -> float:
    """On a smooth slope, change grows with distance. At a sharp edge, most of it comes in the first pixel."""
    if min(grey.shape) <= 2 * FAR:
        return 0
    shares = [_change(grey, y, x) / (_change(grey, FAR * y, FAR * x) + 1) for y, x in DIRECTIONS]
    return max(0, min(shares) - 1 / FAR)


def quality_of(pixels: np.ndarray, size_wh: Size, side: int) -> Quality:
    have = pixels.shape[1::-1]
    grey = resized(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), scaled_size(have, min(1, side / min(have))))
    step = max(1, min(have) // SAMPLED_SIDE)
    sample = np.ascontiguousarray(pixels[::step, ::step])
    hue, saturation, value = cv2.split(cv2.cvtColor(sample, cv2.COLOR_RGB2HSV))
    is_green = (hue >= 25) & (hue <= 90) & (saturation >= 40)  # OpenCV's hue is half of the angle
    return Quality(min(size_wh), _sharpness(grey), float(np.quantile(value, 0.95)), float(is_green.mean()))


def faults(quality: Quality, least: Quality) -> list[str]:
    """Only the first, since a dark or small photo also seems blurred, and grey."""
    found = {
        "too small": quality.short_side < least.short_side,
        "too dark": quality.brightness < least.brightness,
        NO_PLANT: quality.greenery < least.greenery,
        "too blurred": quality.sharpness < least.sharpness,
    }
    return [fault for fault, holds in found.items() if holds][:1]
