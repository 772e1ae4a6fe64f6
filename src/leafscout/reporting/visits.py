"""Which photos were taken on one visit."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import date

from leafscout.diagnosis.results import Diagnosis

VISIT_DAYS = 7  # photos this close to a visit's first one belong to it
RETURN_DAYS = 2  # unless they come back, after this many days or more, to what it has seen
UNDATED = "undated"


@dataclass(frozen=True, kw_only=True)
class SurveyRow(Diagnosis):
    visit: str  # the date of that visit's first photo
    mask: str | None = None  # its file, within the survey's folder

    @property
    def position(self) -> tuple[float, float]:
        """Longitude and latitude, of a photo that has them."""
        assert self.longitude is not None
        assert self.latitude is not None
        return self.longitude, self.latitude


def with_visits(rows: Sequence[Diagnosis], subjects: Sequence[Hashable] = ()) -> list[SurveyRow]:
    """`subjects` gives the plot or plant that each row is of, where those are known."""
    days = [date.fromisoformat(row.taken[:10]) if row.taken else None for row in rows]
    seen_on = defaultdict(set)
    for day, subject in zip(days, subjects, strict=False):
        seen_on[day].add(subject)
    visits: dict[date | None, str] = {None: UNDATED}
    start, last_seen = date.min, {}  # type: date, dict[Hashable, date]
    for day in sorted(filter(None, set(days))):
        returns = any((day - last_seen.get(subject, day)).days >= RETURN_DAYS for subject in seen_on[day])
        if returns or (day - start).days >= VISIT_DAYS or len(visits) == 1:
            start, last_seen = day, {}
        last_seen |= dict.fromkeys(seen_on[day], day)
        visits[day] = start.isoformat()
    return [SurveyRow(**vars(row), visit=visits[day]) for row, day in zip(rows, days, strict=True)]
