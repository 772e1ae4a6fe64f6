import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps, TiffImagePlugin

from leafscout.errors import LeafscoutError
from leafscout.photos import decoding
from leafscout.photos.decoding import decode
from leafscout.photos.metadata import read_capture
from tests.making import box_mask, catalog, labelme, messages, save, texture, write

pillow_heif.register_heif_opener()  # to write HEIC

UNDO = {5: 5, 6: 8, 7: 7, 8: 6}


def with_orientation(pixels, turn):
    exif = Image.Exif()
    exif[274] = turn
    return Image.fromarray(pixels), exif


def as_stored(upright, turn):
    """What a camera held this way would store."""
    image, exif = with_orientation(upright, UNDO.get(turn, turn))
    image.info["exif"] = exif.tobytes()
    return np.asarray(ImageOps.exif_transpose(image))


def save_turned(path, upright, turn):
    image, exif = with_orientation(as_stored(upright, turn), turn)
    return save(path, image, exif=exif.tobytes())


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp", "heic"])
@pytest.mark.parametrize("turn", range(1, 9))
def test_photos_are_upright(tmp_path, turn, suffix):
    upright = box_mask((0, 0, 30, 20), (120, 120, 120)) + texture(0)[..., :1] // 2
    path = save_turned(tmp_path / "rust" / f"a.{suffix}", upright, turn)
    assert np.abs(decode(path).astype(int) - upright).mean() < 3
    assert catalog(tmp_path).photos[0].picture.size_wh == (120, 80)


@pytest.mark.parametrize("ignores_exif", [False, True])
@pytest.mark.parametrize("kind", ["mask", "labelme"])
def test_annotations_line_up_in_every_orientation(tmp_path, kind, ignores_exif):
    for turn in range(1, 9):
        save_turned(tmp_path / "rust" / f"{turn}.jpg", texture(turn), turn)
        mask = as_stored(box_mask((0, 0, 30, 20)), turn if ignores_exif else 1)
        rows, columns = (axis.tolist() for axis in np.nonzero(mask))
        corners = [[min(columns), min(rows)], [max(columns) + 1, max(rows) + 1]]
        if kind == "mask":
            save(tmp_path / "rust" / f"{turn}_mask.png", mask)
        else:
            write(tmp_path / "rust" / f"{turn}.json", labelme(("rust", "rectangle", corners), size_wh=mask.shape[::-1]))
    assert [photo.regions[0].xyxy for photo in catalog(tmp_path).photos] == [(0, 0, 30, 20)] * 8


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.JPG"), ("P", "a.png"), ("RGBA", "a.Png"), ("CMYK", "a.jpeg"), ("I;16", "a.tif")]
)
def test_every_mode_gives_the_same_rgb(tmp_path, mode, name):
    grey = texture(0)[..., 0]
    image = Image.fromarray(grey.astype(np.uint16) * 257) if mode == "I;16" else Image.fromarray(grey).convert(mode)
    pixels = decode(save(tmp_path / name, image, quality=98))
    assert (pixels.shape, pixels.dtype) == ((80, 120, 3), np.uint8)
    assert np.abs(pixels - grey[..., None].astype(int)).mean() < 2


def test_broken_files_are_named_and_trailing_bytes_are_not_a_fault(tmp_path):
    whole = save(tmp_path / "rust" / "whole.jpg").read_bytes()
    files = {
        "cut.jpg": whole[: len(whole) * 7 // 10],
        "empty.jpg": b"",
        "text.jpg": b"hello",
        "whole.jpg": whole + b"x" * 99,
    }
    for name, content in files.items():
        (tmp_path / "rust" / name).write_bytes(content)
    found = catalog(tmp_path)
    assert [photo.name for photo in found.photos] == ["rust/whole.jpg"]
    assert all(f"{name}.jpg: unreadable" in messages(found) for name in ("cut", "empty", "text"))
    assert (tmp_path / "rust" / "whole.jpg").read_bytes() == files["whole.jpg"]


def test_an_oversized_photo_is_refused_from_its_header(tmp_path):
    png = bytearray(save(tmp_path / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", 20_000, 13_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(LeafscoutError, match="250 megapixels"):
        decode(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "bmp"])
def test_pillows_size_guard_stays_on_for_its_host_and_is_not_our_limit(tmp_path, monkeypatch, suffix):
    path = save(tmp_path / f"a.{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert decode(path).shape == (80, 120, 3)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(path)


def test_a_huge_photo_is_kept_no_larger_than_it_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "HUGE", 1000)
    path = save(tmp_path / "a.png", texture(0, (480, 320)))
    small = decode(path, 0.25)
    assert (small.shape, decode(path).shape) == ((80, 120, 3), (320, 480, 3))
    assert np.abs(small.astype(int) - texture(0)).mean() < 3


@pytest.mark.parametrize("suffix", ["tif", "png"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_colour_is_as_bright_as_its_eight_bits(tmp_path, bits, suffix):
    cv2.imwrite(path := tmp_path / f"a.{suffix}", (texture(0)[..., ::-1] * ((2**bits - 1) / 255)).astype(np.uint16))
    assert np.abs(decode(path).astype(int) - texture(0)).max() <= 1


def test_a_fourth_band_is_transparency_only_where_it_is_clear_or_solid(tmp_path):
    infrared = save(tmp_path / "a.tif", np.dstack([texture(0), texture(1)[..., 0]]))
    cut_out = save(tmp_path / "b.png", np.dstack([texture(0), box_mask()]))
    assert np.array_equal(decode(infrared), texture(0))
    assert np.array_equal(decode(cut_out), np.where(box_mask()[..., None], texture(0), 255))


def display_p3():
    """sRGB's profile, with the primaries of Display P3 and another name."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile).replace("sRGB".encode("utf-16-be"), "P3  ".encode("utf-16-be"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "heic"])
def test_a_colour_profile_is_applied(tmp_path, suffix):
    red_in_p3 = np.full((80, 120, 3), (234, 51, 35), np.uint8)  # what sRGB calls 255, 0, 0
    pixels = decode(save(tmp_path / f"a.{suffix}", red_in_p3, icc_profile=display_p3(), quality=98))
    assert np.abs(pixels.astype(int) - (255, 0, 0)).max() < 12


def test_a_raw_file_is_refused_though_its_thumbnail_could_be_read(tmp_path):
    with pytest.raises(LeafscoutError, match="export it"):
        decode(save(tmp_path / "a.NEF", format="TIFF"))


@pytest.mark.parametrize(("status", "place"), [("A", (-10.5083333, 20.25)), ("V", (None, None))])
def test_gps_needs_a_fix_but_no_seconds(tmp_path, status, place):
    exif, nothing = Image.Exif(), TiffImagePlugin.IFDRational(0, 0)
    exif[34853] = {1: "S", 2: (10, 30.5, nothing), 3: "E", 4: (20, 15, nothing), 9: status}
    with decoding.opened(save(tmp_path / "a.jpg", exif=exif)) as image:
        capture = read_capture(image)
    assert (capture.latitude, capture.longitude) == place
