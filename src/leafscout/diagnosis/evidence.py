"""What each of the four methods makes of one photo, before any threshold."""

import math
from dataclasses import dataclass, field

import numpy as np

from leafscout.bundle import Detector, Method, Network, Voting
from leafscout.diagnosis.head import probabilities
from leafscout.diagnosis.looks import Look, jpeg_scale
from leafscout.diagnosis.regions import detector_frame, length_of
from leafscout.patches.geometry import CELL, Size, frame_box, squares_inside, window_boxes, window_grid
from leafscout.photos.record import HEALTHY

TINY = 1e-9
FINEST = 2560  # pixels along a photo: crops from a finer decoding cost three times as much, and score no better
NEAR_ODDS = 8  # a photo whose odds fall short of the threshold's by less than this factor gets a second look
SECOND_LOOKS = 8  # windows
TOP_WINDOWS = 0.5  # windows within this share of the best one's score name the disease


@dataclass(frozen=True)
class Evidence:
    disease_score: float  # 0 to 1; at the threshold or above, the photo is diseased
    shares: np.ndarray  # over the method's diseases, summing to 1
    # The windows or regions: xyxy, the disease score of each, and its shares.
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    box_shares: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    heat: np.ndarray | None = None  # the disease score of each cell, over the whole frame


def _normalised(weights: np.ndarray) -> np.ndarray:
    return (weights + TINY) / (weights + TINY).sum(-1, keepdims=True)


def _opinions(network: Network, features: np.ndarray, method: Method) -> np.ndarray:
    """Probabilities in the order healthy, then the method's diseases; 0 for a label that the network lacks."""
    columns = probabilities(network.head, features).T
    known = dict(zip(network.labels, columns, strict=True))
    return np.stack([known.get(label, np.zeros_like(columns[0])) for label in (HEALTHY, *method.diseases)], 1)


def _odds_of_disease(opinions: np.ndarray) -> np.ndarray:
    """The likeliest disease against healthy, so that 0.5 is where the likeliest label changes."""
    best = opinions[..., 1:].max(-1)
    return best / (best + opinions[..., 0] + TINY)


def _from_opinion(opinion: np.ndarray, *boxes: np.ndarray) -> Evidence:
    return Evidence(float(_odds_of_disease(opinion)), _normalised(opinion[1:]), *boxes)


def tile_extent(detector: Detector, size_wh: Size) -> float:
    """What one tile covers of the photo's short side, in pixels."""
    box, scaled = detector_frame(size_wh, detector.long_side, detector.centre_crop)
    return min(min(size_wh), detector.graph.size * (box[2] - box[0]) / scaled[0])


def region_squares(boxes: np.ndarray, extent: float, voting: Voting, size_wh: Size) -> np.ndarray:
    """HODRF's l x l diagnostic targets, about the centres of the regions."""
    sides = np.maximum(voting.side * extent, (boxes[:, 2:4] - boxes[:, :2]).max(1) * 1.1 * voting.fit_region)
    return squares_inside((boxes[:, :2] + boxes[:, 2:4]) / 2, sides, size_wh)


def region_vote(opinions: np.ndarray, confidences: np.ndarray, vote: str) -> np.ndarray:
    """One opinion from those on the regions."""
    if vote == "majority":
        # A tie goes to the label with the higher mean probability, which is worth less than one vote.
        return _normalised(np.bincount(opinions.argmax(1), minlength=opinions.shape[1]) + opinions.mean(0) / 100)
    weighted = _normalised(confidences) @ opinions
    if vote == "weighted":
        return weighted
    # One convincing lesion makes a plant diseased, however many false alarms stand beside it.
    healthy = opinions[:, 0].min()
    return np.r_[healthy, (1 - healthy) * _normalised(weighted[1:])]


def _whole_opinion(method: Method, look: Look, size_wh: Size) -> np.ndarray:
    assert method.whole
    features = look("crops", method.whole.backbone, frame_box(size_wh, method.centre_crop)[None])
    return _opinions(method.whole, features, method)[0]


def _cell_map(opinions: np.ndarray, tiles: np.ndarray, scaled: Size) -> np.ndarray:
    """The tiles' cells laid out over the photo. Where tiles overlap, a cell keeps its most diseased opinion."""
    side = math.isqrt(len(opinions) // len(tiles))
    canvas = np.ones((math.ceil(scaled[1] / CELL), math.ceil(scaled[0] / CELL), opinions.shape[1]))
    canvas[..., 1:] = 0
    for (x, y), cells in zip(tiles[:, :2] // CELL, opinions.reshape(len(tiles), side, side, -1), strict=True):
        area = canvas[y : y + side, x : x + side]
        np.copyto(area, cells, where=cells[..., :1] < area[..., :1])
    return canvas


def _shares_of_best(opinions: np.ndarray) -> np.ndarray:
    scores = opinions[:, 1:].sum(1)
    return _normalised(opinions[scores >= TOP_WINDOWS * scores.max(), 1:].sum(0))


def _from_cells(method: Method, opinions: np.ndarray, tiles: np.ndarray, size: int, size_wh: Size) -> Evidence:
    """A window scores as its worst cell, so the backbone need see each pixel only about once, not four times."""
    scaled, windows = window_grid(size_wh, method.window, size)
    cells = _cell_map(opinions, tiles, scaled)[..., 1:]
    heat = cells.sum(-1)
    areas = [np.s_[y0:y1, x0:x1] for x0, y0, x1, y1 in (windows + CELL // 2) // CELL]
    weighted = cells * heat[..., None] ** 4
    box_shares = _normalised(np.array([weighted[area].sum((0, 1)) for area in areas]))
    scores, boxes = np.array([heat[area].max() for area in areas]), window_boxes(size_wh, method.window, size)
    return Evidence(float(opinions[:, 1:].sum(1).max()), _shares_of_best(opinions), boxes, scores, box_shares, heat)


def _nearly_diseased(method: Method, score: float) -> bool:
    """Never while the threshold is still being chosen, or where every window has been scored already."""
    cut = method.rule.threshold
    near = score < cut and score * (1 - cut) * NEAR_ODDS > cut * (1 - score)
    return near and bool(method.rule.healthy_scores) and method.overlap < 0.5


def _patches(method: Method, look: Look, size_wh: Size) -> Evidence:
    assert method.network
    backbone, size = method.network.backbone, method.network.backbone.size
    features = look("windows", backbone, method.window, method.overlap)
    opinions = _opinions(method.network, features, method)
    if features.shape[1] == 1:
        boxes, scores = window_boxes(size_wh, method.window, size, method.overlap), opinions[:, 1:].sum(1)
        return Evidence(float(scores.max()), _shares_of_best(opinions), boxes, scores, _normalised(opinions[:, 1:]))
    tiles = window_grid(size_wh, method.window, size, method.overlap)[1]
    evidence = _from_cells(method, opinions, tiles, size, size_wh)
    if not _nearly_diseased(method, evidence.disease_score):
        return evidence
    # A tile's edge may have cut the lesion, so the likeliest windows are scored by themselves.
    best = np.argsort(-evidence.scores, kind="stable")[:SECOND_LOOKS]
    again = _opinions(method.network, look("crops", backbone, evidence.boxes[best]), method)
    tiles = np.r_[tiles, window_grid(size_wh, method.window, size)[1][best]]
    return _from_cells(method, np.r_[opinions, again], tiles, size, size_wh)


def _classifier(method: Method, look: Look, size_wh: Size) -> Evidence:
    return _from_opinion(_whole_opinion(method, look, size_wh))


def _detector(method: Method, look: Look, size_wh: Size) -> Evidence:
    regions = look("regions", method.detector)
    scores, classes = regions[:, 4], np.eye(len(method.diseases))[regions[:, 5].astype(int)]
    shares = _normalised(_normalised(scores**2) @ classes)
    return Evidence(float(scores.max(initial=0)), shares, regions[:, :4], scores, classes)


def _two_stage(method: Method, look: Look, size_wh: Size) -> Evidence:
    assert method.network and method.detector and method.voting  # noqa: PT018
    voting = method.voting
    regions = look("regions", method.detector)[: voting.max_regions]
    if not len(regions):
        whole = _whole_opinion(method, look, size_wh)
        return Evidence(0.0, _normalised(whole[1:])) if HEALTHY in method.labels else _from_opinion(whole)
    squares = region_squares(regions, tile_extent(method.detector, size_wh), voting, size_wh)
    opinions = _opinions(method.network, look("crops", method.network.backbone, squares), method)
    opinion = region_vote(opinions, regions[:, 4], voting.vote)
    if voting.whole_weight:
        whole = _whole_opinion(method, look, size_wh)
        opinion = _normalised((opinion + 1e-4) ** (1 - voting.whole_weight) * (whole + 1e-4) ** voting.whole_weight)
    return _from_opinion(opinion, regions[:, :4], _odds_of_disease(opinions), _normalised(opinions[:, 1:]))


def gather(method: Method, look: Look, size_wh: Size) -> Evidence:
    by_name = {"patches": _patches, "classifier": _classifier, "detector": _detector, "two_stage": _two_stage}
    return by_name[method.name](method, look, size_wh)


def decode_scale(method: Method, size_wh: Size) -> float:
    """The share of its full size that a method needs a photo decoded at."""
    needs = [method.whole.backbone.size / min(size_wh)] if method.whole else []
    if method.network and method.detector and method.voting:
        needs.append(crop_scale(method.detector, method.voting, method.network.backbone.size, size_wh))
    elif method.detector:
        needs.append(detector_scale(method.detector, size_wh))
    elif method.network:
        needs.append(method.network.backbone.size / (method.window * min(size_wh)))
    return jpeg_scale(max(needs))


def crop_scale(detector: Detector, voting: Voting, size: int, size_wh: Size) -> float:
    """The scale that the second stage's crops are cut at, in training too. One decoding serves both stages."""
    wanted = min(size / (voting.side * tile_extent(detector, size_wh)), FINEST / length_of(size_wh))
    return max(jpeg_scale(wanted), detector_scale(detector, size_wh))


def detector_scale(detector: Detector, size_wh: Size) -> float:
    return jpeg_scale(detector.long_side / (min(size_wh) if detector.centre_crop else length_of(size_wh)))
