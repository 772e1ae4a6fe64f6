"""Results by plot, or by any other columns: incidence and severity on each visit, and their progress over visits."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.results import BEYOND_RANGE, UNLIKE, Diagnosis, carried_name
from leafscout.errors import LeafscoutError
from leafscout.photos.names import INVISIBLE, MISSING, canonical, folded
from leafscout.photos.problems import some
from leafscout.reporting.visits import UNDATED, SurveyRow

Key = tuple[str, ...]  # a row's cells in some columns, each in its one spelling
PLANT_COLUMNS = ("group", "plant")  # the first that has a value names the plant
PLACE_COLUMNS = ("field", "block", "plot")  # in each of which the plants' numbers may start again
Z = 1.959964
# Student's t at 97.5%, by degrees of freedom. A kit has no SciPy.
T = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 7: 2.365, 10: 2.228, 20: 2.086, math.inf: Z}


class Estimate(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Figures:
    """Of a group on one visit. docs/severity.md explains these columns of summary.csv."""

    visit: str
    photos: int
    in_doubt: int
    beyond_range: int
    plants: int
    incidence: Estimate
    severity: Estimate
    severity_of: str | None
    lesions: Estimate
    incidence_with_doubtful: float | None
    severity_with_doubtful: float | None
    day: float | None  # the mean of its photos' dates, as an ordinal

    def level(self, measure: str) -> float | None:
        """Incidence in percent, as severity is."""
        value = getattr(self, measure).value
        return 100 * value if measure == "incidence" and value is not None else value


@dataclass(frozen=True)
class Group:
    names: dict[str, str]  # by column
    visits: list[Figures]
    measure: str  # that its progress is told in: severity, lesions or incidence

    @property
    def name(self) -> str:
        return ", ".join(name or "(blank)" for name in self.names.values())

    @property
    def curve(self) -> list[tuple[float, float]]:
        """The day and the level of each dated visit that has one."""
        points = ((visit.day, visit.level(self.measure)) for visit in self.visits)
        return [(day, level) for day, level in points if day is not None and level is not None]

    @property
    def audpc(self) -> float | None:
        """The area under the disease progress curve, by trapezoids."""
        if len(self.curve) < 2:
            return None
        days, levels = zip(*self.curve, strict=True)
        return round(float(np.trapezoid(levels, days)), 4)

    @property
    def days(self) -> float | None:
        return round(self.curve[-1][0] - self.curve[0][0], 2) if len(self.curve) > 1 else None


def _spelling(cell: str) -> str:
    """Letter case, spaces and the decimals that pandas adds make no difference. Signs do, as in N+ and N-."""
    text = " ".join(INVISIBLE.sub("", folded(cell)).split())
    return text.removesuffix(".0") if re.fullmatch(r"\d+\.0", text) else text


def _cell(row: Diagnosis, column: str) -> str:
    if column == "crop":
        return row.crop or ""
    return next((cell for name, cell in row.carried.items() if canonical(name) == canonical(column)), "")


def key_of(row: Diagnosis, columns: Sequence[str]) -> Key:
    return tuple(_spelling(_cell(row, column)) for column in columns)


def plant_of(row: Diagnosis) -> Key:
    """Empty where its table names no plant."""
    name = next((cell for column in PLANT_COLUMNS if (cell := _cell(row, column)) not in ("", *MISSING)), "")
    return (*key_of(row, PLACE_COLUMNS), _spelling(name)) if name else ()


def subject_of(row: Diagnosis, columns: Sequence[str]) -> Key:
    """The most that is known of which plant or plot it is."""
    return (*key_of(row, [*columns, *PLACE_COLUMNS]), *plant_of(row))


def columns_asked(by: str, photos: Sequence[NewPhoto]) -> list[str]:
    """As diagnoses.csv spells them. Crops are never pooled."""
    known = {"crop": "crop"}
    for columns in dict.fromkeys(tuple(photo.carried) for photo in photos):
        for name in columns:
            known[canonical(name)] = known[canonical(carried_name(name, columns))] = carried_name(name, columns)
    asked = [name.strip() for name in by.split(",") if name.strip()]
    if len({canonical(photo.crop) for photo in photos}) > 1:
        asked.append("crop")
    if unknown := [name for name in asked or [by] if canonical(name) not in known]:
        have = f"it has {some(sorted(set(known.values())), 30)}" if len(known) > 1 else "give a table with that column"
        raise LeafscoutError(f"--by names `{unknown[0]}`, which is no column of the photos' table: {have}")
    return list(dict.fromkeys(known[canonical(name)] for name in asked))


def share_of(diseased: Sequence[bool]) -> Estimate:
    """With Wilson's interval."""
    if not diseased:
        return Estimate()
    count, share = len(diseased), fmean(diseased)
    middle = (count * share + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(count * share * (1 - share) + Z**2 / 4) / (count + Z**2)
    return Estimate(round(share, 4), round(max(0, middle - reach), 4), round(min(1, middle + reach), 4))


def mean_of(values: Sequence[float], highest: float = math.inf) -> Estimate:
    """With Student's interval, where the values differ at all."""
    if not values:
        return Estimate()
    mean = fmean(values)
    if len(set(values)) < 2:
        return Estimate(round(mean, 4))
    t = np.interp(-1 / (len(values) - 1), [-1 / freedom for freedom in T], list(T.values()))
    reach = float(t) * stdev(values) / math.sqrt(len(values))
    return Estimate(round(mean, 4), round(max(0, mean - reach), 4), round(min(highest, mean + reach), 4))


def _plants(rows: Sequence[Diagnosis]) -> list[list[Diagnosis]]:
    plants = defaultdict(list)
    for row in rows:
        plants[plant_of(row) or row.photo].append(row)
    return list(plants.values())


def _incidence(rows: Sequence[Diagnosis]) -> Estimate:
    return share_of([any(row.is_diseased for row in plant) for plant in _plants(rows)])


def _mean(rows: Sequence[Diagnosis], column: str, highest: float = math.inf) -> Estimate:
    """Over plants, of each plant's mean over its photos."""
    measured = [row for row in rows if getattr(row, column) is not None]
    return mean_of([fmean(getattr(row, column) for row in plant) for plant in _plants(measured)], highest)


def _is_only_severe(row: SurveyRow) -> bool:
    """A leaf that is worse than any training photo is often unlike them for that very reason."""
    return row.review_reason in (BEYOND_RANGE, f"{UNLIKE}; {BEYOND_RANGE}")


def _figures(visit: str, rows: Sequence[SurveyRow]) -> Figures:
    """Leaving out the photos that are only beyond the training range would flatter the worst plots."""
    settled = [row for row in rows if not row.review_reason or _is_only_severe(row)]
    diagnosed = [row for row in rows if not row.error]
    days = [date.fromisoformat(row.taken[:10]).toordinal() for row in rows if row.taken]
    return Figures(
        visit=visit,
        photos=len(rows),
        in_doubt=sum(row.needs_review for row in rows),
        beyond_range=sum(map(_is_only_severe, rows)),
        plants=len(_plants(settled)),
        incidence=_incidence(settled),
        severity=_mean(settled, "severity", 100),
        severity_of=next((row.severity_of for row in diagnosed), None),
        lesions=_mean(settled, "lesions"),
        incidence_with_doubtful=_incidence(diagnosed).value,
        severity_with_doubtful=_mean(diagnosed, "severity").value,
        day=fmean(days) if visit != UNDATED else None,
    )


def _in_natural_order(key: Key) -> list[list[tuple[int, str]]]:
    """Plot 2 before plot 10."""
    return [[(len(part) * part.isdecimal(), part) for part in re.split(r"(\d+)", cell)] for cell in key]


def groups_of(rows: Sequence[SurveyRow], columns: Sequence[str]) -> list[Group]:
    members: dict[Key, list[SurveyRow]] = defaultdict(list)
    for row in rows:
        members[key_of(row, columns)].append(row)
    groups = []
    for key in sorted(members, key=_in_natural_order):
        own, visits = members[key], defaultdict(list)
        for row in own:
            visits[row.visit].append(row)
        measured = [name for name in ("severity", "lesions") if any(getattr(row, name) is not None for row in own)]
        names = {column: _cell(own[0], column) for column in columns}
        figures = [_figures(visit, visits[visit]) for visit in sorted(visits)]
        groups.append(Group(names, figures, measured[0] if measured else "incidence"))
    return groups


def summary_rows(groups: Sequence[Group]) -> list[dict[str, object]]:
    """Each of a group's rows repeats its AUDPC."""
    rows = []
    for group in groups:
        for visit in group.visits:
            figures: dict[str, object] = {}
            for name, value in vars(visit).items():
                if isinstance(value, Estimate):
                    figures |= {name: value.value, f"{name}_low": value.low, f"{name}_high": value.high}
                elif name != "day":
                    figures[name] = value
            figures |= {"audpc": group.audpc, "audpc_of": group.measure, "audpc_days": group.days}
            names = {f"table_{name}" if name in figures else name: cell for name, cell in group.names.items()}
            rows.append(names | figures)
    return rows
