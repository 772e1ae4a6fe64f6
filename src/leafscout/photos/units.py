"""Units: the photos of one plant, together with their copies, variants and bands. No split separates a unit."""

from collections import defaultdict
from collections.abc import Sequence

from leafscout.photos.entry import Entry
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import Photo
from leafscout.photos.shots import shot_of


def find_units(
    entries: Sequence[Entry], digests: Sequence[str], copies: Sequence[tuple[int, int]], problems: list[Problem]
) -> list[str]:
    """Each photo's unit, named after the lowest digest in it, so that the name does not depend on the order."""
    from scipy.cluster.hierarchy import DisjointSet

    fields = defaultdict(set)
    for entry in entries:
        if entry.group:
            fields[entry.group].add(entry.field)
    restarts = len(fields) > 1 and all(len(found) > 1 for found in fields.values())
    if restarts:
        problems.append(Problem("warning", "", "every group is in several fields, so each field's groups are its own"))
    joined = DisjointSet(range(len(entries)))
    first: dict[tuple[str, str], int] = {}
    first_of_shot: dict[str, int] = {}
    for number, entry in enumerate(entries):
        if entry.group:
            joined.merge(first.setdefault((entry.field if restarts else "", entry.group), number), number)
        if shot := shot_of(entry.name):
            joined.merge(first_of_shot.setdefault(shot, number), number)
    for pair in copies:
        joined.merge(*pair)
    names = {}
    for members in joined.subsets():
        names.update(dict.fromkeys(members, min(digests[number] for number in members)))
    return [names[number] for number in range(len(entries))]


def copy_problems(photos: Sequence[Photo | None], copies: Sequence[tuple[int, int]]) -> list[Problem]:
    problems, plain = [], []
    for one, other in ((photos[a], photos[b]) for a, b in copies):
        if not (one and other):
            continue
        values = {what: {getattr(one, what), getattr(other, what)} for what in ("label", "field", "split")}
        values["label"].discard("")
        conflicts = [
            f"{what} ({' and '.join(value or 'none' for value in sorted(both))})"
            for what, both in values.items()
            if len(both) > 1
        ]
        if conflicts:
            problems.append(Problem("warning", other.name, f"is a copy of {one.name}, with another {some(conflicts)}"))
        else:
            plain.append(f"{one.name} = {other.name}")
    if plain:
        message = f"{len(plain)} pairs of copies, each kept on one side of every split: {some(plain, 20)}"
        problems.append(Problem("warning", "", message))
    return problems
