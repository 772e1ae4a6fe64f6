"""Photos with evidence drawn on them."""

import base64
from collections.abc import Iterable

import cv2
import numpy as np

from leafscout.diagnosis.decision import logit, sigmoid
from leafscout.diagnosis.grad_cam import grad_cam
from leafscout.diagnosis.model import Finding
from leafscout.patches.cutting import cut_upright, part
from leafscout.patches.geometry import Size, frame_box, squares_inside
from leafscout.photos.decoding import jpeg, resized, scaled_size
from leafscout.photos.record import HEALTHY

WIDTH, CLOSE_UP = 640, 320
PREDICTED, TRUE = (255, 40, 110), (0, 220, 255)  # neither occurs on a plant
SHOWN_BOXES = 12


def preview(pixels: np.ndarray, width: int = WIDTH) -> np.ndarray:
    return resized(pixels, scaled_size(pixels.shape[1::-1], width / max(pixels.shape[:2]))).copy()


def draw_boxes(canvas: np.ndarray, size_wh: Size, boxes: Iterable, colour: tuple[int, int, int]) -> None:
    scale = np.tile(np.divide(canvas.shape[1::-1], size_wh), 2)
    for box in boxes:
        x0, y0, x1, y1 = (np.array(box) * scale + (-2, -2, 2, 2)).round().astype(int).tolist()
        cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, 2, cv2.LINE_AA)


def _tint(canvas: np.ndarray, heat: np.ndarray) -> None:
    heat = cv2.resize(heat.astype(np.float32), canvas.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    canvas[:] = cv2.blendLinear(np.full_like(canvas, PREDICTED), canvas.copy(), 0.55 * heat, 1 - 0.55 * heat)


def _window_heat(found: Finding, canvas: np.ndarray) -> np.ndarray:
    heat = np.zeros(canvas.shape[:2], np.float32)
    for box, score in zip(found.evidence.boxes, found.evidence.scores, strict=True):
        np.maximum(area := part(heat, found.size_wh, box), score, out=area)
    return heat


def _peak(heat: np.ndarray, frame: np.ndarray) -> np.ndarray:
    rows, columns = np.nonzero(heat >= heat.max())
    middle = len(rows) // 2
    return frame[:2] + np.array([columns[middle] + 0.5, rows[middle] + 0.5]) / heat.shape[::-1] * (
        frame[2:] - frame[:2]
    )


def explain(found: Finding) -> tuple[bytes, bytes]:
    """Two JPEGs: the photo with a heat map or boxes, and an unmarked close-up of the strongest evidence."""
    method, evidence, size_wh = found.method, found.evidence, found.size_wh
    canvas, frame = preview(found.pixels), frame_box(size_wh, method.centre_crop)
    diseased, side = found.verdict.diagnosis != HEALTHY, 0.2 * min(size_wh)
    if method.name == "patches":
        heat = _window_heat(found, canvas) if evidence.heat is None else evidence.heat
        _tint(canvas, sigmoid(3 * (logit(heat) - logit(found.threshold))))
        centre = _peak(heat, frame)
    elif len(evidence.boxes):
        order = np.argsort(-evidence.scores)[:SHOWN_BOXES]
        strong = [n for n in order if evidence.scores[n] >= found.threshold] or order[:1]
        draw_boxes(canvas, size_wh, evidence.boxes[strong] if diseased else (), PREDICTED)
        low, high = evidence.boxes[order[0]].reshape(2, 2)
        centre, side = (low + high) / 2, max(side / 2, 1.4 * (high - low).max())
    elif method.whole and diseased:
        image = cut_upright(found.pixels, size_wh, frame[None], method.whole.backbone.size)[0]
        heat = grad_cam(method.whole, image, found.verdict.diagnosis)
        _tint(part(canvas, size_wh, frame), heat**2)
        centre, side = _peak(heat, frame), 2 * side
    else:
        centre, side = np.array(size_wh) / 2, 2 * side
    square = squares_inside(centre[None], np.array([side]), size_wh)
    return jpeg(canvas, 80), jpeg(cut_upright(found.pixels, size_wh, square, CLOSE_UP)[0], 80)


def inline(pixels: np.ndarray) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(pixels, 78)).decode()
