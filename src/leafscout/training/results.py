"""reports/results.json: all that the report, DVC's metrics and MLflow show."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from leafscout.diagnosis.amounts import Reading
from leafscout.diagnosis.storage import restore
from leafscout.photos.problems import Problem
from leafscout.photos.record import Counts
from leafscout.training.needs import ENOUGH
from leafscout.training.validation.agreement import Agreement
from leafscout.training.validation.metrics import Scores
from leafscout.training.validation.summary import Difference, Summary

Settings = dict[str, str | int | float]


class CurvePoint(NamedTuple):
    each: int  # the most photos of any one label
    photos: int
    macro_f1: float


@dataclass(frozen=True)
class Curve:
    """The score against the number of labelled photos."""

    field: str  # whose photos are added to the other fields', and scored; empty for photos from all fields
    points: tuple[CurvePoint, ...]


class Suspect(NamedTuple):
    """A row of suspect_labels.csv."""

    photo: str
    label: str
    suggested: str
    reason: str


@dataclass(frozen=True)
class Suspects:
    listed: list[Suspect] = field(default_factory=list)  # likeliest first
    checked: int = 0  # photos that a model which never saw them has judged


@dataclass(frozen=True)
class Diagnostics:
    """What a method reports of itself, beyond the scores that all share."""

    figures: dict[str, Scores] = field(default_factory=dict)  # each under its own key in metrics.json
    notes: tuple[str, ...] = ()  # sentences for the report
    own: Summary | None = None  # a validation of its own, to show fold by fold
    own_key: str = ""  # for that in metrics.json
    curves: tuple[Curve, ...] = ()


@dataclass(frozen=True)
class Amounts:
    """Severity and counts as `diagnose` would report them: nothing, where the default method says healthy."""

    most: Reading  # among the training photos
    held_out: Agreement
    by_fold: dict[str, Scores]
    pinned: Scores  # on the photos pinned as test, where they are not that hold-out


@dataclass(frozen=True)
class CropResults:
    data: Counts
    trained: int  # photos
    validated: int  # photos
    scheme: str
    default: str
    skipped: dict[str, str]  # why, by method; the dicts below are by method too
    methods: dict[str, Summary]  # on the hold-outs that all share
    pinned: dict[str, Scores]  # on the photos pinned as test, where they are not that hold-out
    settings: dict[str, Settings]  # what each final fit chose for itself
    diagnostics: dict[str, Diagnostics]
    differences: list[Difference]
    chance: Scores
    amounts: Amounts | None = None
    suspects: Suspects = field(default_factory=Suspects)
    flags_unknown_diseases: bool = False

    @property
    def curves(self) -> list[Curve]:
        return [curve for found in self.diagnostics.values() for curve in found.curves]

    @property
    def own_validations(self) -> dict[str, Summary]:
        return {method: found.own for method, found in self.diagnostics.items() if found.own}

    @property
    def lead(self) -> Summary | None:
        """The default method's fullest score. With one field, its own folds train on more of the photos."""
        own = self.own_validations.get(self.default)
        return own if own and self.scheme == "within_field" else self.methods.get(self.default)

    @property
    def only_measures(self) -> bool:
        """Its photos have one disease and hardly any other label, so a score of naming them would say nothing."""
        return self.amounts is not None and sum(count >= ENOUGH for count in self.data.labels.values()) < 2

    @property
    def measures_badly(self) -> bool:
        """Its measurements may bear no relation to the true ones."""
        scores = self.amounts.held_out.scores if self.amounts else {}
        return scores.get("severity_ccc_low", scores.get("count_ccc_low", 1)) <= 0

    @property
    def no_better_than_chance(self) -> bool:
        if self.only_measures:
            return False
        return self.lead is not None and self.lead.scores["macro_f1"] <= self.chance["macro_f1"]


@dataclass(frozen=True)
class Results:
    synthetic: bool
    data_hash: str
    problems: list[Problem]
    crops: dict[str, CropResults]


def read_results(path: Path) -> Results:
    return restore(path, Results)
