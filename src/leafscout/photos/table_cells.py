"""What a table says of a photo besides its labels: when and where it was taken, raters' severity, and anything else."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from leafscout.errors import LeafscoutError
from leafscout.photos.metadata import Capture
from leafscout.photos.names import MISSING, canonical
from leafscout.photos.tables import Row

NOT_CARRIED = ("row", "photo", "crop")  # of a Row's own keys
CAPTURE = ("taken", "latitude", "longitude")
YEAR_FIRST = re.compile(r"(\d{4})[/:.-](\d\d?)[/:.-](\d\d?)(?:[T ]+(.+))?")
YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)[/.-](\d{4})(?:[T ]+(.+))?")
MONTH_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")


def cell_of(row: Row, column: str) -> str | None:
    """Of one of the further columns. Empty for a missing value, and None where the table has no such column."""
    cell = next((cell for name, cell in row.further.items() if canonical(name) == column), None)
    return "" if cell in MISSING else cell


def _number(row: Row, column: str, low: float, high: float, unit: str) -> float | None:
    if not (cell := cell_of(row, column)):
        return None
    number = math.nan
    with suppress(ValueError):
        number = float(cell.removesuffix(unit).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if not low <= number <= high:
        raise LeafscoutError(f"{row['row']}: `{column}` is `{cell}`; give a number from {low} to {high}")
    return number


def _is_day_first(rows: Sequence[Row]) -> bool | None:
    """Of dates such as 03/04/2026, as far as the whole column tells. With dots, the day always comes first."""
    dates = [found for row in rows if (found := YEAR_LAST.fullmatch(cell_of(row, "taken") or ""))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in dates)
    month_first = any(int(found[3]) > 12 for found in dates)
    return None if day_first == month_first else day_first


def _time_on(day: datetime, clock: str) -> datetime:
    for form in CLOCKS:
        with suppress(ValueError):
            return datetime.combine(day, datetime.strptime(clock, form).time())
    return datetime.fromisoformat(f"{day.date()}T{clock}")


def _taken(row: Row, is_day_first: bool | None) -> str:
    """By the local clock, as in EXIF."""
    if not (cell := cell_of(row, "taken")):
        return ""
    for form in MONTH_NAMED:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"[-, ]+", " ", cell), form).isoformat()
    cause = "it is no date that leafscout reads"
    with suppress(ValueError):
        if found := YEAR_FIRST.fullmatch(cell):
            year, month, day, clock = found.groups()
        elif found := YEAR_LAST.fullmatch(cell):
            first, _, second, year, clock = found.groups()
            if is_day_first is None:
                cause = "the column does not show whether the day or the month comes first"
                raise ValueError
            day, month = (first, second) if is_day_first else (second, first)
        else:
            raise ValueError
        moment = _time_on(datetime(int(year), int(month), int(day)), clock or "0:00")
        return moment.replace(tzinfo=None, microsecond=0).isoformat()
    raise LeafscoutError(f"{row['row']}: `taken` is `{cell}`, and {cause}; write dates like 2026-06-15")


def _capture(row: Row, is_day_first: bool | None) -> Capture:
    latitude, longitude = _number(row, "latitude", -90, 90, "°"), _number(row, "longitude", -180, 180, "°")
    if (latitude is None) != (longitude is None):
        raise LeafscoutError(f"{row['row']}: give both `latitude` and `longitude`, or neither")
    place = (latitude, longitude) if latitude or longitude else (None, None)  # a GPS with no fix gives zeros
    return Capture("", _taken(row, is_day_first), *place)


def stated_captures(photos: Sequence[Sequence[Row]]) -> list[Capture]:
    """For each photo of one table, from the rows that list it."""
    is_day_first = _is_day_first([row for rows in photos for row in rows])
    captures = []
    for rows in photos:
        stated = {_capture(row, is_day_first) for row in rows} - {Capture()}
        if len(stated) > 1:
            raise LeafscoutError(f"{rows[-1]['row']}: {rows[0]['photo']} is listed again, with another date or place")
        captures.append(stated.pop() if stated else Capture())
    return captures


def carried_cells(rows: Sequence[Row]) -> dict[str, str]:
    """The cells that diagnoses.csv repeats. A photo that is listed again keeps each of its values."""
    values: dict[str, list[str]] = {}
    for row in rows:
        known = [(name, cell) for name, cell in row.items() if name not in NOT_CARRIED]
        further = [(name, cell) for name, cell in row.further.items() if canonical(name) not in CAPTURE]
        for name, cell in known + further:
            values.setdefault(name, []).append(cell)
    return {name: "; ".join(dict.fromkeys(filter(None, cells))) for name, cells in values.items()}


def rated_severity(rows: Sequence[Row]) -> float | None:
    """In percent. A photo that is listed once for each rater gets their mean."""
    ratings = [rating for row in rows if (rating := _number(row, "severity", 0, 100, "%")) is not None]
    return sum(ratings) / len(ratings) if ratings else None
