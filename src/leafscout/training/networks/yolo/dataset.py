"""Writes tiles for Ultralytics to train on. It alters files that it is given, so it never sees the photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from leafscout.diagnosis.regions import detector_frame, length_of
from leafscout.params import DetectorParams
from leafscout.photos.cutting import part
from leafscout.photos.decoding import decode, jpeg, resized
from leafscout.photos.geometry import grid
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.examples.patch_sampler import photo_rng

SMALL_REGION = 20  # pixels, before rounding down to whole tiles, which leaves at least half of it
TILES = 300  # about this many from a set of a few large photos
VISIBLE = 0.25  # a region cut by a tile keeps its box if this much of it, or of the tile, is there


def teaches_detector(photo: Photo, backgrounds: bool) -> bool:
    """A diseased photo without boxes would teach that disease is background."""
    return bool(photo.regions) or (backgrounds and photo.label == HEALTHY)


def choose_long_side(photos: Sequence[Photo], params: DetectorParams) -> int:
    """As small as leaves each photo's largest region visible, for nearly all photos; in whole tiles."""
    if params.centre_crop:
        return params.size
    shares = [
        max(np.sqrt(np.prod(np.subtract(region.xyxy[2:], region.xyxy[:2]))) for region in photo.regions)
        / length_of(photo.picture.size_wh)
        for photo in photos
        if photo.regions
    ]
    native = float(np.median([length_of(photo.picture.size_wh) for photo in photos]))
    wanted = min(SMALL_REGION / float(np.quantile(shares, 0.1)), native, params.max_long_side)
    return max(1, int(wanted / params.size)) * params.size


def _tiles(
    scaled: tuple[int, int], boxes: np.ndarray, limit: int, params: DetectorParams, rng: np.random.Generator
) -> list:
    tiles = grid(scaled, params.size, params.overlap)
    if len(tiles) <= limit:
        return list(tiles)
    # Most of a large photo is background: place tiles over its regions, and sample the rest.
    chosen = boxes[np.resize(rng.permutation(len(boxes)), (2 * limit + 2) // 3 if len(boxes) else 0)]
    corners = (chosen[:, :2] + chosen[:, 2:]) / 2 - rng.uniform(0.1, 0.9, (len(chosen), 2)) * params.size
    corners = corners.clip(0, np.maximum(0, np.subtract(scaled, params.size))).astype(int)
    return [*np.c_[corners, corners + params.size], *tiles[rng.permutation(len(tiles))[: limit - len(chosen)]]]


def write_tiles(
    folder: Path, photos: Sequence[Photo], labels: Sequence[str], long_side: int, params: DetectorParams, seed: int
) -> int:
    """In YOLO's layout, with one class where `labels` has one. Returns how many tiles there are."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    count, limit = 0, max(3, min(24, TILES // len(photos)))
    for photo in photos:
        size_wh = photo.picture.size_wh
        frame, scaled = detector_frame(size_wh, long_side, params.centre_crop)
        scale = np.tile(scaled / (frame[2:] - frame[:2]), 2)
        pixels = resized(part(decode(photo.picture.file.path, min(1, scale[0])), size_wh, frame), scaled)
        boxes = (np.reshape([region.xyxy for region in photo.regions], (-1, 4)) - np.tile(frame[:2], 2)) * scale
        classes = [labels.index(region.label) if len(labels) > 1 else 0 for region in photo.regions]
        for x0, y0, x1, y1 in _tiles(scaled, boxes, limit, params, photo_rng(photo.picture, seed)):
            piece = pixels[y0:y1, x0:x1]
            piece = np.pad(piece, ((0, max(0, 32 - piece.shape[0])), (0, max(0, 32 - piece.shape[1])), (0, 0)))
            extent = np.array(piece.shape[1::-1])
            inside = np.clip(boxes - (x0, y0, x0, y0), 0, np.tile(extent, 2))
            sides = inside[:, 2:] - inside[:, :2]
            enough = VISIBLE * np.minimum((boxes[:, 2:] - boxes[:, :2]).prod(1), extent.prod())
            rows = np.c_[classes, (inside[:, :2] + sides / 2) / extent, sides / extent][sides.prod(1) > enough]
            (folder / "images" / f"{count:07}.jpg").write_bytes(jpeg(piece))
            np.savetxt(folder / "labels" / f"{count:07}.txt", rows, "%d %.6f %.6f %.6f %.6f")
            count += 1
    return count
