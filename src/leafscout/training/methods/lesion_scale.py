"""What a set's labels can teach `lesions`, and the scale that suits its symptoms."""

from collections.abc import Sequence

import numpy as np

from leafscout.diagnosis.amounts import Basis
from leafscout.params import LesionParams
from leafscout.photos.record import HEALTHY, Photo

SMALLISH = 0.25  # the quantile
NEAR = 1.15  # a window this close to the smallest is not a choice of its own


def basis_of(train: Sequence[Photo]) -> Basis | None:
    """By what at least half of the marked photos show. None where that is only boxes or points."""
    marked = [photo for photo in train if photo.regions]
    outlined = [photo for photo in marked if photo.is_outlined]
    if not outlined or 2 * len(outlined) < len(marked):
        return None
    return "plant" if 2 * sum(photo.shows_plant for photo in outlined) >= len(outlined) else "frame"


def teaches(photo: Photo, basis: Basis | None) -> bool:
    return photo.label == HEALTHY or (photo.is_outlined if basis else bool(photo.regions))


def typical_side(train: Sequence[Photo]) -> float:
    """That of a smallish region, since large ones are found at any scale; as a share of its photo's short side."""
    sides = [
        np.sqrt((x1 - x0) * (y1 - y0)) / min(photo.picture.size_wh)
        for photo in train
        for x0, y0, x1, y1 in (region.xyxy for region in photo.regions)
    ]
    return float(np.quantile(sides, SMALLISH))


def window_for(train: Sequence[Photo], params: LesionParams) -> float:
    """What a tile is to cover of the short side, so that a typical lesion gets about `lesion_pixels`.

    The choices are few, so that folds mostly share their features, and whole tiles fill that side with none to spare.
    """
    if params.window:
        return params.window
    short_side = np.median([min(photo.picture.size_wh) for photo in train])
    wanted = max(typical_side(train) * params.size / params.lesion_pixels, params.size / short_side)
    filling = [round(1 / (across - (across - 1) * params.overlap) + 0.0005, 3) for across in range(2, 21)]
    choices = [1, *(window for window in filling if window > NEAR * params.smallest_window), params.smallest_window]
    return float(min(choices, key=lambda window: abs(np.log(window / wanted))))
