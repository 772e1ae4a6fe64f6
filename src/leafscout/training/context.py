"""What every stage after the first is given."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from leafscout.files import text_digest
from leafscout.params import Params
from leafscout.photos.problems import Problem
from leafscout.photos.record import Photo
from leafscout.training.cache import Cache
from leafscout.training.drivers import Driver
from leafscout.training.layout import Layout
from leafscout.training.needs import ENOUGH, too_few_for
from leafscout.training.validation.splits import Scheme, hold_outs, trainable, within_field


@dataclass(frozen=True)
class Plan:
    skipped: dict[str, dict[str, str]]  # by crop and then method: why it is skipped, or "" where it runs
    problems: list[Problem]

    def crops_of(self, method: str) -> list[str]:
        return [crop for crop, reasons in self.skipped.items() if reasons.get(method) == ""]

    def lines(self, running: str) -> list[str]:
        lines = []
        for crop, reasons in self.skipped.items():
            for method, reason in reasons.items():
                name = f"{crop}, {method}" if crop else method
                lines.append(f"{name}: skipped, as {reason}" if reason else f"{name}: {running}")
        return lines


def by_crop(photos: Sequence[Photo]) -> dict[str, list[Photo]]:
    """Labelled photos, in an order that does not depend on their names."""
    crops = defaultdict(list)
    for photo in sorted(photos, key=lambda photo: (photo.digest, photo.label)):
        if photo.label:
            crops[photo.crop].append(photo)
    return dict(sorted(crops.items()))


def _usable_hold_outs(photos: Sequence[Photo], params: Params) -> Scheme:
    """Where no field leaves two labels to train on, as when each field is one label, the score is within-field."""
    scheme = hold_outs(photos, params.validation, params.seed)
    if usable := [split for split in scheme.splits if not too_few_for(trainable(photos), split.train)]:
        return Scheme(scheme.name, usable)
    return within_field(trainable(photos), params.validation, params.seed)


@dataclass(frozen=True)
class TrainingContext:
    params: Params
    photos: list[Photo]
    plan: Plan
    layout: Layout
    cache: Cache
    drive: Driver

    @cached_property
    def crops(self) -> dict[str, list[Photo]]:
        """The labelled photos of each crop that gets a model."""
        return {crop: photos for crop, photos in by_crop(self.photos).items() if crop in self.plan.skipped}

    @cached_property
    def named(self) -> dict[str, Photo]:
        return {photo.name: photo for photo in self.photos}

    def validated(self, crop: str) -> list[Photo]:
        """The batches up to the last that `validation.every` validates after. Unchanged folds are found done."""
        last = max(photo.batch for photo in self.photos)
        due = last - (last - 1) % self.params.validation.every
        early = [photo for photo in self.crops[crop] if photo.batch <= due or photo.split]
        return self.crops[crop] if too_few_for(trainable(self.crops[crop]), trainable(early), ENOUGH) else early

    def hold_outs(self, crop: str) -> Scheme:
        """The splits that every method is scored on."""
        scheme = _usable_hold_outs(self.crops[crop], self.params)
        return scheme if scheme.name == "split" else _usable_hold_outs(self.validated(crop), self.params)

    @property
    def data_digest(self) -> str:
        rows = [
            (p.digest, p.labels, p.regions, p.symptoms, p.tissues, p.field, p.crop, p.split, p.unit)
            for p in self.photos
        ]
        return text_digest(sorted(map(text_digest, rows)))[:12]
