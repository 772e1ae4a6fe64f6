"""HODRF: the classifier names the disease about each region that the first stage finds, and the regions vote."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from leafscout.diagnosis.evidence import Evidence, disease_shares, normalised, odds_of_disease, opinions_of
from leafscout.diagnosis.features import Measurable, crop_features
from leafscout.diagnosis.first_stage import FirstStage, finding_scale, regions_in, tile_extent
from leafscout.diagnosis.networks import Network
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.diagnosis.regions import Regions, length_of
from leafscout.photos.decoding import jpeg_scale
from leafscout.photos.geometry import Size, squares_inside
from leafscout.photos.record import HEALTHY

Vote = Literal["majority", "weighted", "strongest"]
FINEST = 2560  # pixels along a photo: crops from a finer decoding cost three times as much, and score no better
UNSEEN = 0.15  # the least that the whole photo says for a further disease: it may miss one that a region shows


@dataclass(frozen=True)
class Voting:
    """How the second stage turns regions into a diagnosis."""

    side: float  # of the square around a region, as a share of what one of the first stage's tiles covers
    fit_region: bool  # grow the square to hold a larger region
    max_regions: int
    vote: Vote = "majority"
    whole_weight: float = 0  # of the whole-photo opinion
    margin: float = 1.1  # a square that is grown to hold a region is this much larger than it
    missed: float = 0  # the chance of disease where no region is found; above 0, the whole photo still has its say


def crop_scale(first: FirstStage, voting: Voting, size: int, size_wh: Size) -> float:
    """The scale that the second stage's crops are cut at, in training too. One decoding serves both stages."""
    wanted = min(size / (voting.side * tile_extent(first, size_wh)), FINEST / length_of(size_wh))
    return max(jpeg_scale(wanted), finding_scale(first, size_wh))


def region_squares(xyxy: np.ndarray, extent: float, voting: Voting, size_wh: Size) -> np.ndarray:
    """HODRF's l x l diagnostic targets, about the centres of the regions."""
    low, high = xyxy[:, :2], xyxy[:, 2:]
    sides = np.full(len(xyxy), voting.side * extent)
    if voting.fit_region:
        sides = np.maximum(sides, (high - low).max(1) * voting.margin)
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


def _joined(of_regions: np.ndarray, of_whole: np.ndarray, whole_weight: float) -> np.ndarray:
    return (of_regions + 1e-4) ** (1 - whole_weight) * (of_whole + 1e-4) ** whole_weight


@dataclass(frozen=True, kw_only=True)
class TwoStagePredictor(ClassifierPredictor):
    name: str = "two_stage"
    detector: FirstStage
    network: Network  # for crops around regions
    voting: Voting

    def decode_scale(self, size_wh: Size) -> float:
        for_crops = crop_scale(self.detector, self.voting, self.network.backbone.size, size_wh)
        return max(for_crops, super().decode_scale(size_wh))

    def gather(self, photo: Measurable) -> Evidence:
        return self.second_stage(photo, regions_in(self.detector, photo))

    def _without_regions(self, photo: Measurable) -> Evidence:
        voting, can_be_healthy = self.voting, HEALTHY in self.labels
        if can_be_healthy and voting.missed and not voting.whole_weight:  # the costly whole photo would have no say
            return Evidence(0.0, normalised(np.ones(len(self.diseases))))
        whole = self.whole_opinion(photo)
        evidence = Evidence.from_opinion(whole)
        if not can_be_healthy:
            return evidence
        if not voting.missed:
            return replace(evidence, disease_score=0.0)
        unmarked = np.r_[1 - voting.missed, voting.missed * evidence.shares]
        return Evidence.from_opinion(normalised(_joined(unmarked, whole, voting.whole_weight)))

    def second_stage(self, photo: Measurable, regions: Regions) -> Evidence:
        voting = self.voting
        regions = regions[: voting.max_regions]
        if not len(regions):
            return self._without_regions(photo)
        squares = region_squares(regions.xyxy, tile_extent(self.detector, photo.size_wh), voting, photo.size_wh)
        features = photo.measure(crop_features, self.network.backbone, squares)
        opinions = opinions_of(self.network, features, self.diseases)
        opinion = region_vote(opinions, regions.confidences, voting.vote)
        presence = opinions[:, 1:].max(0)
        if voting.whole_weight:
            whole = self.whole_opinion(photo)
            opinion = normalised(_joined(opinion, whole, voting.whole_weight))
            presence = _joined(presence, UNSEEN + (1 - UNSEEN) * disease_shares(whole), voting.whole_weight)
        return replace(
            Evidence.from_opinion(opinion),
            boxes=regions.xyxy,
            scores=odds_of_disease(opinions),
            box_shares=disease_shares(opinions),
            presence=presence,
        )
