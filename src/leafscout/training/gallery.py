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


class Description(NamedTuple):
    appearance: np.ndarray
    thumbnail: np.ndarray


def describe_photo(picture: Picture, backbone: Graph) -> Description:
    pixels = decode(picture.file.path, jpeg_scale(backbone.size / min(picture.size_wh)))
    return Description(appearance(backbone, DecodedPhoto(pixels, picture.size_wh)), thumbnail(pixels))


def description_job(cache: Cache, photo: Photo, backbone: Graph) -> Job[Description]:
    return cache.job(f"appearance of {photo.name}", describe_photo, photo.picture, backbone)


def make_gallery(cache: Cache, photos: Sequence[Photo], backbone: Graph, folder: Path) -> Gallery:
    features = np.array([description_job(cache, photo, backbone).result().appearance for photo in photos])
    return gallery_of(features, photos, backbone, folder)


def gallery_of(features: np.ndarray, photos: Sequence[Photo], backbone: Graph, folder: Path) -> Gallery:
    from scipy.spatial.distance import cdist

    spread = features.std(0) + 0.2 * features.std(0).mean() + 1e-6
    distances = cdist(features / spread, features / spread)
    units = np.array([photo.unit for photo in photos])
    distances[np.equal.outer(units, units)] = np.inf
    path = folder / "gallery.npz"
    with replacing(path) as draft:
        np.savez(draft, features=(features / spread).astype(np.float16), spread=spread)
    return Gallery(backbone, File.at(path), float(MARGIN * np.quantile(distances.min(1), QUANTILE)))


def make_thumbnails(cache: Cache, photos: Sequence[Photo], backbone: Graph, folder: Path) -> File:
    path = folder / "thumbnails.npy"
    with replacing(path) as draft:
        np.save(draft, [description_job(cache, photo, backbone).result().thumbnail for photo in photos])
    return File.at(path)
