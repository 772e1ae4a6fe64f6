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
Content = Literal["photo", "mask", "plain"]  # a plain image could be either: a drawing, or soft grey on black
LOSSLESS = ("PNG", "TIFF", "BMP")
FEW_COLOURS, MANY_COLOURS = 32, 256
FLAT = 0.9  # in a mask of many colours, at least this share of the pixels is the same as the next
SHADED = 0.002  # a photo has at least this share of its frame in shaded areas
PURE = 0.3  # a mask with soft edges has at least this share of its frame in pure black or white
AREA = np.ones((5, 5), np.uint8)  # wider than a soft edge


@dataclass(frozen=True, slots=True)
class Inspection:
    picture: Picture
    camera: str
    turn: int  # from its EXIF
    thumbnail: np.ndarray
    content: Content
    is_one_band: bool


def _content(pixels: np.ndarray, is_lossless: bool, is_one_band: bool) -> Content:
    colours = Image.fromarray(pixels).getcolors(MANY_COLOURS) if is_lossless else None
    if colours and (len(colours) <= FEW_COLOURS or np.mean(pixels[:, 1:] == pixels[:, :-1]) > FLAT):
        has_grey = any(len(set(colour)) == 1 for _, colour in colours)  # type: ignore[arg-type]
        return "mask" if has_grey else "plain"
    pure = cv2.inRange(pixels, (0, 0, 0), (2, 2, 2)) | cv2.inRange(pixels, (253, 253, 253), (255, 255, 255))
    if cv2.countNonZero(pure) < PURE * pure.size:
        return "photo"
    # What is left is paint if it is flat, and a leaf on black or white if it is shaded.
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    inside = cv2.erode(~pure & cv2.inRange(grey, 16, 239), AREA) > 0
    shaded = np.count_nonzero(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, AREA[:3, :3])[inside] > 2)
    if shaded <= max(SHADED * pure.size, np.count_nonzero(inside) / 2):
        return "mask"
    return "plain" if is_one_band else "photo"


def inspect(path: Path) -> Inspection:
    with opened(path) as image:
        size, turn, camera = upright_size(image), orientation(image), read_capture(image).camera
        is_one_band = image.mode[0] in "LIF"
        pixels = pixels_of(image, 3 * THUMBNAIL_SIDE / min(size))
        content = _content(pixels, image.format in LOSSLESS, is_one_band)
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
