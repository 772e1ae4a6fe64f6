"""Scores a finished model on labelled photos."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leafscout.console import say
from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.model import Model, Request
from leafscout.diagnosis.results import Finding
from leafscout.diagnosis.storage import verified
from leafscout.errors import LeafscoutError
from leafscout.photos.catalog import Catalog
from leafscout.photos.copies import find_copies
from leafscout.photos.record import SYNTHETIC_CAMERA, Photo
from leafscout.photos.table_cells import rated_severity
from leafscout.training.methods import METHODS
from leafscout.training.validation.agreement import Point, agreement_of, amounts_in, concordance
from leafscout.training.validation.metrics import Scores
from leafscout.training.validation.outcomes import Fold, Outcome, PhotosByName, outcome_of
from leafscout.training.validation.summary import photo_scores


@dataclass(frozen=True)
class Assessment:
    """What `leafscout evaluate --json` prints."""

    model: str
    method: str
    synthetic: bool
    held_out: bool
    trained_on: list[str]
    unknown_labels: list[str]
    renamed: dict[str, str]  # today's name for each of the model's labels that has another
    scores: Scores
    by_field: dict[str, Scores]
    by_camera: dict[str, Scores]
    by_crop: dict[str, Scores]
    raters: Scores  # severity against the table's `severity`
    severity_of: str


def _renamed(outcome: Outcome, names: Mapping[str, str]) -> Outcome:
    said, *also = (names.get(label, label) for label in (outcome.verdict.diagnosis, *outcome.verdict.also))
    boxes = tuple(box._replace(label=names.get(box.label, box.label)) for box in outcome.boxes)
    return replace(outcome, verdict=replace(outcome.verdict, diagnosis=said, also=tuple(also)), boxes=boxes)


def diagnose_labelled(model: Model, photos: Sequence[Photo], request: Request, names: Mapping[str, str]) -> list[Fold]:
    """A fold of one photo each, since photos of different crops meet different methods. `names` renames labels."""

    def fold_of(number: int, found: Finding) -> Fold:
        photo, predictor = photos[number], found.predictor
        outcome = outcome_of(predictor, photo, replace(found.evidence, amount=found.amount))
        outcomes = {photo.name: _renamed(outcome, names)}
        labels = tuple(names.get(label, label) for label in predictor.labels)
        return Fold("", predictor.name, 0, labels, found.threshold, outcomes)

    folds = []
    given = [NewPhoto(photo.name, photo.picture.file.path, photo.crop) for photo in photos]
    for row, fold in model.examine(given, request, fold_of):
        if fold is None:
            raise LeafscoutError(f"{row.photo}: {row.error}")
        folds.append(fold)
    return folds


def trained_on(model: Model, catalog: Catalog) -> set[str]:
    """The names of the photos that the model was trained on, or on a copy of."""
    known = np.load(verified(model.bundle.thumbnails))
    digests = [*model.bundle.trained_on, *(source.picture.file.digest for source in catalog.sources)]
    pairs = find_copies([*known, *(source.inspection.thumbnail for source in catalog.sources)], digests)
    seen = {digests[second] for first, second in pairs if first < len(known) <= second}
    return {source.entry.name for source in catalog.sources if source.picture.file.digest in seen}


def _scores(folds: Sequence[Fold], photos: PhotosByName) -> Scores:
    folds = [fold for fold in folds if all(photos[name].label for name in fold.outcomes)]
    scores = photo_scores(folds, photos) if folds else {}
    for method in METHODS:
        if own := [fold for fold in folds if fold.method == method.name]:
            scores |= method.box_scores(own, photos)
    amounts = amounts_in(folds)
    bases = {amount.severity_of for amount in amounts.values()}
    # Crops whose severities are percents of different things are scored apart.
    return scores | agreement_of(amounts, bases.pop() if len(bases) == 1 else None, photos).scores


def _ratings(catalog: Catalog) -> dict[str, float]:
    """A `severity` in words, such as mild, does not keep the labels from being scored."""
    try:
        ratings = {source.entry.name: rated_severity(source.entry.rows) for source in catalog.sources}
    except LeafscoutError as error:
        if not any(photo.label for photo in catalog.photos):
            raise
        say(f"The table's `severity` is not scored: {error}")
        return {}
    return {name: rating for name, rating in ratings.items() if rating is not None}


def _against_raters(folds: Sequence[Fold], ratings: Mapping[str, float], photos: PhotosByName) -> Scores:
    measured = {name: amount.measured.severity for name, amount in amounts_in(folds).items() if name in ratings}
    points = [Point(name, ratings[name], severity) for name, severity in measured.items() if severity is not None]
    return concordance(points, photos, "severity")


def assess(model: Model, catalog: Catalog, request: Request, names: Mapping[str, str]) -> Assessment:
    """Photos that the model was trained on are left out, unless there are no others. `names` renames its labels."""
    ratings = _ratings(catalog)
    labelled = [photo for photo in catalog.photos if photo.label or photo.name in ratings]
    if not labelled:
        raise LeafscoutError("no photo has a label or a `severity` to score against")
    seen = trained_on(model, catalog)
    unseen = [photo for photo in labelled if photo.name not in seen]
    photos = unseen or labelled
    folds = diagnose_labelled(model, photos, request, names)
    named = {photo.name: photo for photo in photos}

    def scores_by(values: list[str]) -> dict[str, Scores]:
        groups = defaultdict(list)
        for value, fold in zip(values, folds, strict=True):
            groups[value].append(fold)
        scores = {value or "unknown": _scores(groups[value], named) for value in sorted(groups) if any(values)}
        return {value: found for value, found in scores.items() if found}

    raters, known = _against_raters(folds, ratings, named), {label for fold in folds for label in fold.labels}
    if not raters and not any(photo.label for photo in photos):
        raise LeafscoutError("these photos have only a `severity` to score against, which this model does not measure")

    return Assessment(
        model=model.name,
        method=", ".join(sorted({fold.method for fold in folds})),
        synthetic=any(photo.camera == SYNTHETIC_CAMERA for photo in photos),
        held_out=bool(unseen),
        trained_on=sorted(seen),
        unknown_labels=sorted({photo.label for photo in photos} - known - {""}),
        renamed=dict(names),
        scores=_scores(folds, named),
        by_field=scores_by([photo.field for photo in photos]),
        by_camera=scores_by([photo.camera for photo in photos]),
        by_crop=scores_by([photo.crop for photo in photos]),
        raters=raters,
        severity_of=", ".join(sorted({one.severity_of or "" for one in amounts_in(folds).values()} - {""})),
    )
