"""What finds the regions for the second stage: YOLO, or the head of `lesions`."""

import numpy as np

from leafscout.diagnosis.detection import detector_scale, find_regions
from leafscout.diagnosis.evidence import Evidence, normalised
from leafscout.diagnosis.features import Measurable
from leafscout.diagnosis.networks import Detector
from leafscout.diagnosis.predictors.lesions import LesionPredictor
from leafscout.diagnosis.regions import Regions, detector_frame
from leafscout.photos.geometry import Size

FirstStage = Detector | LesionPredictor
# Whatever its own tiles, `lesions` counts as having small ones, so that a crop shows one lesion and not its neighbours.
LESION_TILE, LEAST_LESION_TILE = 0.2, 180  # a share of the short side, and pixels


def tile_extent(first: FirstStage, size_wh: Size) -> float:
    """What one tile covers of the photo's short side, in pixels."""
    if isinstance(first, LesionPredictor):
        return max(LESION_TILE * min(size_wh), LEAST_LESION_TILE)
    (x0, _, x1, _), (scaled_width, _) = detector_frame(size_wh, first.long_side, first.centre_crop)
    return min(min(size_wh), first.graph.size * (x1 - x0) / scaled_width)


def finding_scale(first: FirstStage, size_wh: Size) -> float:
    return first.decode_scale(size_wh) if isinstance(first, LesionPredictor) else detector_scale(first, size_wh)


def lesion_regions(evidence: Evidence) -> Regions:
    """Each weighs as much as its area, since a photo's main disease is the one that covers most."""
    weights = normalised((evidence.boxes[:, 2:] - evidence.boxes[:, :2]).prod(1) * evidence.scores)
    return Regions(evidence.boxes, weights, np.zeros(len(weights), int))[np.argsort(-weights, kind="stable")]


def regions_in(first: FirstStage, photo: Measurable) -> Regions:
    """The weightiest first."""
    if isinstance(first, LesionPredictor):
        return lesion_regions(first.gather(photo))
    return photo.measure(find_regions, first)
