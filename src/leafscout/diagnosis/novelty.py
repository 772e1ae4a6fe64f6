"""How unlike the training photos a photo is: the distance to the nearest of them, in the backbone's features."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from leafscout.bundle import Gallery, Graph, verified
from leafscout.diagnosis.looks import Look
from leafscout.files import File, replacing
from leafscout.patches.geometry import Size, frame_box

QUANTILE, MARGIN = 0.95, 1.15  # the limit: how far training photos lie from other plants' photos, and a little more


def appearance(backbone: Graph, look: Look, size_wh: Size) -> np.ndarray:
    rows = look("crops", backbone, frame_box(size_wh, False)[None])[0].astype(np.float32)
    return np.r_[rows.mean(0), rows.std(0)] if len(rows) > 1 else rows[0]


def build_gallery(path: Path, backbone: Graph, features: np.ndarray, units: Sequence[str]) -> Gallery:
    from scipy.spatial.distance import cdist

    spread = features.std(0) + 0.2 * features.std(0).mean() + 1e-6
    distances = cdist(features / spread, features / spread)
    distances[np.equal.outer(np.array(units), np.array(units))] = np.inf
    with replacing(path) as draft:
        np.savez(draft, features=(features / spread).astype(np.float16), spread=spread)
    return Gallery(backbone, File.at(path), float(MARGIN * np.quantile(distances.min(1), QUANTILE)))


@functools.lru_cache(maxsize=4)
def _arrays(file: File) -> tuple[np.ndarray, np.ndarray]:
    with np.load(verified(file)) as stored:
        return stored["features"].astype(np.float32), stored["spread"]


def placed(gallery: Gallery, features: np.ndarray) -> np.ndarray:
    """Features in units where a distance of 1 is the limit."""
    return features / _arrays(gallery.arrays)[1] / gallery.limit


def novelty(gallery: Gallery, features: np.ndarray) -> float:
    """Above 1, the photo is unlike the training photos."""
    known, spread = _arrays(gallery.arrays)
    return float(np.sqrt(np.square(known - features / spread).sum(1).min()) / gallery.limit)
