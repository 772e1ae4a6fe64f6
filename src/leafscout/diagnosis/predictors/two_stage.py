"""HODRF: the classifier names the disease about each region that the detector finds, and the regions vote."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from leafscout.diagnosis.detection import detector_scale, find_regions
from leafscout.diagnosis.evidence import Evidence, disease_shares, normalised, odds_of_disease, opinions_of
from leafscout.diagnosis.features import Measurable, crop_features
from leafscout.diagnosis.networks import Detector, Network
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.diagnosis.regions import detector_frame, length_of
from leafscout.photos.decoding import jpeg_scale
from leafscout.photos.geometry import Size, squares_inside
from leafscout.photos.record import HEALTHY

Vote = Literal["majority", "weighted", "strongest"]
FINEST = 2560  # pixels along a photo: crops from a finer decoding cost three times as much, and score no better
MARGIN = 1.1  # a square that is grown to hold a region is this much larger than it


@dataclass(frozen=True)
class Voting:
    """How the second stage turns regions into a diagnosis."""

    side: float  # of the square around a region, as a share of what one of the detector's tiles covers
    fit_region: bool  # grow the square to hold a larger region
    max_regions: int
    vote: Vote = "majority"
    whole_weight: float = 0  # of the whole-photo opinion


def tile_extent(detector: Detector, size_wh: Size) -> float:
    """What one tile covers of the photo's short side, in pixels."""
    (x0, _, x1, _), (scaled_width, _) = detector_frame(size_wh, detector.long_side, detector.centre_crop)
    return min(min(size_wh), detector.graph.size * (x1 - x0) / scaled_width)


def crop_scale(detector: Detector, voting: Voting, size: int, size_wh: Size) -> float:
    """The scale that the second stage's crops are cut at, in training too. One decoding serves both stages."""
    wanted = min(size / (voting.side * tile_extent(detector, size_wh)), FINEST / length_of(size_wh))
    return max(jpeg_scale(wanted), detector_scale(detector, size_wh))


def region_squares(xyxy: np.ndarray, extent: float, voting: Voting, size_wh: Size) -> np.ndarray:
    """HODRF's l x l diagnostic targets, about the centres of the regions."""
    low, high = xyxy[:, :2], xyxy[:, 2:]
    sides = np.full(len(xyxy), voting.side * extent)
    if voting.fit_region:
        sides = np.maximum(sides, (high - low).max(1) * MARGIN)
    return squares_inside((low + high) / 2, sides, size_wh)


def region_vote(opinions: np.ndarray, confidences: np.ndarray, vote: Vote) -> np.ndarray:
    """One opinion from those on the regions."""
    if vote == "majority":
        # A tie goes to the label with the higher mean probability, which is worth less than one vote.
        return normalised(np.bincount(opinions.argmax(1), minlength=opinions.shape[1]) + opinions.mean(0) / 100)
    weighted = normalised(confidences) @ opinions
    if vote == "weighted":
        return weighted
    # One convincing lesion makes a plant diseased, however many false alarms stand beside it.
    healthy = opinions[:, 0].min()
    return np.r_[healthy, (1 - healthy) * disease_shares(weighted)]


@dataclass(frozen=True, kw_only=True)
class TwoStagePredictor(ClassifierPredictor):
    name: str = "two_stage"
    detector: Detector
    network: Network  # for crops around regions
    voting: Voting

    def decode_scale(self, size_wh: Size) -> float:
        for_crops = crop_scale(self.detector, self.voting, self.network.backbone.size, size_wh)
        return max(for_crops, super().decode_scale(size_wh))

    def gather(self, photo: Measurable) -> Evidence:
        voting = self.voting
        regions = photo.measure(find_regions, self.detector)[: voting.max_regions]
        if not len(regions):
            whole = super().gather(photo)
            return replace(whole, disease_score=0.0) if HEALTHY in self.labels else whole
        squares = region_squares(regions.xyxy, tile_extent(self.detector, photo.size_wh), voting, photo.size_wh)
        features = photo.measure(crop_features, self.network.backbone, squares)
        opinions = opinions_of(self.network, features, self.diseases)
        opinion = region_vote(opinions, regions.confidences, voting.vote)
        if voting.whole_weight:
            of_regions = (opinion + 1e-4) ** (1 - voting.whole_weight)
            of_whole = (self.whole_opinion(photo) + 1e-4) ** voting.whole_weight
            opinion = normalised(of_regions * of_whole)
        return replace(
            Evidence.from_opinion(opinion),
            boxes=regions.xyxy,
            scores=odds_of_disease(opinions),
            box_shares=disease_shares(opinions),
        )
