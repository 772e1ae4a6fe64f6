"""The pictures on the pages."""

import base64
from typing import NamedTuple

import cv2
import numpy as np

from leafscout.diagnosis.amounts import Amount
from leafscout.diagnosis.results import Finding
from leafscout.photos.cutting import cut_upright
from leafscout.photos.decoding import jpeg
from leafscout.photos.geometry import Size, squares_inside

CLOSE_UP = 320  # pixels


class Explanation(NamedTuple):
    """Two JPEGs."""

    marked: bytes  # the photo with a heat map or boxes
    close_up: bytes  # of the strongest evidence, unmarked


def explain(found: Finding) -> Explanation:
    canvas, focus = found.marked()
    square = squares_inside(focus.centre[None], np.array([focus.side]), found.photo.size_wh)
    (close_up,) = cut_upright(found.photo.pixels, found.photo.size_wh, square, CLOSE_UP)
    return Explanation(jpeg(canvas, 80), jpeg(close_up, 80))


def mask_png(amount: Amount, size_wh: Size) -> bytes:
    """Without PNG's filters, which triple the time and spare little on flat areas."""
    options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", amount.mask(size_wh), options)[1].tobytes()


def inline(pixels: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(pixels, 78)).decode()
