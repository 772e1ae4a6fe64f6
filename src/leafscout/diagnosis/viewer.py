"""How the classifier sees a whole photo: at one or more zooms, through one or two backbones."""

from dataclasses import dataclass

import numpy as np

from leafscout.diagnosis.features import Measurable, crop_features
from leafscout.diagnosis.networks import Graph
from leafscout.photos.decoding import jpeg_scale
from leafscout.photos.geometry import Size, frame_box


def view_boxes(size_wh: Size, centre_crop: bool, zooms: tuple[float, ...]) -> np.ndarray:
    """As xyxy, about the centre."""
    frame = frame_box(size_wh, centre_crop)
    margins = np.outer(1 - np.array(zooms), frame[2:] - frame[:2]) / 2
    return frame + np.c_[margins, -margins]


def view_features(
    pixels: np.ndarray, size_wh: Size, backbone: Graph, centre_crop: bool, zooms: tuple[float, ...]
) -> np.ndarray:
    return crop_features(pixels, size_wh, backbone, view_boxes(size_wh, centre_crop, zooms))


@dataclass(frozen=True)
class Viewer:
    backbones: tuple[Graph, ...]
    centre_crop: bool
    zooms: tuple[float, ...]  # each view's share of the frame's width and height

    def decode_scale(self, size_wh: Size) -> float:
        size = max(backbone.size for backbone in self.backbones)
        return jpeg_scale(size / (min(self.zooms) * min(size_wh)))

    def blocks(self, photo: Measurable) -> list[np.ndarray]:
        """Each backbone's features, `views x features`."""
        return [photo.measure(view_features, one, self.centre_crop, self.zooms)[:, 0] for one in self.backbones]

    def features(self, photo: Measurable) -> np.ndarray:
        return np.hstack(self.blocks(photo), dtype=np.float32)
