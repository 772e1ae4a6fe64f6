"""The one place where a photo becomes pixels: upright, sRGB, `uint8`."""

import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    ExifTags,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from leafscout.errors import LeafscoutError, file_fault
from leafscout.photos import colour

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff"),
    *(".webp", ".heic", ".heif", ".hif", ".avif", ".bmp"),
}
# Images that are not read. Most raw files are TIFFs inside, of which Pillow would decode the thumbnail.
OTHER_SUFFIXES = {
    *(".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".raw"),
    *(".gif", ".jp2", ".jxl", ".psd", ".ppm", ".pgm"),
}
NOT_READ = "unreadable: not a JPEG, PNG, TIFF, WebP, HEIC, AVIF or BMP image"
DAMAGED = "unreadable: the file is damaged or cut short"
MAX_PIXELS = 250_000_000
HUGE = 64_000_000  # pixels: above this, photos are decoded one at a time, since each takes gigabytes
MAX_ASPECT = 30
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

ImageSource = Path | bytes | Image.Image | np.ndarray  # a file, a file's content, or an image in memory
_loading = threading.Lock()  # a caller may give one image twice, or several that share a file
_one_huge_photo = threading.RLock()


class _LargeTiff(TiffImagePlugin.TiffImageFile):
    def load_prepare(self) -> None:
        """Pillow checks a TIFF's size again when it makes room for the pixels, unless there is room already."""
        if self._im is None:
            self.im = Image.core.new(self.mode, self._tile_size)
        super().load_prepare()


# Each format's reader, and its test of a file's first bytes. `Image.open` would apply Pillow's size guard, which is
# below MAX_PIXELS and belongs to the program that imports leafscout.
READERS = (
    Image.OPEN[JpegImagePlugin.JpegImageFile.format],
    Image.OPEN[PngImagePlugin.PngImageFile.format],
    Image.OPEN[WebPImagePlugin.WebPImageFile.format],
    Image.OPEN[BmpImagePlugin.BmpImageFile.format],
    (_LargeTiff, Image.OPEN["TIFF"][1]),
    Image.OPEN[AvifImagePlugin.AvifImageFile.format],
    (pillow_heif.HeifImageFile, pillow_heif.is_supported),
)


def read_header(stream: BinaryIO) -> Image.Image:
    """An image whose pixels are not yet decoded."""
    start = stream.read(16)
    if not start:
        raise LeafscoutError("unreadable: the file is empty")
    readers = [read for read, accepts in READERS if accepts and accepts(start)]
    for read in readers:
        stream.seek(0)
        with suppress(SyntaxError):  # Pillow's word for a header that it cannot use
            return read(stream, "")
    raise LeafscoutError("unreadable: the file is damaged, or has more than four bands" if readers else NOT_READ)


def _within_limits(image: Image.Image) -> Image.Image:
    if not min(image.size):
        raise LeafscoutError("unreadable: the image has no pixels")
    if image.width * image.height > MAX_PIXELS:
        raise LeafscoutError(f"unreadable: {image.width}x{image.height} is over the limit of 250 megapixels")
    if max(image.size) > MAX_ASPECT * min(image.size):
        raise LeafscoutError(f"unreadable: {image.width}x{image.height} is over the limit of {MAX_ASPECT} to 1")
    return image


def _is_huge(image: Image.Image) -> bool:
    return image.width * image.height > HUGE


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        raise LeafscoutError(
            f"unreadable: an array must be RGB uint8, height x width x 3; this is {pixels.dtype}, {pixels.shape}"
        )
    return Image.fromarray(pixels)


def _loaded(image: Image.Image) -> Image.Image:
    """In full, or decoding it at a reduced size would shrink the caller's image."""
    try:
        with _loading:
            image.load()
    except AssertionError:  # Pillow's own, that the file is open
        raise LeafscoutError("unreadable: the image's file was closed before its pixels were loaded") from None
    return image


@contextmanager
def opened(source: ImageSource) -> Iterator[Image.Image]:
    """Open an image, and give any fault in decoding it a plain cause."""
    try:
        if isinstance(source, np.ndarray):
            yield _within_limits(_from_array(source))
        elif isinstance(source, Image.Image):
            yield _loaded(_within_limits(source))
        elif isinstance(source, Path) and source.suffix.lower() in OTHER_SUFFIXES:
            raise LeafscoutError(f"{NOT_READ}; export it as one")
        else:
            # Through a stream: given a name, Pillow maps an uncompressed TIFF without turning it correctly.
            stream = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
            with stream:
                image = _within_limits(read_header(stream))
                colour.note_deep_colour(image, stream)
                with _one_huge_photo if _is_huge(image) else nullcontext(), closing(image):  # which frees its pixels
                    yield image
    except MemoryError:
        raise LeafscoutError("unreadable: there is not enough memory to decode it") from None
    except OSError as error:
        raise LeafscoutError(file_fault(error) if error.errno else DAMAGED) from None
    except Image.DecompressionBombError:
        raise LeafscoutError("unreadable: it is over the limit of 178 megapixels for its format") from None
    except (SyntaxError, ValueError, EOFError, RuntimeError):
        raise LeafscoutError(DAMAGED) from None


def orientation(image: Image.Image) -> int:
    """The EXIF turn that is still to be made. Pillow makes a TIFF's itself, as it loads."""
    turn = image.getexif().get(ExifTags.Base.Orientation)
    return turn if turn in TURNS and image.format != "TIFF" else 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if orientation(image) >= 5 else image.size


def turned(image: Image.Image, turn: int) -> Image.Image:
    return image.transpose(TURNS[turn]) if turn in TURNS else image


def pixels_of(image: Image.Image, scale: float = 1) -> np.ndarray:
    """At least `scale` of the full size: a JPEG is decoded at a half, a quarter or an eighth where that will do.

    Other formats must be decoded whole, and are reduced afterwards if they are huge.
    """
    turn, wanted = orientation(image), scaled_size(image.size, scale)
    image.draft("RGB", wanted)
    factor = min(image.width // wanted[0], image.height // wanted[1]) if _is_huge(image) else 1
    image = colour.as_srgb(image, factor)
    return np.asarray(turned(image, turn))


def decode(path: Path, scale: float = 1) -> np.ndarray:
    with opened(path) as image:
        return pixels_of(image, scale)


def resized(pixels: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Resize without aliasing."""
    # OpenCV's area filter is several times faster at exactly a half, so halve first while that is possible.
    while pixels.shape[1] >= 2 * size_wh[0] and pixels.shape[0] >= 2 * size_wh[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_AREA)
    if pixels.shape[1::-1] == size_wh:
        return pixels
    shrinking = pixels.shape[1] >= size_wh[0] and pixels.shape[0] >= size_wh[1]
    return cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def jpeg_scale(scale: float) -> float:
    """The smallest of the sizes that a JPEG decodes at which is not below `scale`."""
    return next((fraction for fraction in (0.125, 0.25, 0.5) if scale <= fraction), 1)


def scaled_size(size_wh: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def jpeg(pixels: np.ndarray, quality: int = 95) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    if quality >= 95:  # small lesions differ from the leaf mostly in colour
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)[1].tobytes()
