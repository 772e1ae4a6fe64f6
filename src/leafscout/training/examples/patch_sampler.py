"""ISD4L's patch sampler: random rotated squares, labelled through the same transform of the mask."""

import math
from pathlib import Path

import cv2
import numpy as np

from leafscout.files import File
from leafscout.params import SamplingParams
from leafscout.photos.cutting import cut_rotated, cut_symptoms
from leafscout.photos.decoding import decode
from leafscout.photos.geometry import CELL, Placement, grid, placements_of, sample_patch
from leafscout.photos.record import HEALTHY, IGNORED, Photo, Picture
from leafscout.training.examples.shards import write_shard

COVERED = 0.15  # a cell shows a symptom that covers this much of it
TRACE = 0.02  # or, of a smaller lesion, the most that any cell has, down to this


def photo_rng(picture: Picture, seed: int) -> np.random.Generator:
    """Seeded by content, so that a photo's patches depend neither on its name nor on the other photos."""
    return np.random.default_rng([seed, int(picture.file.digest, 16)])


def gives_patches(photo: Photo) -> bool:
    return photo.label == HEALTHY or bool(photo.symptoms)


def label_of(symptoms: np.ndarray, labels: tuple[str, ...]) -> str:
    """The disease that covers most of this piece of a symptom map. Empty where all that is marked is to be ignored."""
    if not symptoms.any():
        return HEALTHY
    areas = np.bincount(symptoms.ravel(), minlength=IGNORED + 1)[1:IGNORED]
    return labels[areas.argmax()] if areas.any() else ""


def cell_codes(symptoms: np.ndarray, diseases: int, cells: int) -> np.ndarray:
    """For each cell: 0 where no symptom is near, 1 + a disease's index, or 1 + `diseases` where it is doubtful."""
    if not symptoms.any():
        return np.zeros((cells, cells), np.uint8)

    def cover(marked: np.ndarray) -> np.ndarray:
        return cv2.resize(marked.astype(np.float32), (cells, cells), interpolation=cv2.INTER_AREA)

    covers = np.array([cover(symptoms == code) for code in range(1, diseases + 1)])
    clear = covers.max(0) >= np.clip(covers.max() * 0.9, TRACE, COVERED)
    near = cv2.dilate(cover(symptoms > 0), np.ones((3, 3))) > 0
    return np.where(clear, covers.argmax(0) + 1, near * (diseases + 1))


def place_patches(photo: Photo, params: SamplingParams, seed: int) -> list[Placement]:
    size_wh, rng = photo.picture.size_wh, photo_rng(photo.picture, seed)
    if params.placement == "grid":
        return placements_of(grid(size_wh, max(1, round(np.mean(params.side) * min(size_wh))), 0.5))
    # Each lesion is as likely as any other, whatever its size.
    regions = np.array([region.xyxy for region in photo.regions if photo.symptoms])
    near = round(params.near_symptoms * params.per_photo) if len(regions) else 0
    points = [rng.uniform(*regions[rng.integers(len(regions))].reshape(2, 2)) for _ in range(near)]
    inscribed = params.placement == "inscribed"
    targets = points + [None] * (params.per_photo - near)
    return [sample_patch(size_wh, params.side, inscribed, rng, point) for point in targets]


def extract_patches(photo: Photo, params: SamplingParams, size: int, seed: int, folder: Path) -> File:
    size_wh, symptom_map = photo.picture.size_wh, photo.symptom_map()
    patches = place_patches(photo, params, seed)
    pixels = decode(photo.picture.file.path, min(1, size / min(patch.width for patch in patches)))
    symptoms = [cut_symptoms(symptom_map, size_wh, patch) for patch in patches]
    labels = [label_of(piece, photo.labels) for piece in symptoms]
    cells = [cell_codes(piece, len(photo.labels), math.ceil(size / CELL)) for piece in symptoms]
    images = cut_rotated(pixels, size_wh, patches, size)
    return write_shard(folder / "shard.parquet", images, labels, patches, cells, (HEALTHY, *photo.labels, ""))
