"""The images that the classifier trains on: views of whole photos, and crops like those that the second stage sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscout.diagnosis.predictors.two_stage import Voting, region_squares
from leafscout.diagnosis.viewer import view_boxes
from leafscout.files import File
from leafscout.photos.cutting import cut_upright
from leafscout.photos.decoding import decode
from leafscout.photos.geometry import frame_box, placements_of
from leafscout.photos.record import HEALTHY, Photo, Picture
from leafscout.training.examples.patch_sampler import photo_rng
from leafscout.training.examples.shards import write_shard

VIEWS = ((0.7, 1), (0.4, 0.7))  # of each side, by turns: most of the photo, and a close-up
JITTER = 0.15  # of a crop's side


@dataclass(frozen=True)
class Cropping:
    """How the second stage will cut its squares from one photo."""

    voting: Voting
    extent: float  # pixels that one of the detector's tiles covers
    scale: float  # that the photo is decoded at
    size: int


def relit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In another day's light and white balance."""
    image = image.astype(np.float32)
    grey = image.mean(-1, keepdims=True)
    image = (grey + (image - grey) * rng.uniform(0.75, 1.25)) * rng.uniform(0.75, 1.25) * rng.uniform(0.94, 1.06, 3)
    return image.clip(0, 255).astype(np.uint8)


def _varied(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A flip, a quarter turn, and other light."""
    return relit(np.rot90(image[:: rng.choice([1, -1])], int(rng.integers(4))), rng)


def _shard(
    picture: Picture,
    boxes: np.ndarray,
    labels: Sequence[str],
    size: int,
    finest: float,
    plain: int,
    rng: np.random.Generator,
    folder: Path,
) -> File:
    """All but the first `plain` images are varied."""
    pixels = decode(picture.file.path, min(finest, size / (boxes[:, 2:] - boxes[:, :2]).min()))
    images = cut_upright(pixels, picture.size_wh, boxes, size)
    images[plain:] = [_varied(image, rng) for image in images[plain:]]
    return write_shard(folder / "shard.parquet", images, labels, placements_of(boxes))


def whole_views(
    picture: Picture,
    label: str,
    zooms: tuple[float, ...],
    varied: int,
    centre_crop: bool,
    size: int,
    seed: int,
    folder: Path,
) -> File:
    """The photo as it will be seen, and then varied views of parts of it."""
    rng, frame = photo_rng(picture, seed), frame_box(picture.size_wh, centre_crop)
    least, most = np.resize(VIEWS, (varied, 2)).T[..., None]
    kept = rng.uniform(least, most, (varied, 2)) * (frame[2:] - frame[:2])
    corners = rng.uniform(frame[:2], frame[2:] - kept)
    boxes = np.r_[view_boxes(picture.size_wh, centre_crop, zooms), np.c_[corners, corners + kept]]
    return _shard(picture, boxes, [label] * len(boxes), size, 1, len(zooms), rng, folder)


def region_crops(
    photo: Photo, alarms_xyxy: np.ndarray, count: int, cropping: Cropping, seed: int, folder: Path
) -> File:
    """Crops about a diseased photo's largest regions; or about a healthy one's false alarms, and then anywhere."""
    rng, size_wh = photo_rng(photo.picture, seed), photo.picture.size_wh
    extent, voting = cropping.extent, cropping.voting
    if photo.label == HEALTHY:
        centres = rng.uniform(0.2, 0.8, (count, 2)) * size_wh
        reach = rng.uniform(0, 0.5, (count, 1)) ** 2 * 2 * extent
        boxes = np.r_[alarms_xyxy[:count], np.c_[centres - reach, centres + reach]]
        labels = [HEALTHY] * len(boxes)
    else:
        areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (region.xyxy for region in photo.regions)]
        regions = [photo.regions[n] for n in np.resize(np.argsort(areas)[::-1], count)]
        boxes, labels = np.array([region.xyxy for region in regions]), [region.label for region in regions]
    squares = region_squares(boxes, extent, voting, size_wh)
    moved = squares + rng.uniform(-JITTER, JITTER, squares.shape) * (squares[:, 2:3] - squares[:, :1])
    squares = region_squares(moved, extent / 1.2, voting, size_wh)
    return _shard(photo.picture, squares, labels, cropping.size, cropping.scale, 1, rng, folder)
