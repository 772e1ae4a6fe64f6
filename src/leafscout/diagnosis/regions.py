"""Finds regions with an exported YOLO, over tiles. A region is a row `(x0, y0, x1, y1, confidence, class)`."""

import cv2
import numpy as np

from leafscout.bundle import Detector
from leafscout.diagnosis.engine import engine
from leafscout.patches.cutting import part
from leafscout.patches.geometry import Size, frame_box, grid
from leafscout.photos.decoding import resized

PADDING = 114  # the grey that Ultralytics pads with
SAME_BOX = 0.5  # the IoU above which two boxes are one
PER_TILE = 50
PER_PHOTO = 300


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
    sides = np.minimum(first[..., 2:4], second[..., 2:4]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(-1)
    one, other = ((boxes[..., 2:4] - boxes[..., :2]).prod(-1) for boxes in (first, second))
    return shared / np.maximum(np.minimum(one, other) if of_smaller else one + other - shared, 1e-9)


def decode_tile(output: np.ndarray, floor: float) -> np.ndarray:
    """YOLO's raw output, `(4 + classes) x anchors`, as regions after non-maximum suppression."""
    output = output[:, output[4:].max(0) >= floor]
    centres, extents, scores = output[:2].T, output[2:4].T, output[4:].max(0)
    keep = list(cv2.dnn.NMSBoxes(np.c_[centres - extents / 2, extents].astype(float), scores, 0, SAME_BOX))[:PER_TILE]
    return np.c_[centres - extents / 2, centres + extents / 2, scores, output[4:].argmax(0)][keep]


def merge_tiles(found: list[np.ndarray], tiles: np.ndarray) -> np.ndarray:
    """Join boxes from different tiles that agree where both tiles can see, so a cut lesion is whole and found once."""
    regions = np.concatenate(found)
    order = np.argsort(-regions[:, 4], kind="stable")[: 4 * PER_PHOTO]
    regions, homes = regions[order], np.repeat(tiles, [len(boxes) for boxes in found], axis=0)[order]
    free, merged = np.ones(len(regions), bool), []
    for first in range(len(regions)):
        members = [first] if free[first] else []
        free[first] = False
        for member in members:
            low = np.tile(np.maximum(homes[:, :2], homes[member, :2]), 2)
            high = np.tile(np.minimum(homes[:, 2:], homes[member, 2:]), 2)
            agreement = overlaps(np.clip(regions[:, :4], low, high), np.clip(regions[member, :4], low, high))
            joins = np.flatnonzero(free & (agreement > SAME_BOX) & (homes != homes[member]).any(1))
            free[joins] = False
            # A faint box must not stretch a confident one.
            members += [int(other) for other in joins if regions[other, 4] >= 0.1 * regions[first, 4]]
        if members:
            merged.append([*regions[members, :2].min(0), *regions[members, 2:4].max(0), *regions[first, 4:]])
    regions = np.reshape(merged[:PER_PHOTO], (-1, 6))
    # Only small lesions call for tiles, and nested boxes on one are the same lesion. Whole leaves may lie on others.
    nested = np.tril(overlaps(regions[:, None], regions, of_smaller=True) > SAME_BOX, -1).any(1)
    return regions[~nested] if len(tiles) > 1 else regions


def tile_pixels(pixels: np.ndarray, tile: np.ndarray) -> np.ndarray:
    piece = pixels[tile[1] : tile[3], tile[0] : tile[2]]
    down, across = tile[3] - tile[1] - piece.shape[0], tile[2] - tile[0] - piece.shape[1]
    return cv2.copyMakeBorder(piece, 0, down, 0, across, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)


def find_regions(pixels: np.ndarray, size_wh: Size, detector: Detector) -> np.ndarray:
    """Most confident first, in the photo's own pixels."""
    box, scaled = detector_frame(size_wh, detector.long_side, detector.centre_crop)
    pixels = resized(part(pixels, size_wh, box), scaled)
    tiles = grid(scaled, detector.graph.size, detector.overlap)
    found = []
    for tile, output in zip(tiles, engine(detector.graph)(tile_pixels(pixels, tile) for tile in tiles), strict=True):
        regions = decode_tile(output, detector.floor)
        origin = np.tile(tile[:2], 2)
        regions[:, :4] = np.clip(regions[:, :4] + origin, origin, np.tile(np.minimum(tile[2:], scaled), 2))
        found.append(regions[(regions[:, 2:4] > regions[:, :2]).all(1)])
    regions = merge_tiles(found, tiles)
    regions[:, :4] = regions[:, :4] * np.tile((box[2:] - box[:2]) / scaled, 2) + np.tile(box[:2], 2)
    return regions
