"""Scores a finished model on labelled photos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from leafscout.bundle import verified
from leafscout.diagnosis.model import Model, Request
from leafscout.errors import LeafscoutError
from leafscout.evaluation.outcomes import Fold, outcome_of
from leafscout.evaluation.summary import fold_scores
from leafscout.photos.catalog import Catalog
from leafscout.photos.copies import find_copies
from leafscout.photos.listing import Entry
from leafscout.photos.record import SYNTHETIC_CAMERA, Photo


def diagnose_labelled(model: Model, photos: Sequence[Photo], request: Request) -> list[Fold]:
    """A fold of one photo each, since photos of different crops meet different methods."""
    entries = [Entry(photo.name, photo.picture.file.path, crop=photo.crop) for photo in photos]

    def fold(number: int, found: Any) -> Fold:
        photo, method = photos[number], found.method
        outcome = outcome_of(method, photo, found.evidence)
        return Fold(photo.crop, method.name, "", 0, method.labels, found.threshold, (photo.name,), (outcome,))

    folds = []
    for row, result in model.examine(entries, request, fold):
        if result is None:
            raise LeafscoutError(f"{row['photo']}: {row['error']}")
        folds.append(result)
    return folds


def trained_on(model: Model, catalog: Catalog) -> set[str]:
    """The names of the photos that the model was trained on, or on a copy of."""
    known = np.load(verified(model.bundle.thumbnails))
    digests = [*model.bundle.trained_on, *(source.picture.file.digest for source in catalog.sources)]
    pairs = find_copies([*known, *(source.thumbnail for source in catalog.sources)], digests)
    seen = {digests[second] for first, second in pairs if first < len(known) <= second}
    return {source.entry.name for source in catalog.sources if source.picture.file.digest in seen}


def assess(model: Model, catalog: Catalog, request: Request) -> dict[str, Any]:
    """Photos that the model was trained on are left out, unless there are no others."""
    labelled = [photo for photo in catalog.photos if photo.label]
    if not labelled:
        raise LeafscoutError("no photo has a label to score against")
    seen = trained_on(model, catalog)
    unseen = [photo for photo in labelled if photo.name not in seen]
    photos = unseen or labelled
    folds, named = diagnose_labelled(model, photos, request), {photo.name: photo for photo in photos}

    def by(column: str) -> dict[str, Any]:
        values = [getattr(photo, column) for photo in photos]
        groups = {value: [f for f, own in zip(folds, values, strict=True) if own == value] for value in set(values)}
        return {value or "unknown": fold_scores(groups[value], named) for value in sorted(groups) if any(values)}

    return {
        "model": model.name,
        "method": ", ".join(sorted({fold.method for fold in folds})),
        "synthetic": any(photo.camera == SYNTHETIC_CAMERA for photo in photos),
        "held_out": bool(unseen),
        "trained_on": sorted(seen),
        "unknown_labels": sorted({photo.label for photo in photos} - {name for f in folds for name in f.labels}),
        "scores": fold_scores(folds, named),
        **{f"by_{column}": by(column) for column in ("field", "camera", "crop")},
    }
