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
