"""ISD4L: a window slides over the photo, which scores as its most diseased window."""

import math
from dataclasses import dataclass, replace

import numpy as np

from leafscout.diagnosis.evidence import Evidence, disease_shares, normalised, opinions_of
from leafscout.diagnosis.features import Measurable, Tiling, crop_features, window_features
from leafscout.diagnosis.marking import Focus, peak, tint
from leafscout.diagnosis.networks import Network
from leafscout.diagnosis.odds import logit, sigmoid
from leafscout.diagnosis.predictors.base import Examination, Predictor
from leafscout.photos.cutting import part
from leafscout.photos.geometry import CELL, Size, frame_box, window_boxes, window_grid

EVERY_WINDOW = 0.5  # the overlap at which the backbone sees each window by itself
NEAR_ODDS = 8  # a photo whose odds fall short of the threshold's by less than this factor gets a second look
SECOND_LOOKS = 8  # windows
TOP_WINDOWS = 0.5  # windows within this share of the best one's score name the disease


def _cell_map(opinions: np.ndarray, tiles: np.ndarray, scaled: Size) -> np.ndarray:
    """The tiles' cells laid out over the photo. Where tiles overlap, a cell keeps its most diseased opinion."""
    side = math.isqrt(len(opinions) // len(tiles))
    canvas = np.ones((math.ceil(scaled[1] / CELL), math.ceil(scaled[0] / CELL), opinions.shape[1]))
    canvas[..., 1:] = 0
    for (x, y), cells in zip(tiles[:, :2] // CELL, opinions.reshape(len(tiles), side, side, -1), strict=True):
        area = canvas[y : y + side, x : x + side]
        np.copyto(area, cells, where=cells[..., :1] < area[..., :1])
    return canvas


def _disease_scores(opinions: np.ndarray) -> np.ndarray:
    return opinions[:, 1:].sum(1)


def _shares_of_best(opinions: np.ndarray) -> np.ndarray:
    scores = _disease_scores(opinions)
    return disease_shares(opinions[scores >= TOP_WINDOWS * scores.max()].sum(0))


@dataclass(frozen=True, kw_only=True)
class PatchPredictor(Predictor):
    boxes_are_windows = True

    name: str = "patches"
    network: Network
    window: float  # as a share of the short side
    overlap: float  # between the window-sized pieces that the backbone sees

    def in_full(self) -> "PatchPredictor":
        """The slow path: every window scored by itself, in f32."""
        network = replace(self.network, backbone=replace(self.network.backbone, exact=True))
        return replace(self, network=network, overlap=max(EVERY_WINDOW, self.overlap))

    @property
    def tiling(self) -> Tiling:
        return Tiling(self.network.backbone, self.window, self.overlap)

    def decode_scale(self, size_wh: Size) -> float:
        return self.tiling.decode_scale(size_wh)

    def gather(self, photo: Measurable) -> Evidence:
        backbone, size_wh = self.network.backbone, photo.size_wh
        features = photo.measure(window_features, self.tiling)
        opinions = opinions_of(self.network, features, self.diseases)
        is_pooled = features.shape[1] == 1
        if is_pooled:
            boxes = window_boxes(size_wh, self.window, backbone.size, self.overlap)
            scores = _disease_scores(opinions)
            return Evidence(float(scores.max()), _shares_of_best(opinions), boxes, scores, disease_shares(opinions))
        _, tiles = window_grid(size_wh, self.window, backbone.size, self.overlap)
        evidence = self._from_cells(opinions, tiles, size_wh)
        if not self._nearly_diseased(evidence.disease_score):
            return evidence
        # A tile's edge may have cut the lesion, so the likeliest windows are scored by themselves.
        best = np.argsort(-evidence.scores, kind="stable")[:SECOND_LOOKS]
        again = opinions_of(self.network, photo.measure(crop_features, backbone, evidence.boxes[best]), self.diseases)
        _, windows = window_grid(size_wh, self.window, backbone.size)
        return self._from_cells(np.r_[opinions, again], np.r_[tiles, windows[best]], size_wh)

    def _from_cells(self, opinions: np.ndarray, tiles: np.ndarray, size_wh: Size) -> Evidence:
        """A window scores as its worst cell, so the backbone need see each pixel only about once, not four times."""
        size = self.network.backbone.size
        scaled, windows = window_grid(size_wh, self.window, size)
        cells = _cell_map(opinions, tiles, scaled)[..., 1:]
        heat = cells.sum(-1)
        areas = [np.s_[y0:y1, x0:x1] for x0, y0, x1, y1 in (windows + CELL // 2) // CELL]
        weighted = cells * heat[..., None] ** 4
        return Evidence(
            disease_score=float(_disease_scores(opinions).max()),
            shares=_shares_of_best(opinions),
            boxes=window_boxes(size_wh, self.window, size),
            scores=np.array([heat[area].max() for area in areas]),
            box_shares=normalised(np.array([weighted[area].sum((0, 1)) for area in areas])),
            heat=heat,
        )

    def _nearly_diseased(self, score: float) -> bool:
        threshold_is_chosen = bool(self.rule.healthy_scores)
        if not threshold_is_chosen or self.overlap >= EVERY_WINDOW:
            return False
        cut = self.rule.threshold
        return score < cut and score * (1 - cut) * NEAR_ODDS > cut * (1 - score)

    def mark(self, canvas: np.ndarray, examined: Examination) -> Focus:
        evidence, size_wh = examined.evidence, examined.photo.size_wh
        heat = evidence.heat
        if heat is None:
            heat = np.zeros(canvas.shape[:2], np.float32)
            for box, score in zip(evidence.boxes, evidence.scores, strict=True):
                area = part(heat, size_wh, box)
                np.maximum(area, score, out=area)
        tint(canvas, sigmoid(3 * (logit(heat) - logit(examined.threshold))))
        return Focus(peak(heat, frame_box(size_wh, centre_crop=False)), 0.2 * min(size_wh))
