"""What can be wrong with a set of photos."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leafscout.errors import LeafscoutError

SEVERITIES = ("error", "left out", "warning")
PARTICULARS = re.compile(r"\S*(\d|\.\w|/)\S*")  # numbers and the names of files


@dataclass(frozen=True, slots=True)
class Problem:
    """`error` stops training; `left out` costs one photo or file; `warning` costs nothing but needs a look."""

    severity: Literal["error", "left out", "warning"]
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.severity}: {self.file + ': ' if self.file else ''}{self.message}"


def summarise(problems: Sequence[Problem]) -> str:
    """Errors first, and a line for each kind of problem: those that differ only in their names and numbers."""
    kinds = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: SEVERITIES.index(problem.severity)):
        kinds[problem.severity, PARTICULARS.sub("", problem.message) if problem.file else problem].append(problem)
    lines = []
    for first, *others in kinds.values():
        files = list(dict.fromkeys(other.file for other in others if other.file != first.file))
        also = f"; also {some(files)}" if files else ""
        lines.append(f"{first} ({1 + len(others)} in all{also})" if others else str(first))
    return "\n".join(lines)


def refuse_errors(problems: Sequence[Problem], source: object) -> None:
    if any(problem.severity == "error" for problem in problems):
        raise LeafscoutError(f"{source} cannot be used as it is.\n{summarise(problems)}")


def some(names: Sequence[object], shown: int = 5) -> str:
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + rest
