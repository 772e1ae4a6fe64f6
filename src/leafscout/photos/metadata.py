"""Where, when and with what a photo was taken."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from math import isnan
from typing import Any

from PIL import ExifTags, Image

Tag, Gps = ExifTags.Base, ExifTags.GPS


@dataclass(frozen=True, slots=True)
class Capture:
    camera: str = ""
    taken: str = ""  # ISO 8601, by the camera's clock
    latitude: float | None = None
    longitude: float | None = None

    def over(self, other: "Capture") -> "Capture":
        """With the other's facts where this has none."""
        placed = other if self.latitude is None else self
        return Capture(self.camera or other.camera, self.taken or other.taken, placed.latitude, placed.longitude)


def _text(value: Any) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ")


def _degrees(parts: Any, side: Any) -> float:
    whole, *fractions = map(float, parts)
    # Beside decimal minutes, some cameras write the seconds as 0/0.
    degrees = whole + sum(part / 60**place for place, part in enumerate(fractions, 1) if not isnan(part))
    return -degrees if _text(side).upper() in ("S", "W") else degrees


def read_capture(image: Image.Image) -> Capture:
    exif = image.getexif()
    taken, place = "", (None, None)  # type: str, tuple[float | None, float | None]
    with suppress(KeyError, ValueError):
        stamp = exif.get_ifd(ExifTags.IFD.Exif).get(Tag.DateTimeOriginal) or exif[Tag.DateTime]
        taken = datetime.strptime(_text(stamp)[:19], "%Y:%m:%d %H:%M:%S").isoformat()
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        north = _degrees(gps[Gps.GPSLatitude], gps[Gps.GPSLatitudeRef])
        east = _degrees(gps[Gps.GPSLongitude], gps[Gps.GPSLongitudeRef])
        # With no fix, a camera writes zeros, or its last position marked as void.
        has_fix = (north or east) and _text(gps.get(Gps.GPSStatus, "")).upper() != "V"
        if has_fix and abs(north) <= 90 and abs(east) <= 180:
            place = round(north, 7), round(east, 7)
    return Capture(_text(exif.get(Tag.Model, "")), taken, *place)
