"""Where `lesions` draws its outlines and stops counting, so that on the inner splits neither is biased."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from leafscout.diagnosis.odds import logit, sigmoid
from leafscout.diagnosis.predictors.lesions import LesionPredictor, Logits
from leafscout.photos.record import IGNORED, Photo
from leafscout.training.validation.truths import is_judged, is_symptom, truth_of

CUTS = np.linspace(0.1, 0.8, 29)
USUAL_CUT = 0.4  # where it fell on the training folds of real sets
USUAL_WEIGHT = 10  # photos that it counts as
LOWEST_FLOOR, HIGHEST_FLOOR = 0.1, 0.9


def _unbiased_cut(predictor: LesionPredictor, scored: Sequence[tuple[Photo, Logits]]) -> float:
    """The one that marks as much area as the labels do, moved towards the usual one where the photos are few."""
    excess = np.zeros(len(CUTS))
    for photo, logits in scored:
        symptom, tissues = predictor.symptom_logits(logits), photo.tissue_map()
        is_known = cv2.resize(tissues, symptom.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) != IGNORED
        likely = symptom[is_known & (symptom >= logit(CUTS[0]))]
        excess += [np.count_nonzero(likely >= cut) / symptom.size for cut in logit(CUTS)] - is_symptom(tissues).mean()
    best = np.abs(excess) <= np.abs(excess).min()
    return round(float(np.average([np.median(CUTS[best]), USUAL_CUT], weights=[len(scored), USUAL_WEIGHT])), 4)


def _unbiased_floor(predictor: LesionPredictor, scored: Sequence[tuple[Photo, Logits]]) -> float:
    """The one that leaves as many lesions as the labels have."""
    peaks, true = [], 0
    for photo, logits in scored:
        symptom, truth = predictor.symptom_logits(logits), truth_of(photo, predictor.severity_of)
        found = predictor.candidates(symptom)
        boxes = found.boxes * np.tile(np.divide(photo.picture.size_wh, symptom.shape[::-1]), 2)
        peaks += found.logits[is_judged(photo, photo.tissue_map(), boxes)].tolist()
        true += len(truth.boxes) if truth else 0
    lowest = predictor.cut if predictor.severity_of else LOWEST_FLOOR
    ranked = [*sorted(peaks, reverse=True), *[float(logit(lowest))] * (true + 1)]
    between = sigmoid((ranked[true - 1] + ranked[true]) / 2)
    return round(float(np.clip(between, lowest, HIGHEST_FLOOR)), 4)


def with_cuts(predictor: LesionPredictor, scored: Sequence[tuple[Photo, Logits]]) -> LesionPredictor:
    """By the diseased photos alone, since one that is diagnosed healthy reports nothing."""
    diseased = [(photo, logits) for photo, logits in scored if photo.regions]
    if not diseased:
        return predictor
    if predictor.severity_of:
        predictor = replace(predictor, cut=_unbiased_cut(predictor, diseased))
    return replace(predictor, floor=_unbiased_floor(predictor, diseased))
