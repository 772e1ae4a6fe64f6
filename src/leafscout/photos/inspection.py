"""One look at each image: its size, its thumbnail, and whether it is a photo or a mask."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Literal, TypeVar

import cv2
import numpy as np
from PIL import Image

from leafscout.console import progress
from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.photos.copies import THUMBNAIL_SIDE, thumbnail
from leafscout.photos.decoding import opened, orientation, pixels_of, upright_size
from leafscout.photos.metadata import read_capture
from leafscout.photos.record import Picture

Item = TypeVar("Item")
Result = TypeVar("Result")
Content = Literal["photo", "mask", "plain"]  # a plain image could be either: it is blank, or of a few colours
LOSSLESS = ("PNG", "TIFF", "BMP", "WEBP")
FEW_COLOURS, MANY_COLOURS = 32, 256
FLAT = 0.9  # in a mask of many colours, at least this share of the pixels is the same as the next
SHADED = 0.002  # a photo has at least this share of its frame in areas of a middle shade
PURE = 0.5  # a mask has at least this share of its frame in pure black or white
AREA = np.ones((5, 5), np.uint8)  # wider than a smoothed edge


@dataclass(frozen=True, slots=True)
class Inspection:
    picture: Picture
    camera: str
    turn: int  # from its EXIF
    thumbnail: np.ndarray
    content: Content
    is_one_band: bool


def _content(pixels: np.ndarray, image: Image.Image) -> Content:
    colours = Image.fromarray(pixels).getcolors(MANY_COLOURS) if image.format in LOSSLESS else None
    if colours and (len(colours) <= FEW_COLOURS or np.mean(pixels[:, 1:] == pixels[:, :-1]) > FLAT):
        has_grey = any(len(set(colour)) == 1 for _, colour in colours)  # type: ignore[arg-type]
        return "mask" if has_grey else "plain"
    brightest = cv2.max(cv2.max(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    if cv2.countNonZero(cv2.erode(cv2.inRange(brightest, 32, 223), AREA)) > SHADED * brightest.size:
        return "photo"
    pure = np.count_nonzero(brightest <= 2) + np.count_nonzero(pixels.min(axis=2) >= 253)
    is_blank = np.ptp(brightest) < 32
    return "mask" if pure > PURE * brightest.size and not is_blank else "plain"


def inspect(path: Path) -> Inspection:
    with opened(path) as image:
        size, turn, camera = upright_size(image), orientation(image), read_capture(image).camera
        is_one_band = image.mode[0] in "LIF"
        pixels = pixels_of(image, 3 * THUMBNAIL_SIDE / min(size))
        content = _content(pixels, image)
    return Inspection(Picture(File.at(path), size), camera, turn, thumbnail(pixels), content, is_one_band)


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], title: str) -> list[Result | str]:
    """Each item's result, or the message of the error that it raised."""

    def attempt(item: Item) -> Result | str:
        try:
            return work(item)
        except LeafscoutError as error:
            return str(error)

    chunk = max(1, min(16, len(items) // 256))
    with ThreadPool(min(8, os.cpu_count() or 1)) as pool:
        return list(progress(pool.imap(attempt, items, chunk), title, len(items)))
