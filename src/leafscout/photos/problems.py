"""What can be wrong with a set of photos."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leafscout.errors import LeafscoutError

SHOWN = 20  # of each severity, in a message


@dataclass(frozen=True, slots=True)
class Problem:
    """`error` stops training; `left out` costs one photo or file; `warning` costs nothing but needs a look."""

    severity: Literal["error", "left out", "warning"]
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.severity}: {self.file + ': ' if self.file else ''}{self.message}"


def summarise(problems: Sequence[Problem]) -> str:
    seen: Counter[str] = Counter()
    lines = []
    for problem in problems:
        seen[problem.severity] += 1
        if seen[problem.severity] <= SHOWN:
            lines.append(str(problem))
    more = [f"{kind}: {n - SHOWN} more; `leafscout check` lists them all" for kind, n in seen.items() if n > SHOWN]
    return "\n".join(lines + more)


def refuse_errors(problems: Sequence[Problem], source: object) -> None:
    if any(problem.severity == "error" for problem in problems):
        raise LeafscoutError(f"{source} cannot be used as it is.\n{summarise(problems)}")


def some(names: Sequence[object], shown: int = 5) -> str:
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + rest
