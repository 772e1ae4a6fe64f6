"""Marks symptom, plant and background pixel by pixel, and counts lesions or insects."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from leafscout.diagnosis.amounts import Amount, Candidates, levels_of, outlined, peaks
from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.evidence import Evidence, normalised
from leafscout.diagnosis.features import DecodedPhoto, Measurable, Tiling, window_features
from leafscout.diagnosis.marking import Focus
from leafscout.diagnosis.odds import logit, sigmoid
from leafscout.diagnosis.pixel_head import DISEASES, PLANT, STRIDE, SYMPTOM
from leafscout.diagnosis.predictors.base import Examination, Measurer, Predictor
from leafscout.files import File
from leafscout.photos.geometry import Size

SMOOTHING = 0.5  # of the head's pixels


class Logits(NamedTuple):
    """Of every pixel that the head marks, over the whole frame."""

    planes: np.ndarray  # outputs x rows x columns


def _joined(tiles: np.ndarray, boxes: np.ndarray) -> Logits:
    """Where tiles overlap, each counts by how far the pixel is from its edge."""
    side, (columns, rows) = tiles.shape[-1], boxes[:, 2:].max(0) // STRIDE
    ramp = np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)).astype(np.float32)
    weight = np.outer(ramp, ramp)
    planes, total = np.zeros((tiles.shape[1], rows, columns), np.float32), np.zeros((rows, columns), np.float32)
    for tile, (x, y) in zip(tiles, boxes[:, :2] // STRIDE, strict=True):
        planes[:, y : y + side, x : x + side] += tile * weight
        total[y : y + side, x : x + side] += weight
    return Logits(planes / total)


def pixel_logits(pixels: np.ndarray, size_wh: Size, tiling: Tiling, head: File) -> Logits:
    tiles, boxes = tiling.cut(pixels, size_wh)
    return _joined(engine(tiling.backbone, head)(tiles), boxes)


def _enlarged(plane: np.ndarray) -> np.ndarray:
    return cv2.resize(plane, None, fx=STRIDE, fy=STRIDE, interpolation=cv2.INTER_LINEAR)


def _shares(logits: Logits, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Of each disease, at each of these pixels of the head's."""
    named = logits.planes[DISEASES, rows, columns].T
    return normalised(np.exp(named - named.max(1, keepdims=True)))


@dataclass(frozen=True, kw_only=True)
class LesionPredictor(Measurer):
    name: str = "lesions"
    tiles: Tiling
    head: File
    side: float  # of a typical lesion, in a tile's pixels
    cut: float = 0.5  # a pixel with this chance of being a symptom is one
    floor: float = 0.5  # and a lesion must reach this chance somewhere

    @property
    def tiling(self) -> Tiling:
        return self.tiles

    def decode_scale(self, size_wh: Size) -> float:
        return self.tiles.decode_scale(size_wh)

    def alongside(self, photo: DecodedPhoto, other: Predictor) -> DecodedPhoto:
        if other is self or other.tiling != self.tiles:
            return photo
        tiles, boxes = self.tiles.cut(photo.pixels, photo.size_wh)
        features, marks = engine(self.tiles.backbone, 0, self.head).all_outputs(tiles)
        logits = _joined(marks, boxes)
        taken = {(window_features, self.tiles): features, (pixel_logits, self.tiles, self.head): logits}
        return replace(photo, taken=taken)

    def symptom_logits(self, logits: Logits) -> np.ndarray:
        """Outlines are drawn at the tiles' own size, and peaks are looked for at the head's."""
        smooth = cv2.GaussianBlur(logits.planes[SYMPTOM], (0, 0), SMOOTHING)
        return _enlarged(smooth) if self.severity_of else smooth

    def candidates(self, symptom: np.ndarray) -> Candidates:
        return outlined(symptom, self.cut) if self.severity_of else peaks(symptom, self.side / STRIDE)

    def gather(self, photo: Measurable) -> Evidence:
        return self.evidence(photo.measure(pixel_logits, self.tiles, self.head), photo.size_wh)

    def evidence(self, logits: Logits, size_wh: Size) -> Evidence:
        symptom = self.symptom_logits(logits)
        found = self.candidates(symptom)
        is_kept = found.logits >= logit(self.floor)
        in_frame = (found.boxes[is_kept] / np.tile(symptom.shape[::-1], 2)).clip(0, 1)
        amount = Amount(in_frame * np.tile(size_wh, 2))
        if found.numbers is not None:
            levels = levels_of(symptom, self.cut)
            if not is_kept.all():
                levels[np.r_[False, ~is_kept][found.numbers]] = 0
            plant = levels_of(_enlarged(logits.planes[PLANT])) if self.severity_of == "plant" else None
            amount = Amount(amount.boxes, levels, plant)
        plane = logits.planes[SYMPTOM]
        likeliest = np.nonzero(plane >= min(0, plane.max()))
        centres = (in_frame[:, :2] + in_frame[:, 2:]) / 2 * plane.shape[::-1]
        columns, rows = centres.astype(int).T
        return Evidence(
            disease_score=float(sigmoid(float(symptom.max()))),
            shares=_shares(logits, *likeliest).mean(0),
            boxes=amount.boxes,
            scores=sigmoid(found.logits[is_kept].astype(float)),
            box_shares=_shares(logits, rows, columns),
            amount=amount,
        )

    def mark(self, canvas: np.ndarray, examined: Examination) -> Focus:
        """Nothing but the outlines, which every method's picture gets."""
        return self.focus(examined)
