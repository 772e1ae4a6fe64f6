"""Where the photos were taken: points and treatment zones, visit by visit."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, product
from typing import Any

from leafscout.diagnosis.results import Diagnosis
from leafscout.reporting.visits import UNDATED, SurveyRow

GeoJson = dict[str, Any]
SITE_DEGREES = 0.003  # about 300 m: photos closer than this to one another are at one site
MAX_CELLS = 20_000  # in all sites and visits; past this, the largest sites list only their cells with photos


@dataclass(frozen=True)
class Plot:
    """One site on one visit. A cell is `(column, row)` in a grid that is the same on every visit."""

    site: int
    visit: str
    step: tuple[float, float]  # a cell's width and height, in degrees
    columns: range
    rows: range
    cells: dict[tuple[int, int], list[SurveyRow]]


@dataclass(frozen=True)
class Incidence:
    photos: int
    diseased: int
    incidence: float | None

    @classmethod
    def of(cls, rows: Sequence[Diagnosis]) -> "Incidence":
        diseased = sum(row.is_diseased for row in rows)
        return cls(len(rows), diseased, round(diseased / len(rows), 4) if rows else None)


def incidence_by_visit(rows: Sequence[SurveyRow]) -> dict[str, Incidence]:
    visits = defaultdict(list)
    for row in rows:
        visits[row.visit].append(row)
    return {name: Incidence.of(visits[name]) for name in sorted(visits)}


def timeline(visits: dict[str, Incidence]) -> dict[str, tuple[float, float | None]]:
    """Each dated visit's place in time, from 0 to 1, and its incidence."""
    days = {name: date.fromisoformat(name).toordinal() for name in visits if name != UNDATED}
    first, last = min(days.values(), default=0), max(days.values(), default=0)
    return {name: ((day - first) / max(1, last - first), visits[name].incidence) for name, day in days.items()}


def _square_of(row: SurveyRow, step: tuple[float, float]) -> tuple[int, int]:
    """In a grid whose squares are `step` degrees of longitude and of latitude."""
    longitude, latitude = row.position
    return math.floor(longitude / step[0]), math.floor(latitude / step[1])


def _sites(rows: Sequence[SurveyRow]) -> list[list[SurveyRow]]:
    blocks = defaultdict(list)
    for row in rows:
        blocks[_square_of(row, (SITE_DEGREES, SITE_DEGREES))].append(row)
    sites = []
    while blocks:
        reached, site = [min(blocks)], []
        for x, y in reached:
            if (x, y) in blocks:
                site += blocks.pop((x, y))
                reached += product((x - 1, x, x + 1), (y - 1, y, y + 1))
        sites.append(site)
    return sorted(sites, key=len, reverse=True)


def _degrees(latitude: float, metres: float) -> tuple[float, float]:
    """Of longitude and of latitude, on WGS 84."""
    angle = math.radians(min(abs(latitude), 89))
    east = 111412.84 * math.cos(angle) - 93.5 * math.cos(3 * angle)
    return metres / east, metres / (111132.92 - 559.82 * math.cos(2 * angle))


def plots(located: Sequence[SurveyRow], metres: float) -> list[Plot]:
    found = []
    for number, site in enumerate(_sites(located), 1):
        # Rounded, so that another survey of the same field gets the same grid.
        _, latitude = site[0].position
        step = _degrees(round(latitude, 1), metres)
        places = [_square_of(row, step) for row in site]
        columns, rows = (range(min(axis), max(axis) + 1) for axis in zip(*places, strict=True))
        visits: dict[str, dict] = defaultdict(lambda: defaultdict(list))
        for place, row in zip(places, site, strict=True):
            visits[row.visit][place].append(row)
        found += [Plot(number, visit, step, columns, rows, dict(cells)) for visit, cells in sorted(visits.items())]
    return found


def _feature(kind: str, coordinates: list, properties: dict[str, Any]) -> GeoJson:
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def points(located: Sequence[SurveyRow]) -> GeoJson:
    features = [_feature("Point", list(row.position), row.cells) for row in located]
    return {"type": "FeatureCollection", "features": features}


def _small_sites(all_plots: Sequence[Plot]) -> set[int]:
    cells: Counter[int] = Counter()
    for plot in all_plots:
        cells[plot.site] += len(plot.columns) * len(plot.rows)
    sites = sorted(cells, key=cells.__getitem__)
    return {
        site for site, total in zip(sites, accumulate(map(cells.__getitem__, sites)), strict=True) if total <= MAX_CELLS
    }


def zones(all_plots: Sequence[Plot], metres: float) -> GeoJson:
    """A cell with no photo is unknown, not clean."""
    features, listed_whole = [], _small_sites(all_plots)
    for plot in all_plots:
        for x, y in product(plot.columns, plot.rows) if plot.site in listed_whole else sorted(plot.cells):
            rows = plot.cells.get((x, y), [])
            counts = Incidence.of(rows)
            corners = ((x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1), (x, y))
            ring = [[round(column * plot.step[0], 8), round(row * plot.step[1], 8)] for column, row in corners]
            status = "unknown" if not rows else "diseased" if counts.diseased else "clean"
            diseases = ";".join(sorted({str(row.diagnosis) for row in rows if row.is_diseased}))
            facts = {"site": plot.site, "visit": plot.visit, "status": status, "diseases": diseases, "cell_m": metres}
            features.append(_feature("Polygon", [ring], facts | vars(counts)))
    return {"type": "FeatureCollection", "features": features}
