"""Draws evidence on a small copy of a photo."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from leafscout.diagnosis.amounts import SYMPTOM_VALUE, Amount
from leafscout.photos.decoding import resized, scaled_size
from leafscout.photos.geometry import Size

WIDTH = 640
PREDICTED, TRUE = (255, 40, 110), (0, 220, 255)  # neither occurs on a plant
OUTLINE, PLANT_OUTLINE = (20, 60, 255), (255, 255, 255)
Colour = tuple[int, int, int]
OPACITY = 0.55


@dataclass(frozen=True)
class Focus:
    """The square that shows the strongest evidence, in the photo's own pixels."""

    centre: np.ndarray
    side: float


def preview(pixels: np.ndarray, width: int = WIDTH) -> np.ndarray:
    return resized(pixels, scaled_size(pixels.shape[1::-1], width / max(pixels.shape[:2]))).copy()


def draw_boxes(canvas: np.ndarray, size_wh: Size, boxes: Iterable, colour: Colour, thickness: int = 2) -> None:
    scale = np.tile(np.divide(canvas.shape[1::-1], size_wh), 2)
    for box in boxes:
        x0, y0, x1, y1 = (np.array(box) * scale + (-2, -2, 2, 2)).round().astype(int).tolist()
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, thickness, cv2.LINE_AA)


def draw_amount(canvas: np.ndarray, size_wh: Size, amount: Amount) -> None:
    """The outlines of the plant and its symptoms, or else a box about each thing that was counted."""
    if amount.symptom is None:
        draw_boxes(canvas, size_wh, amount.boxes, OUTLINE, thickness=1)
        return
    mask = amount.mask(canvas.shape[1::-1])
    for inside, colour in ((mask > 0, PLANT_OUTLINE), (mask == SYMPTOM_VALUE, OUTLINE)):
        outlines, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(canvas, outlines, -1, colour, 1, cv2.LINE_AA)


def tint(canvas: np.ndarray, heat: np.ndarray) -> None:
    heat = cv2.resize(heat.astype(np.float32), canvas.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    canvas[:] = cv2.blendLinear(np.full_like(canvas, PREDICTED), canvas.copy(), OPACITY * heat, 1 - OPACITY * heat)


def peak(heat: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The hottest point of a map that covers `frame`, which is xyxy."""
    rows, columns = np.nonzero(heat >= heat.max())
    middle = len(rows) // 2
    share = np.array([columns[middle] + 0.5, rows[middle] + 0.5]) / heat.shape[::-1]
    return frame[:2] + share * (frame[2:] - frame[:2])
