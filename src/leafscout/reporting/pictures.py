"""The pictures on the pages."""

import base64
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.results import Finding
from leafscout.photos.cutting import cut_upright
from leafscout.photos.decoding import jpeg
from leafscout.photos.geometry import squares_inside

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


def inline(pixels: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(pixels, 78)).decode()
