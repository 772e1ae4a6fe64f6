"""EfficientNetV2 on the whole photo, perhaps joined with a second backbone."""

from dataclasses import dataclass

import numpy as np

from leafscout.diagnosis.evidence import Evidence, opinions_of
from leafscout.diagnosis.features import Measurable
from leafscout.diagnosis.grad_cam import grad_cam
from leafscout.diagnosis.marking import Focus, peak, tint
from leafscout.diagnosis.networks import Network
from leafscout.diagnosis.predictors.base import Examination, Predictor
from leafscout.diagnosis.viewer import Viewer, view_boxes
from leafscout.photos.cutting import cut_upright, part
from leafscout.photos.geometry import Size
from leafscout.photos.record import HEALTHY


@dataclass(frozen=True, kw_only=True)
class ClassifierPredictor(Predictor):
    name: str = "classifier"
    whole: Network
    centre_crop: bool
    zooms: tuple[float, ...] = (1,)

    @property
    def viewer(self) -> Viewer:
        return Viewer(self.whole.backbones, self.centre_crop, self.zooms)

    def decode_scale(self, size_wh: Size) -> float:
        return self.viewer.decode_scale(size_wh)

    def whole_opinion(self, photo: Measurable) -> np.ndarray:
        """The geometric mean of the views' opinions."""
        opinions = opinions_of(self.whole, self.viewer.features(photo)[:, None], self.diseases)
        mean = opinions.prod(0) ** (1 / len(opinions))
        return mean / mean.sum()

    def gather(self, photo: Measurable) -> Evidence:
        return Evidence.from_opinion(self.whole_opinion(photo))

    def mark(self, canvas: np.ndarray, examined: Examination) -> Focus:
        """Grad-CAM++ of the first view, where the whole photo is the only evidence of a disease."""
        photo, diagnosis = examined.photo, examined.verdict.diagnosis
        if diagnosis == HEALTHY or len(examined.evidence.boxes):
            return super().mark(canvas, examined)
        frame = view_boxes(photo.size_wh, self.centre_crop, self.zooms)[0]
        (image,) = cut_upright(photo.pixels, photo.size_wh, frame[None], self.whole.backbone.size)
        heat = grad_cam(self.whole, image, self.viewer.features(photo)[:1], diagnosis)
        tint(part(canvas, photo.size_wh, frame), heat**2)
        return Focus(peak(heat, frame), 0.4 * min(photo.size_wh))
