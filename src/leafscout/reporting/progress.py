"""Disease progress curves, laid out for a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from leafscout.reporting.score_text import axis_end
from leafscout.reporting.trial import Group

TITLES = {"severity": "Mean severity, %", "lesions": "Lesions in a photo", "incidence": "Plants diseased, %"}


@dataclass(frozen=True)
class Progress:
    title: str
    top: float  # of the vertical axis
    first: str  # date
    last: str
    curves: list[tuple[str, list[tuple[float, float]]]]  # each group's name and points, from 0 to 1; the worst first


def progress_charts(groups: Sequence[Group]) -> list[Progress]:
    """One for each measure, since crops may differ in theirs."""
    charts = []
    for measure, title in TITLES.items():
        drawn = sorted((one for one in groups if one.measure == measure and one.audpc is not None), key=_worst_first)
        if drawn:
            days, levels = zip(*(point for group in drawn for point in group.curve), strict=True)
            first, last, top = min(days), max(days), axis_end(max(levels))
            curves = [
                (group.name, [((day - first) / (last - first), level / top) for day, level in group.curve])
                for group in drawn
            ]
            charts.append(Progress(title, top, _date(first), _date(last), curves))
    return charts


def _worst_first(group: Group) -> float:
    return -(group.audpc or 0)


def _date(ordinal: float) -> str:
    return date.fromordinal(round(ordinal)).isoformat()
