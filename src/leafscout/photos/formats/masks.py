"""Mask images: binary, grey, palette, 16-bit, RGB, or paint on a clear layer."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import opened, orientation, turned
from leafscout.photos.formats.class_lists import ClassList
from leafscout.photos.formats.documents import within_limit
from leafscout.photos.names import canonical

MAX_COLOURS = 4096
FEW_VALUES = 8  # more than this may be shades along smoothed edges
LOSSY = ("JPEG", "MPO")
BLACK_PAINT = 1  # on a clear layer, beside paint of other colours


@dataclass(frozen=True, slots=True)
class Level:
    """One of a mask's values."""

    value: str  # "255" or "255,0,0"; a palette entry goes by its colour, as indices differ between files
    stored: int | tuple[int, ...]  # in the decoded array
    share: float
    edge_share: float  # of the pixels along the frame
    name: str = ""  # from a class list


@dataclass(frozen=True, slots=True)
class MaskSurvey:
    size_wh: tuple[int, int]
    levels: tuple[Level, ...]
    classes: ClassList | None = None  # that names its levels


def _paint_on_black(image: Image.Image) -> Image.Image:
    """From a clear layer. Paint counts by its colour, however thin it is."""
    pixels = np.array(image.convert("RGBA"))
    colours, alpha = pixels[..., :3], pixels[..., 3]
    if alpha.min() == alpha.max() > 0:
        return image.convert("RGB")
    painted = alpha > alpha.max() // 2
    colours[~painted] = 0
    colours[painted & ~colours.any(axis=2)] = BLACK_PAINT if colours.any() else 255
    return Image.fromarray(colours)


def _in_pure_colours(image: Image.Image) -> Image.Image | None:
    """Without the shades that JPEG or smoothing leaves along edges; None where whole areas are of a middle shade."""
    pixels = np.asarray(image)
    marked = np.count_nonzero(pixels > 127)
    middle = cv2.erode(((pixels > 95) & (pixels < 160)).astype(np.uint8), np.ones((3, 3), np.uint8))
    if np.count_nonzero(middle) > marked / 100 or (pixels.any() and not marked):
        return None
    return image.point(lambda value: 255 * (value > 127))


def load(path: Path, turn: int = 1) -> Image.Image:
    """The mask in mode L, P, I or RGB, after its own EXIF turn and then `turn`."""
    with opened(within_limit(path) if path.exists() else path) as image:
        own, is_lossy = orientation(image), image.format in LOSSY
        image.load()
        if image.mode in ("RGBA", "LA"):
            image = _paint_on_black(image)
        mode = "I" if image.mode[0] in "IF" else {"1": "L", "L": "L", "P": "P"}.get(image.mode, "RGB")
        image = image.convert(mode)  # a copy, since the file's image ends here
    if mode in ("L", "RGB") and (is_lossy or image.getcolors(FEW_VALUES) is None):
        pure = _in_pure_colours(image)
        if is_lossy and not pure:
            raise LeafscoutError("is a JPEG, which has blurred its values; save masks as PNG")
        image = pure or image
    return turned(turned(image, own), turn)


def _edge_shares(image: Image.Image) -> dict[object, float]:
    width, height = image.size
    sides = [(0, 0, width, 1), (0, height - 1, width, height), (0, 0, 1, height), (width - 1, 0, width, height)]
    shares: dict[object, float] = defaultdict(float)
    for side in sides:
        for count, stored in image.crop(side).getcolors(MAX_COLOURS) or ():
            shares[stored] += count / (2 * (width + height))
    return shares


def survey(path: Path) -> MaskSurvey:
    image = load(path)
    counts = image.getcolors(MAX_COLOURS)
    if counts is None:
        raise LeafscoutError(f"has over {MAX_COLOURS} colours, so it is no mask; save masks as PNG, without smoothing")
    values = {stored: canonical(stored) for _, stored in counts}
    if image.mode == "P":
        palette = (image.getpalette() or []) + [0] * 768
        colours = {index: canonical(palette[3 * index : 3 * index + 3]) for index in values}  # type: ignore[operator, index]
        if max(Counter(colours.values()).values()) == 1:
            values = colours
    area, edge = image.width * image.height, _edge_shares(image)
    levels = [Level(values[stored], stored, count / area, edge[stored]) for count, stored in counts]  # type: ignore[arg-type]
    return MaskSurvey(image.size, tuple(levels))


def select(pixels: np.ndarray, level: Level) -> np.ndarray:
    """255 where the mask has this value, and 0 elsewhere."""
    return cv2.inRange(pixels, level.stored, level.stored)
