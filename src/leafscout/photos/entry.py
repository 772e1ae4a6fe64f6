"""A photo as its folder, table or export lists it."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from leafscout.photos.formats.class_lists import ClassList
from leafscout.photos.formats.drawing import Drawing
from leafscout.photos.inspection import Inspection
from leafscout.photos.names import printable
from leafscout.photos.problems import Problem
from leafscout.photos.tables import Row


@dataclass(slots=True)
class Entry:
    name: str  # within its folder or as its table gives it, with forward slashes
    path: Path
    labels: tuple[str, ...] | None = None  # as typed; None where they come from the annotation
    annotation: Path | None = None
    drawing: Drawing | None = None  # None for a mask
    class_lists: tuple[ClassList, ...] = ()  # that may name its mask's values
    field: str = ""
    group: str = ""
    crop: str = ""
    split: str = ""
    batch: int = 1
    fault: str = ""  # why it is left out
    doubt: str = ""  # what may hold its label and was not read, so that a blank does not mean healthy
    inspection: Inspection | None = None  # where it has been decoded already
    # Its table names a split other than test, where a blank one would leave a pin as it is.
    unpins: bool = dataclasses.field(default=False, compare=False)
    rows: tuple[Row, ...] = dataclasses.field(default=(), compare=False)  # of its table, which may list it again

    def __post_init__(self) -> None:
        self.name = printable(self.name)

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]


@dataclass
class Listing:
    entries: list[Entry] = dataclasses.field(default_factory=list)
    problems: list[Problem] = dataclasses.field(default_factory=list)
    # Where the labels, the fields and the test photos were taken from, under those words.
    origins: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    def took(self, what: str, origin: str) -> None:
        known = self.origins.setdefault(what, [])
        if not any(earlier.startswith(origin) for earlier in known):
            known.append(origin)

    def not_read(self, file: str, reason: str) -> None:
        self.problems.append(Problem("warning", printable(file), f"not read: {reason}"))

    def leave_out(self, file: str, reason: str) -> None:
        self.problems.append(Problem("left out", printable(file), reason))

    def stop(self, reason: str) -> None:
        self.problems.append(Problem("error", "", reason))

    def sentence(self) -> str:
        parts = [
            f"{what} from {' and '.join(self.origins[what])}" if what in self.origins else f"no {what}"
            for what in ("labels", "fields", "test photos")
        ]
        return f"Took {parts[0]}; {parts[1]}; and {parts[2]}."
