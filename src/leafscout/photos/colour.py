"""Brings an image of any depth, mode and colour space to 8-bit sRGB."""

import functools
import io
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageCms

WHITES = (1, 255, 1023, 4095, 16383, 65535)  # sensors of 10, 12 or 14 bits are saved in 16 as they are
DEEP_FILE = "leafscout_deep_file"  # in an image's `info`
CLEAR_OR_SOLID = 0.5  # in real transparency, at least this share of the pixels is wholly one or the other


def _in_eight_bits(levels: np.ndarray) -> np.ndarray:
    brightest = np.nanmax(levels)
    white = next((top for top in WHITES if brightest <= top), WHITES[-1])
    if white <= 255:
        return cv2.convertScaleAbs(levels.clip(0, white), alpha=255 / white)
    return (levels.clip(0, white) // ((white + 1) // 256)).astype(np.uint8)


def note_deep_colour(image: Image.Image, stream: BinaryIO) -> None:
    """Of 16-bit colour, Pillow keeps only each value's upper byte, and once it has loaded it no longer tells."""
    is_colour = image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA")
    if is_colour and any(";16" in str(tile.args) for tile in getattr(image, "tile", [])[:1]):
        image.info[DEEP_FILE] = stream


def _deep_colour(image: Image.Image) -> Image.Image:
    stream = image.info[DEEP_FILE]
    stream.seek(0)
    bgr = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if bgr is None or bgr.ndim < 3:
        return image
    result = Image.fromarray(_in_eight_bits(bgr[..., 2::-1]))
    if bgr.shape[2] == 4:
        result.putalpha(Image.fromarray((bgr[..., 3] >> 8).astype(np.uint8)))
    return result


def _flattened(image: Image.Image) -> Image.Image:
    """On white. A fourth band that is partly clear nearly everywhere is no transparency, but near infrared."""
    image = image.convert("RGBA")
    counts = image.getchannel("A").histogram()
    if counts[0] + counts[255] < CLEAR_OR_SOLID * sum(counts):
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the profile is sRGB already, or does not suit the image."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "srgb" in (source.profile.profile_description or "").lower():
            return None
        # Without the cache of the last pixel, threads can share it.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None


def as_srgb(image: Image.Image, reduce_by: int = 1) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_in_eight_bits(np.asarray(image, np.float32)))
    elif DEEP_FILE in image.info:
        image = _deep_colour(image)
    if image.has_transparency_data:
        image = _flattened(image)
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if reduce_by > 1:
        image = image.reduce(reduce_by)
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")
