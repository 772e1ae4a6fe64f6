"""A labelled photo, as every method sees it."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leafscout.files import File

HEALTHY = "healthy"
SYNTHETIC_CAMERA = "leafscout synthetic"  # in the EXIF of generated photos, so that their scores are called so
IGNORED = 255  # in a symptom map or a tissue map
SOUND = 254  # in a tissue map: plant without symptoms
SPECK = 0.003  # of the long side: a smaller region is dropped, if the photo has larger ones
STROKE = 0.005  # of the long side: the width of a line or a point
Box = tuple[float, float, float, float]  # xyxy, in upright pixels


@dataclass(frozen=True, slots=True)
class Picture:
    """All that work on pixels depends on, so that relabelling a photo does not repeat that work."""

    file: File
    size_wh: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Region:
    label: str
    xyxy: Box


@dataclass(frozen=True, slots=True)
class Photo:
    name: str = dataclasses.field(compare=False)
    picture: Picture
    labels: tuple[str, ...] = ()  # the main one first; none when unlabelled
    regions: tuple[Region, ...] = ()
    symptoms: bytes = b""  # a PNG of the whole frame, perhaps reduced: 0, 1 + an index into `labels`, or IGNORED
    # Likewise, but true to area, where `symptoms` keeps every speck. It has SOUND, and no box or point as a symptom.
    tissues: bytes = b""
    is_outlined: bool = False  # its symptoms are in `tissues`
    shows_plant: bool = False  # and so is the plant
    field: str = dataclasses.field(default="", compare=False)
    crop: str = dataclasses.field(default="", compare=False)
    split: str = dataclasses.field(default="", compare=False)  # "test" and "gate" are never trained on
    camera: str = dataclasses.field(default="", compare=False)
    batch: int = dataclasses.field(default=1, compare=False)
    unit: str = ""  # shared by the photos of one plant and by near copies, which no split separates

    @property
    def label(self) -> str:
        return self.labels[0] if self.labels else ""

    @property
    def digest(self) -> str:
        return self.picture.file.digest

    def symptom_map(self) -> np.ndarray:
        return _decoded(self.symptoms)

    def tissue_map(self) -> np.ndarray:
        return _decoded(self.tissues)


def _decoded(png: bytes) -> np.ndarray:
    if not png:
        return np.zeros((1, 1), np.uint8)
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)


@dataclass(frozen=True)
class Counts:
    """What a set of photos holds."""

    photos: int
    labels: dict[str, int]
    unlabelled: int
    fields: dict[str, int]
    regions: int

    @classmethod
    def of(cls, photos: Sequence[Photo]) -> "Counts":
        labels = Counter(photo.label for photo in photos if photo.label)
        fields = Counter(photo.field for photo in photos if photo.field)
        return cls(
            photos=len(photos),
            labels=dict(sorted(labels.items())),
            unlabelled=len(photos) - labels.total(),
            fields=dict(sorted(fields.items())),
            regions=sum(len(photo.regions) for photo in photos),
        )
