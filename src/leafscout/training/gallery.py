"""What a bundle keeps of its training photos: how they look, and thumbnails to recognise copies by."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.features import DecodedPhoto
from leafscout.diagnosis.networks import Graph
from leafscout.diagnosis.novelty import Gallery, appearance
from leafscout.files import File, replacing
from leafscout.photos.copies import thumbnail
from leafscout.photos.decoding import decode, jpeg_scale
from leafscout.photos.record import Photo, Picture
from leafscout.training.cache import Cache, Job

QUANTILE, MARGIN = 0.95, 1.15  # the limit: how far training photos lie from other plants' photos, and a little more
FENCE = 3  # Tukey's, in interquartile ranges
LEAST_STRAY = 1.5  # times the median distance


class Description(NamedTuple):
    appearance: np.ndarray
    thumbnail: np.ndarray


def describe_photo(picture: Picture, backbone: Graph) -> Description:
    pixels = decode(picture.file.path, jpeg_scale(backbone.size / min(picture.size_wh)))
    return Description(appearance(backbone, DecodedPhoto(pixels, picture.size_wh)), thumbnail(pixels))


def description_job(cache: Cache, photo: Photo, backbone: Graph) -> Job[Description]:
    return cache.job(f"appearance of {photo.name}", describe_photo, photo.picture, backbone)


def _nearest(features: np.ndarray, photos: Sequence[Photo]) -> tuple[np.ndarray, np.ndarray]:
    """Each photo's distance to the nearest of another plant, and what the features are divided by for that."""
    from scipy.spatial.distance import cdist

    spread = features.std(0) + 0.2 * features.std(0).mean() + 1e-6
    distances = cdist(features / spread, features / spread)
    units = np.array([photo.unit for photo in photos])
    distances[np.equal.outer(units, units)] = np.inf
    return distances.min(1), spread


def _appearances(cache: Cache, photos: Sequence[Photo], backbone: Graph) -> np.ndarray:
    return np.array([description_job(cache, photo, backbone).result().appearance for photo in photos])


def find_strays(cache: Cache, photos: Sequence[Photo], backbone: Graph) -> list[str]:
    """The digests of photos that are far from all others, as one of another crop is. They must vouch for nothing."""
    distances = np.log(_nearest(_appearances(cache, photos, backbone), photos)[0] + 1e-6)
    lower, middle, upper = np.quantile(distances, [0.25, 0.5, 0.75])
    fence = max(upper + FENCE * (upper - lower), middle + np.log(LEAST_STRAY))
    return [photo.digest for photo, distance in zip(photos, distances, strict=True) if distance > fence]


def make_gallery(cache: Cache, photos: Sequence[Photo], backbone: Graph, folder: Path) -> Gallery:
    return gallery_of(_appearances(cache, photos, backbone), photos, backbone, folder)


def gallery_of(features: np.ndarray, photos: Sequence[Photo], backbone: Graph, folder: Path) -> Gallery:
    distances, spread = _nearest(features, photos)
    path = folder / "gallery.npz"
    with replacing(path) as draft:
        np.savez(draft, features=(features / spread).astype(np.float16), spread=spread)
    return Gallery(backbone, File.at(path), float(MARGIN * np.quantile(distances, QUANTILE)))


def make_thumbnails(cache: Cache, photos: Sequence[Photo], backbone: Graph, folder: Path) -> File:
    path = folder / "thumbnails.npy"
    with replacing(path) as draft:
        np.save(draft, [description_job(cache, photo, backbone).result().thumbnail for photo in photos])
    return File.at(path)
