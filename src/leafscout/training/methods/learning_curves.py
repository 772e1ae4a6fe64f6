"""The classifier's score against the number of labelled photos. The heads fitted here are not kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from leafscout.files import text_digest
from leafscout.photos.record import Photo
from leafscout.training.methods.classifier_recipe import ClassifierRecipe
from leafscout.training.methods.viewed import Viewed
from leafscout.training.results import Curve, CurvePoint
from leafscout.training.validation.metrics import macro_f1
from leafscout.training.validation.splits import Split, hold_out, inner_splits, k_fold, sample_of

SIZES = (2, 5, 10, 20, 40, 80, 160, 320)  # photos a label
DRAWS = 3
FOLDS = 4
MOST_PHOTOS, MOST_FIELDS = 800, 4
Trial = tuple[Sequence[Photo], Split]  # photos that are always trained on; and those to draw from, and to score


def _drawn(photos: Sequence[Photo], each: int, draw: int) -> Iterator[Photo]:
    taken: Counter[str] = Counter()
    for photo in sorted(photos, key=lambda photo: text_digest(photo.digest, draw)):
        taken[photo.label] += 1
        if taken[photo.label] <= each:
            yield photo


def _point(viewed: Viewed, trials: Sequence[Trial], each: int, draws: int) -> CurvePoint:
    scores, sizes = [], []
    for draw in range(draws):
        held: list[Photo] = []
        said = []
        for always, split in trials:
            added = list(_drawn(split.train, each, draw))
            sizes.append(len(added))
            held += split.test
            said += viewed.head([*always, *added]).said(viewed.means(split.test))
        scores.append(macro_f1(held, said))
    return CurvePoint(each, round(fmean(sizes)), round(fmean(scores), 4))


def _points(viewed: Viewed, trials: Sequence[Trial], first: Sequence[int]) -> tuple[CurvePoint, ...]:
    most = max(count for _, split in trials for count in Counter(photo.label for photo in split.train).values())
    sizes = [size for size in (*first, *SIZES) if size < most]
    return *(_point(viewed, trials, size, DRAWS if size else 1) for size in sizes), _point(viewed, trials, most, 1)


def _new_field_trials(photos: Sequence[Photo], field: str, seed: int) -> list[Trial]:
    new = hold_out(field, [photo for photo in photos if photo.field], lambda photo: photo.field == field)
    if len({photo.label for photo in new.train}) < 2:
        return []
    return [(new.train, half) for half in k_fold(new.test, 2, seed) if half.train]


def learning_curves(train: Sequence[Photo], fields: Sequence[str], recipe: ClassifierRecipe) -> list[Curve]:
    """`fields` are the photos' own, so that they are in the job's key."""
    seed = recipe.networks.seed
    photos = sample_of(train, MOST_PHOTOS, seed)
    viewed, curves = Viewed.of(photos, recipe), []
    if trials := [((), split) for split in inner_splits(photos, FOLDS, seed) if split.train]:
        curves.append(Curve("", _points(viewed, trials, ())))
    for field, _ in Counter(filter(None, fields)).most_common(MOST_FIELDS):
        if new_field := _new_field_trials(photos, field, seed):
            curves.append(Curve(field, _points(viewed, new_field, (0, 1))))
    return curves
