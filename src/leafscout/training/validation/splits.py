"""Which photos are held out, and which may be trained on meanwhile."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leafscout.files import text_digest
from leafscout.params import ValidationParams
from leafscout.photos.record import Photo

Photos = tuple[Photo, ...]


@dataclass(frozen=True)
class Split:
    name: str
    train: Photos
    test: Photos


class Scheme(NamedTuple):
    """A way to validate, such as cross_field or leave_one_out."""

    name: str
    splits: list[Split]


def hold_out(name: str, photos: Sequence[Photo], held: Callable[[Photo], bool]) -> Split:
    """A photo in the same unit as a held-out one is on neither side."""
    test = tuple(photo for photo in photos if held(photo))
    units = {photo.unit for photo in test}
    return Split(name, tuple(photo for photo in photos if photo.unit not in units), test)


def trainable(photos: Sequence[Photo]) -> Photos:
    return tuple(photo for photo in hold_out("", photos, lambda photo: bool(photo.split)).train if photo.label)


def deal(photos: Sequence[Photo], count: int, seed: int) -> list[int]:
    """A fold for each photo: whole units, with each label spread evenly, whatever order the photos are in.

    scikit-learn's StratifiedGroupKFold takes 16 times as long, which `check` would feel, and refuses the smallest sets.
    """
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for photo in photos:
        labels[photo.unit][photo.label] += 1
    names = sorted({photo.label for photo in photos})
    dealt, fold_of = np.zeros((count, len(names))), {}
    for unit in sorted(labels, key=lambda unit: (-labels[unit].total(), text_digest(unit, seed))):
        sizes = np.array([labels[unit][name] for name in names])
        fold_of[unit] = int(np.lexsort((dealt.sum(1), dealt @ sizes))[0])
        dealt[fold_of[unit]] += sizes
    return [fold_of[photo.unit] for photo in photos]


def sample_of(photos: Sequence[Photo], most: int, seed: int) -> list[Photo]:
    """All of the photos, or else one even share of them, with no more than about `most`."""
    folds = deal(photos, math.ceil(len(photos) / most), seed)
    return [photo for photo, fold in zip(photos, folds, strict=True) if fold == 0]


def k_fold(photos: Sequence[Photo], count: int, seed: int) -> list[Split]:
    fold_of = dict(zip((photo.unit for photo in photos), deal(photos, count, seed), strict=True))
    folds = sorted(set(fold_of.values()))
    return [hold_out(f"fold {n + 1}", photos, lambda p, n=n: fold_of[p.unit] == n) for n in folds]  # type: ignore[misc]


def inner_splits(train: Sequence[Photo], count: int, seed: int) -> list[Split]:
    """Splits of a fit's own training photos, for thresholds and choices. Each trains on every label."""
    alone = {label for label, units in units_by_label(train).items() if len(units) == 1}
    kept = {photo.unit for photo in train if photo.label in alone}
    splits = k_fold([photo for photo in train if photo.unit not in kept], count, seed)
    return [hold_out(split.name, train, set(split.test).__contains__) for split in splits]


def units_by_label(photos: Sequence[Photo]) -> dict[str, set[str]]:
    units = defaultdict(set)
    for photo in photos:
        units[photo.label].add(photo.unit)
    return dict(units)


def leave_one_out(photos: Sequence[Photo]) -> list[Split]:
    first = {photo.unit: photo.name for photo in reversed(photos)}
    ordered = sorted(first.items(), key=lambda item: item[1])
    return [hold_out(name, photos, lambda p, unit=unit: p.unit == unit) for unit, name in ordered]  # type: ignore[misc]


def pinned(photos: Sequence[Photo]) -> Split:
    return Split("test", trainable(photos), tuple(photo for photo in photos if photo.split == "test" and photo.label))


def by_field(photos: Sequence[Photo], fields: Sequence[str]) -> list[Split]:
    """A photo without a field may be from the one that is held out, so it is on neither side."""
    placed = [photo for photo in photos if photo.field]
    return [hold_out(name, placed, lambda p, name=name: p.field == name) for name in fields]  # type: ignore[misc]


def patch_folds(photos: Sequence[Photo], params: ValidationParams, seed: int) -> Scheme:
    """The first paper's validation."""
    train, scheme = trainable(photos), params.scheme
    if scheme == "auto":
        few = len({photo.unit for photo in train}) <= params.leave_one_out_up_to
        scheme = "leave_one_out" if few else "k_fold"
        if pinned(photos).test:
            scheme = "split"
    if scheme == "split":
        return Scheme(scheme, [pinned(photos)])
    return Scheme(scheme, leave_one_out(train) if scheme == "leave_one_out" else k_fold(train, params.folds, seed))


def within_field(train: Sequence[Photo], params: ValidationParams, seed: int) -> Scheme:
    splits = inner_splits(train, round(1 / params.share), seed)
    return Scheme("within_field", splits)


def hold_outs(photos: Sequence[Photo], params: ValidationParams, seed: int) -> Scheme:
    """The second paper's validation, which every method shares."""
    train = trainable(photos)
    fields = sorted({photo.field for photo in train} - {""})
    if params.fields:
        return Scheme("cross_field", by_field(train, [field for field in params.fields if field in fields]))
    if pinned(photos).test and (len(fields) < 2 or params.scheme == "split"):
        return Scheme("split", [pinned(photos)])
    if len(fields) >= 2:
        return Scheme("cross_field", by_field(train, fields))
    return within_field(train, params, seed)
