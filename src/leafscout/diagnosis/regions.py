"""Regions that a detector has found, and how those from several tiles become one photo's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leafscout.photos.geometry import Size, frame_box

SAME_BOX = 0.5  # the IoU above which two boxes are one
PER_PHOTO = 300
FAINT = 0.1  # of a box's confidence: a box below this does not stretch it


@dataclass(frozen=True)
class Regions:
    xyxy: np.ndarray  # regions x 4
    confidences: np.ndarray
    classes: np.ndarray  # indices into the detector's labels

    @classmethod
    def empty(cls) -> "Regions":
        return cls(np.empty((0, 4)), np.empty(0), np.empty(0, int))

    @classmethod
    def joined(cls, parts: Sequence["Regions"]) -> "Regions":
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.confidences for part in parts]),
            np.concatenate([part.classes for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, chosen: slice | np.ndarray | list[int]) -> "Regions":
        return Regions(self.xyxy[chosen], self.confidences[chosen], self.classes[chosen])


def length_of(size_wh: Size | np.ndarray) -> float:
    """The long side, up to twice the short one: a panorama gets more tiles, not smaller lesions."""
    return min(max(size_wh), 2 * min(size_wh))


def detector_frame(size_wh: Size, long_side: int, centre_crop: bool) -> tuple[np.ndarray, Size]:
    """The part of the photo that the detector sees, as xyxy, and the size that it is scaled to."""
    box = frame_box(size_wh, centre_crop)
    extent = box[2:] - box[:2]
    width, height = np.maximum(1, (extent * long_side / length_of(extent)).round()).astype(int).tolist()
    return box, (width, height)


def overlaps(first: np.ndarray, second: np.ndarray, of_smaller: bool = False) -> np.ndarray:
    """The IoU of boxes, broadcast against each other; or the share of the smaller one that both cover."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(-1)
    one, other = ((boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (first, second))
    whole = np.minimum(one, other) if of_smaller else one + other - shared
    return shared / np.maximum(whole, 1e-9)


def _agreeing(regions: Regions, tile_of: np.ndarray, one: int) -> np.ndarray:
    """Which regions, from other tiles, are the same box as this one in the area that both tiles can see."""
    low = np.tile(np.maximum(tile_of[:, :2], tile_of[one, :2]), 2)
    high = np.tile(np.minimum(tile_of[:, 2:], tile_of[one, 2:]), 2)
    agreement = overlaps(np.clip(regions.xyxy, low, high), np.clip(regions.xyxy[one], low, high))
    return (agreement > SAME_BOX) & (tile_of != tile_of[one]).any(1)


def _without_nested(regions: Regions) -> Regions:
    covered = overlaps(regions.xyxy[:, None], regions.xyxy, of_smaller=True) > SAME_BOX
    surer_ones_covering = np.tril(covered, -1).sum(1)
    return regions[surer_ones_covering == 0]


def merge_tiles(found: Sequence[Regions], tiles: np.ndarray) -> Regions:
    """Join the pieces that different tiles see of one lesion, so that it is whole and found once."""
    regions = Regions.joined(found)
    order = np.argsort(-regions.confidences, kind="stable")[: 4 * PER_PHOTO]
    tile_of = np.repeat(tiles, [len(part) for part in found], axis=0)[order]
    regions = regions[order]
    free = np.ones(len(regions), bool)
    leaders, boxes = [], []
    for leader in range(len(regions)):
        if not free[leader]:
            continue
        free[leader] = False
        pieces = [leader]
        for piece in pieces:
            others = np.flatnonzero(free & _agreeing(regions, tile_of, piece))
            free[others] = False
            pieces += others[regions.confidences[others] >= FAINT * regions.confidences[leader]].tolist()
        leaders.append(leader)
        boxes.append([*regions.xyxy[pieces, :2].min(0), *regions.xyxy[pieces, 2:].max(0)])
    merged = replace(regions[leaders], xyxy=np.reshape(boxes, (-1, 4)))[:PER_PHOTO]
    # Only small lesions call for tiles, and nested boxes on one are the same lesion. Whole leaves may lie on others.
    return _without_nested(merged) if len(tiles) > 1 else merged
