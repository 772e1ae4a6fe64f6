"""The pixels that the pixel head trains on: from varied tiles of one photo, mostly those that are hard to tell.

What is hard is judged within the photo, with no model, so that every fold can share the sample.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from leafscout.diagnosis.amounts import Basis
from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.features import Tiling
from leafscout.diagnosis.pixel_head import MAPS, STRIDE
from leafscout.files import File, replacing
from leafscout.photos.cutting import cut_rotated
from leafscout.photos.decoding import decode
from leafscout.photos.geometry import Placement, window_grid
from leafscout.photos.record import Photo
from leafscout.training.examples.patch_sampler import photo_rng
from leafscout.training.examples.pixel_targets import FULL, planes_of
from leafscout.training.examples.views import relit

ZOOM = 0.3  # a tile's side varies by up to this, as a logarithm
RIM = np.ones((5, 5), np.uint8)  # of the head's pixels, about an outline
# The share of the sample that is drawn from each kind of pixel.
ANYWHERE, SYMPTOMS, SYMPTOM_RIMS, PLANT, PLANT_RIMS = 0.15, 0.15, 0.3, 0.1, 0.08
LOOK_ALIKES = {0.97: 0.15, 0.997: 0.1}  # and from those above each quantile of likeness to a symptom
TEMPERING = 0.5  # a pixel weighs its rarity in the sample to this power; at 1, few easy pixels would drown the rest


@dataclass(frozen=True)
class Sampling:
    tiling: Tiling
    basis: Basis | None
    side: float  # of a typical lesion in a tile's pixels, where they are only counted
    tiles: int
    pixels: int
    seed: int


class Pixels(NamedTuple):
    """A row for each."""

    features: np.ndarray
    diseases: np.ndarray  # its share of each of the photo's labels
    plant: np.ndarray  # its share of plant; NaN where the labels do not show that
    weights: np.ndarray


def read_pixels(file: File) -> Pixels:
    with np.load(file.path) as stored:
        return Pixels(**stored)


def _placements(photo: Photo, sampling: Sampling, rng: np.random.Generator) -> list[Placement]:
    """Half lie over lesions. A tile may reach past the photo, which is then mirrored."""
    size_wh = np.array(photo.picture.size_wh)
    side = sampling.tiling.window * size_wh.min()
    placements = []
    for number in range(sampling.tiles):
        centre = rng.uniform(0, size_wh)
        if photo.regions and number % 2:
            low, high = np.reshape(photo.regions[rng.integers(len(photo.regions))].xyxy, (2, 2))
            centre = rng.uniform(low, high) + rng.uniform(-0.4, 0.4, 2) * side
        x, y = centre.clip(0.35 * side, size_wh - 0.35 * side)
        zoomed = side * math.exp(rng.uniform(-ZOOM, ZOOM))
        placements.append(Placement(x, y, zoomed, zoomed, rng.uniform(-math.pi, math.pi)))
    return placements


def _maps(tiles: np.ndarray, tiling: Tiling) -> list[np.ndarray]:
    """The colours and the backbone's maps, each `tiles x rows x columns x features`, in the head's order."""
    side = tiles.shape[1] // STRIDE
    colours = tiles.reshape(-1, side, STRIDE, side, STRIDE, 3).swapaxes(2, 3).reshape(len(tiles), side, side, -1)
    return [colours, *engine(tiling.backbone, *MAPS).all_outputs(tiles)]


def features_at(maps: Sequence[np.ndarray], tiles: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Of these pixels of the finest map, with the coarser ones interpolated."""
    parts = []
    for one in maps:
        side = one.shape[1]
        y, x = ((np.array([rows, columns]) + 0.5) * side / maps[0].shape[1] - 0.5).clip(0, side - 1).astype(np.float32)
        if side == maps[0].shape[1]:
            parts.append(one[tiles, rows, columns])
            continue
        top, left = np.minimum(y.astype(int), side - 2), np.minimum(x.astype(int), side - 2)
        down, right = (y - top).astype(np.float32)[:, None], (x - left).astype(np.float32)[:, None]
        upper = one[tiles, top, left] * (1 - right) + one[tiles, top, left + 1] * right
        lower = one[tiles, top + 1, left] * (1 - right) + one[tiles, top + 1, left + 1] * right
        parts.append(upper * (1 - down) + lower * down)
    return np.concatenate(parts, 1, dtype=np.float32)


def _summed(parts: Sequence[np.ndarray], side: int) -> np.ndarray:
    return np.sum([[cv2.resize(plane, (side, side)) for plane in part] for part in parts], axis=0)


def _likeness(maps: Sequence[np.ndarray], symptom: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of each pixel to the photo's symptoms, by Fisher's discriminant. In a photo with none, how odd it is."""
    side = symptom.shape[1]
    if not symptom.any():
        odd = [np.square((one - one.mean((0, 1, 2))) / (one.std((0, 1, 2)) + 0.01)).mean(-1) for one in maps[2:4]]
        return _summed(odd, side)
    usual = features_at(maps, *rng.integers(symptom.shape, size=(2000, 3)).T)
    marked = features_at(maps, *rng.permutation(np.argwhere(symptom))[:2000].T)
    spread = usual.std(0) + 0.001
    covariance = np.cov((usual / spread).T) + 0.3 * np.eye(len(spread))
    direction = (np.linalg.solve(covariance, (marked.mean(0) - usual.mean(0)) / spread) / spread).astype(np.float32)
    pieces = np.split(direction, np.cumsum([one.shape[-1] for one in maps])[:-1])
    return _summed([one @ piece for one, piece in zip(maps, pieces, strict=True)], side)


def _rims(inside: np.ndarray) -> np.ndarray:
    return np.array([cv2.morphologyEx(plane.astype(np.uint8), cv2.MORPH_GRADIENT, RIM) for plane in inside]) > 0


def _chances(symptom: np.ndarray, plant: np.ndarray, likeness: np.ndarray, wanted: int) -> np.ndarray:
    """Of each pixel to be drawn."""
    rims = _rims(symptom)
    likeness = np.where(symptom | rims, likeness.min(), likeness)
    kinds = [(np.ones_like(symptom), ANYWHERE), (symptom, SYMPTOMS), (rims, SYMPTOM_RIMS)]
    kinds += [(plant, PLANT), (_rims(plant), PLANT_RIMS)]
    kinds += [(likeness > np.quantile(likeness[:, ::2, ::2], above), share) for above, share in LOOK_ALIKES.items()]
    chances = np.zeros(symptom.shape, np.float32)
    for kind, share in kinds:
        chances[kind] += share * wanted / max(1, int(np.count_nonzero(kind)))
    return np.minimum(chances, 1)


def sample_pixels(photo: Photo, sampling: Sampling, folder: Path) -> File:
    tiling, size_wh, rng = sampling.tiling, photo.picture.size_wh, photo_rng(photo.picture, sampling.seed)
    size, placements = tiling.backbone.size, _placements(photo, sampling, rng)

    def cut(pixels: np.ndarray, side: int) -> np.ndarray:
        pieces = np.array(list(cut_rotated(pixels, size_wh, placements, side, cv2.BORDER_REFLECT)))
        pieces[len(pieces) // 2 :] = pieces[len(pieces) // 2 :, ::-1]
        return pieces

    def shares(plane: np.ndarray) -> np.ndarray:
        return cut(plane, size // STRIDE).astype(np.float32) / FULL

    tiles = cut(decode(photo.picture.file.path, tiling.decode_scale(size_wh)), size)
    maps = _maps(np.array([relit(tile, rng) for tile in tiles]), tiling)
    planes = planes_of(photo, sampling.basis, window_grid(size_wh, tiling.window, size)[0], sampling.side)
    known, plant, diseases = (
        shares(planes.known),
        shares(planes.plant),
        np.stack(list(map(shares, planes.diseases)), -1),
    )
    diseases = np.minimum(diseases / np.maximum(known, 0.01)[..., None], 1)
    shows_plant = sampling.basis == "plant" and photo.shows_plant
    symptom = diseases.sum(-1) > 0.5
    chances = _chances(symptom, (plant > 0.5) & shows_plant, _likeness(maps, symptom, rng), sampling.pixels)
    drawn = np.nonzero((rng.random(chances.shape, np.float32) < chances) & (known > 0.05))
    pixels = Pixels(
        features=features_at(maps, *drawn).astype(np.float16),
        diseases=diseases[drawn],
        plant=np.minimum(plant[drawn] / known[drawn], 1) if shows_plant else np.full_like(known[drawn], np.nan),
        weights=known[drawn] / chances[drawn] ** TEMPERING,
    )
    with replacing(folder / "pixels.npz") as draft:
        np.savez(draft, **pixels._asdict())
    return File.at(folder / "pixels.npz")
