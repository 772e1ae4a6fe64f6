"""EfficientNetV2 on the whole photo."""

from dataclasses import dataclass

import numpy as np

from leafscout.diagnosis.evidence import Evidence, opinions_of
from leafscout.diagnosis.features import Measurable, crop_features
from leafscout.diagnosis.grad_cam import grad_cam
from leafscout.diagnosis.marking import Focus, peak, tint
from leafscout.diagnosis.networks import Network
from leafscout.diagnosis.predictors.base import Examination, Predictor
from leafscout.photos.cutting import cut_upright, part
from leafscout.photos.decoding import jpeg_scale
from leafscout.photos.geometry import Size, frame_box
from leafscout.photos.record import HEALTHY


@dataclass(frozen=True, kw_only=True)
class ClassifierPredictor(Predictor):
    name: str = "classifier"
    whole: Network
    centre_crop: bool

    def decode_scale(self, size_wh: Size) -> float:
        return jpeg_scale(self.whole.backbone.size / min(size_wh))

    def whole_opinion(self, photo: Measurable) -> np.ndarray:
        frame = frame_box(photo.size_wh, self.centre_crop)
        features = photo.measure(crop_features, self.whole.backbone, frame[None])
        return opinions_of(self.whole, features, self.diseases)[0]

    def gather(self, photo: Measurable) -> Evidence:
        return Evidence.from_opinion(self.whole_opinion(photo))

    def mark(self, canvas: np.ndarray, examined: Examination) -> Focus:
        """Grad-CAM++, where the whole photo is the only evidence of a disease."""
        photo, diagnosis = examined.photo, examined.verdict.diagnosis
        if diagnosis == HEALTHY or len(examined.evidence.boxes):
            return super().mark(canvas, examined)
        frame = frame_box(photo.size_wh, self.centre_crop)
        (image,) = cut_upright(photo.pixels, photo.size_wh, frame[None], self.whole.backbone.size)
        heat = grad_cam(self.whole, image, diagnosis)
        tint(part(canvas, photo.size_wh, frame), heat**2)
        return Focus(peak(heat, frame), 0.4 * min(photo.size_wh))
