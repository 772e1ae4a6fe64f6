"""Finds regions with an exported YOLO, over tiles."""

from dataclasses import replace

import cv2
import numpy as np

from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.networks import Detector
from leafscout.diagnosis.regions import SAME_BOX, Regions, detector_frame, length_of, merge_tiles
from leafscout.photos.cutting import part
from leafscout.photos.decoding import jpeg_scale, resized
from leafscout.photos.geometry import Size, grid

PADDING = 114  # the grey that Ultralytics pads with
PER_TILE = 50


def detector_scale(detector: Detector, size_wh: Size) -> float:
    """The share of its full size that the detector needs a photo decoded at."""
    length = min(size_wh) if detector.centre_crop else length_of(size_wh)
    return jpeg_scale(detector.long_side / length)


def _decode_tile(output: np.ndarray, floor: float) -> Regions:
    """YOLO's raw output, `(4 + classes) x anchors`, after non-maximum suppression."""
    anchors = output[:, output[4:].max(0) >= floor].T
    centres, extents, class_scores = anchors[:, :2], anchors[:, 2:4], anchors[:, 4:]
    corners, confidences = centres - extents / 2, class_scores.max(1)
    kept = cv2.dnn.NMSBoxes(np.c_[corners, extents].astype(float), confidences, 0, SAME_BOX)
    xyxy = np.c_[corners, centres + extents / 2].astype(float)
    return Regions(xyxy, confidences.astype(float), class_scores.argmax(1))[list(kept)[:PER_TILE]]


def _tile_pixels(pixels: np.ndarray, tile: np.ndarray) -> np.ndarray:
    x0, y0, x1, y1 = tile
    piece = pixels[y0:y1, x0:x1]
    down, across = y1 - y0 - piece.shape[0], x1 - x0 - piece.shape[1]
    return cv2.copyMakeBorder(piece, 0, down, 0, across, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)


def _in_frame(regions: Regions, tile: np.ndarray, frame_wh: Size) -> Regions:
    """From a tile's pixels to the frame's, without what lies in the padding."""
    origin = np.tile(tile[:2], 2)
    end = np.tile(np.minimum(tile[2:], frame_wh), 2)
    xyxy = np.clip(regions.xyxy + origin, origin, end)
    has_area = (xyxy[:, 2:] > xyxy[:, :2]).all(1)
    return replace(regions, xyxy=xyxy)[has_area]


def find_regions(pixels: np.ndarray, size_wh: Size, detector: Detector) -> Regions:
    """Most confident first, in the photo's own pixels."""
    frame, scaled = detector_frame(size_wh, detector.long_side, detector.centre_crop)
    pixels = resized(part(pixels, size_wh, frame), scaled)
    tiles = grid(scaled, detector.graph.size, detector.overlap)
    outputs = engine(detector.graph)(_tile_pixels(pixels, tile) for tile in tiles)
    found = [
        _in_frame(_decode_tile(output, detector.floor), tile, scaled)
        for tile, output in zip(tiles, outputs, strict=True)
    ]
    regions = merge_tiles(found, tiles)
    stretch = np.tile((frame[2:] - frame[:2]) / scaled, 2)
    return replace(regions, xyxy=regions.xyxy * stretch + np.tile(frame[:2], 2))
