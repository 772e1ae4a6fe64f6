"""Mask images: binary, grey, palette, 16-bit and RGB."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import opened, orientation, turned
from leafscout.photos.formats.documents import within_limit
from leafscout.photos.names import canonical

MAX_COLOURS = 4096


@dataclass(frozen=True, slots=True)
class Level:
    """One of a mask's values."""

    value: str  # "255" or "255,0,0"; a palette entry goes by its colour, as indices differ between files
    stored: int | tuple[int, ...]  # in the decoded array
    share: float


@dataclass(frozen=True, slots=True)
class MaskSurvey:
    size_wh: tuple[int, int]
    levels: tuple[Level, ...]


def load(path: Path, turn: int = 1) -> Image.Image:
    """The mask in mode L, P, I or RGB, after its own EXIF turn and then `turn`."""
    with opened(within_limit(path) if path.exists() else path) as image:
        own = orientation(image)
        image.load()
        if image.mode in ("RGBA", "LA"):
            drawn = image.convert("RGBA")
            # Black paint on a clear layer differs from its background in alpha alone.
            clear = drawn.getchannel("A").getextrema()[0] == 0 and not drawn.convert("RGB").getbbox()
            black = Image.new("RGBA", image.size, "black")
            image = drawn.getchannel("A") if clear else Image.alpha_composite(black, drawn)
        mode = "I" if image.mode[0] in "IF" else {"1": "L", "L": "L", "P": "P"}.get(image.mode, "RGB")
        return turned(turned(image.convert(mode), own), turn)  # a copy, since the file's image ends here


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
    area = image.width * image.height
    levels = [Level(values[stored], stored, count / area) for count, stored in counts]  # type: ignore[arg-type]
    return MaskSurvey(image.size, tuple(levels))


def select(pixels: np.ndarray, level: Level) -> np.ndarray:
    """255 where the mask has this value, and 0 elsewhere."""
    return cv2.inRange(pixels, level.stored, level.stored)
