"""How unlike the training photos a photo is: the distance to the nearest of them, in the backbone's features."""

import functools
from dataclasses import dataclass

import numpy as np

from leafscout.diagnosis.features import Measurable, crop_features
from leafscout.diagnosis.networks import Graph
from leafscout.diagnosis.storage import verified
from leafscout.files import File
from leafscout.photos.geometry import frame_box


@dataclass(frozen=True)
class Gallery:
    """What the training photos look like, to tell when a new photo is unlike all of them."""

    backbone: Graph
    arrays: File
    limit: float


def appearance(backbone: Graph, photo: Measurable) -> np.ndarray:
    frame = frame_box(photo.size_wh, centre_crop=False)
    rows = photo.measure(crop_features, backbone, frame[None])[0].astype(np.float32)
    return np.r_[rows.mean(0), rows.std(0)] if len(rows) > 1 else rows[0]


@functools.lru_cache(maxsize=4)
def _arrays(file: File) -> tuple[np.ndarray, np.ndarray]:
    with np.load(verified(file)) as stored:
        return stored["features"].astype(np.float32), stored["spread"]


def placed(gallery: Gallery, features: np.ndarray) -> np.ndarray:
    return features / _arrays(gallery.arrays)[1]


def novelty(gallery: Gallery, features: np.ndarray) -> float:
    """Above 1, the photo is unlike the training photos."""
    known, spread = _arrays(gallery.arrays)
    return float(np.sqrt(np.square(known - features / spread).sum(1).min()) / gallery.limit)
