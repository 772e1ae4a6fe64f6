"""YOLO by itself: a photo scores as its most confident region."""

from dataclasses import dataclass

import numpy as np

from leafscout.diagnosis.detection import detector_scale, find_regions
from leafscout.diagnosis.evidence import Evidence, normalised
from leafscout.diagnosis.features import Measurable
from leafscout.diagnosis.networks import Detector
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.photos.geometry import Size


@dataclass(frozen=True, kw_only=True)
class DetectorPredictor(Predictor):
    name: str = "detector"
    detector: Detector

    def decode_scale(self, size_wh: Size) -> float:
        return detector_scale(self.detector, size_wh)

    def gather(self, photo: Measurable) -> Evidence:
        regions = photo.measure(find_regions, self.detector)
        one_hot = np.eye(len(self.diseases))[regions.classes]
        shares = normalised(normalised(regions.confidences**2) @ one_hot)
        return Evidence(float(regions.confidences.max(initial=0)), shares, regions.xyxy, regions.confidences, one_hot)
