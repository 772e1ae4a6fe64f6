"""Draws evidence on a small copy of a photo."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from leafscout.photos.decoding import resized, scaled_size
from leafscout.photos.geometry import Size

WIDTH = 640
PREDICTED, TRUE = (255, 40, 110), (0, 220, 255)  # neither occurs on a plant
OPACITY = 0.55


@dataclass(frozen=True)
class Focus:
    """The square that shows the strongest evidence, in the photo's own pixels."""

    centre: np.ndarray
    side: float


def preview(pixels: np.ndarray, width: int = WIDTH) -> np.ndarray:
    return resized(pixels, scaled_size(pixels.shape[1::-1], width / max(pixels.shape[:2]))).copy()


def draw_boxes(canvas: np.ndarray, size_wh: Size, boxes: Iterable, colour: tuple[int, int, int]) -> None:
    scale = np.tile(np.divide(canvas.shape[1::-1], size_wh), 2)
    for box in boxes:
        x0, y0, x1, y1 = (np.array(box) * scale + (-2, -2, 2, 2)).round().astype(int).tolist()
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, 2, cv2.LINE_AA)


def tint(canvas: np.ndarray, heat: np.ndarray) -> None:
    heat = cv2.resize(heat.astype(np.float32), canvas.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    canvas[:] = cv2.blendLinear(np.full_like(canvas, PREDICTED), canvas.copy(), OPACITY * heat, 1 - OPACITY * heat)


def peak(heat: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The hottest point of a map that covers `frame`, which is xyxy."""
    rows, columns = np.nonzero(heat >= heat.max())
    middle = len(rows) // 2
    share = np.array([columns[middle] + 0.5, rows[middle] + 0.5]) / heat.shape[::-1]
    return frame[:2] + share * (frame[2:] - frame[:2])
