"""What any model needs of its training photos."""

from collections.abc import Sequence

from leafscout.photos.problems import some
from leafscout.photos.record import Photo
from leafscout.training.validation.splits import units_by_label

ENOUGH = 3  # plants: one to hold out, one to set a threshold on, one to learn from


def too_few_labels(train: Sequence[Photo], least: int = 1) -> str:
    """Why these photos can fit no model, with `least` separate plants of each label; empty if they can."""
    by_label = units_by_label(train)
    if sum(len(units) >= least for units in by_label.values()) >= 2:
        return ""
    have = some([f"{len(units)} {label}" for label, units in sorted(by_label.items())], 10) or "none"
    return f"it needs two labels with {least} or more separate photos or groups each, and there are {have}"


def too_few_marks(train: Sequence[Photo], least: int = 1) -> str:
    """Why these photos cannot teach where the disease is; empty if they can."""
    if len({photo.unit for photo in train if photo.regions}) >= least:
        return ""
    return f"it needs masks, outlines, boxes or points on {least} or more diseased photos or groups"


def too_few_for(photos: Sequence[Photo], train: Sequence[Photo], least: int = 1) -> str:
    """Why `train` cannot fit what the whole set can: a model that tells labels apart, or else one that measures."""
    is_for_measuring = too_few_labels(photos, ENOUGH) and not too_few_marks(photos, ENOUGH)
    return too_few_marks(train, least) if is_for_measuring else too_few_labels(train, least)
