"""Decides, for a whole set, which of its folders are labels and which are fields."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from leafscout.photos.entry import Entry, Listing
from leafscout.photos.folder_names import DATE, NUMBERED_PLACE, landmarks, own_names
from leafscout.photos.names import Meanings, canonical, is_generic, sounds_like_a_disease, words_of
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import HEALTHY

Names = tuple[str, ...]  # a photo's folders, less those that say nothing
Roles = dict[str, str]  # label, field, group or crop, and its value


def _by_pattern(names: Names, pattern: Sequence[str], meanings: Meanings) -> Roles:
    parts = defaultdict(list)
    for depth, (role, name) in enumerate(zip(pattern, names, strict=False), 1):
        if "label" not in pattern and meanings.label(name) == HEALTHY:
            role = "label"
        # healthy/plant1 and rust/plant1 are two plants.
        parts[role].append("/".join(names[:depth]) if role == "group" else name)
    return {role: "/".join(values) for role, values in parts.items() if role != "skip"}


def _field(names: Sequence[str]) -> str:
    """north/2026-06-01 and north/2026-07-01 are one field, or it would be on both sides of a split."""
    places = [name for name in names if not is_generic(name)]
    return "/".join([name for name in places if not DATE.fullmatch(name)] or places)


def _innermost_as_label(names: Names) -> Roles:
    undated = list(names)
    while len(undated) > 1 and DATE.fullmatch(undated[-1]):
        undated.pop()
    if not undated or DATE.fullmatch(undated[-1]):
        return {}
    return {"label": undated[-1], "field": _field(undated[:-1])}


def _beside_shapes(names: Names, known: set[str], meanings: Meanings) -> Roles:
    """Where the annotations name the diseases, a folder is a label only if it is one of those."""
    labels = [name for name in names if meanings.label(name) in known]
    return {"label": labels[-1] if labels else "", "field": _field([name for name in names if name not in labels])}


def _ask(listing: Listing, finding: str, examples: str) -> None:
    listing.stop(f"{finding}. Say what each level of folders is with `labels.folders`, as in {examples}")


def _may_be_the_label(roles: dict[Names, Roles], meanings: Meanings) -> list[str]:
    """Folders that were taken for fields, but are labels elsewhere, lie beside labels, or are named like diseases."""
    inside, beside = defaultdict(set), defaultdict(set)
    for found in filter(None, roles.values()):
        outer, label = tuple(filter(None, found["field"].split("/"))), meanings.label(found["label"])
        beside[outer].add(label)
        for depth in range(1, len(outer) + 1):
            inside[outer[:depth]].add(label)
    labels = {HEALTHY}.union(*beside.values())
    doubtful = []
    for (*parent, name), held in inside.items():
        siblings = beside.get(tuple(parent), set())
        holds_labels = HEALTHY in held or any(map(sounds_like_a_disease, held))
        sounds_like_one = sounds_like_a_disease(name) and not holds_labels
        if meanings.label(name) in labels or (siblings and siblings.isdisjoint(held)) or sounds_like_one:
            doubtful.append(name)
    return sorted(doubtful)


def _from_folders_alone(listing: Listing, paths: set[Names], meanings: Meanings) -> dict[Names, Roles]:
    roles = {names: _innermost_as_label(names) for names in paths}
    labels = {meanings.label(found["label"]) for found in roles.values() if found}
    if doubtful := _may_be_the_label(roles, meanings):
        finding = f"the label could be `{doubtful[0]}`, or the folders inside it"
        _ask(listing, finding, "--set labels.folders=label, or label/field, label/group or field/label")
    elif places := sorted(filter(NUMBERED_PLACE.fullmatch, labels)):
        _ask(listing, f"the folders {some(places)} would be labels", "--set labels.folders=field, or skip, or label")
    elif len(labels) > 1 and HEALTHY not in labels and not all(map(sounds_like_a_disease, labels)):
        message = f"the labels come from the folders, and none is healthy: {some(sorted(labels))}"
        listing.problems.append(Problem("warning", "", f"{message}. If they are not labels, set `labels.folders`"))
    return roles


def _with_named_shapes(listing: Listing, paths: set[Names], drawn: set[str], meanings: Meanings) -> dict[Names, Roles]:
    innermost = {meanings.label(names[-1]) for names in paths if names and not is_generic(names[-1])}
    if not innermost.isdisjoint(drawn):
        return _from_folders_alone(listing, paths, meanings)
    others = sorted(innermost - {HEALTHY})
    if others and (HEALTHY in innermost or any(map(sounds_like_a_disease, others))):
        _ask(
            listing,
            f"the diseases could be the folders ({some(others)}) or the shapes ({some(sorted(drawn))})",
            "--set labels.folders=label, or field",
        )
    roles = {names: _beside_shapes(names, drawn | {HEALTHY}, meanings) for names in paths}
    fields = {roles[own_names(entry.folder)]["field"] for entry in listing.entries if entry.annotation}
    if len(fields - {""}) < 2:  # the export's own folder
        return {names: found | {"field": ""} for names, found in roles.items()}
    return roles


def _diseases_named(entries: Sequence[Entry], meanings: Meanings) -> set[str]:
    names: set[str] = set()
    for entry in entries:
        if entry.drawing and not entry.drawing.numbered:
            names.update(entry.drawing.tags, (shape.name for shape in entry.drawing.shapes))
        elif entry.drawing:
            names.update(shape.name for shape in entry.drawing.shapes if shape.name in meanings.given)
        for found in entry.class_lists:
            if found.is_for_masks:
                names.update(found.names.values())
    return {meanings.shape(name) for name in names if meanings.names_a_disease(name)}


def read_folders(listing: Listing, root: Path, meanings: Meanings, setting: str | None) -> None:
    paths = {own_names(entry.folder) for entry in listing.entries}
    if setting:
        roles = {names: _by_pattern(names, setting.split("/"), meanings) for names in paths}
        misfits = (names for names in paths if not meanings.healthy_words.isdisjoint(map(canonical, names)))
        if misfit := next((one for one in misfits if meanings.label(roles[one].get("label", "")) != HEALTHY), None):
            listing.stop(f"`labels.folders` is {setting}, which does not fit {'/'.join(misfit)}")
    elif drawn := _diseases_named(listing.entries, meanings):
        roles = _with_named_shapes(listing, paths, drawn, meanings)
    else:
        roles = _from_folders_alone(listing, paths, meanings)
    is_flat = not any(entry.annotation or own_names(entry.folder) for entry in listing.entries)
    is_healthy_folder = meanings.label(root.name) == HEALTHY and (is_flat or len(words_of(root.name)) == 1)
    for entry in listing.entries:
        found = roles[own_names(entry.folder)]
        entry.field, entry.group, entry.crop = (found.get(role, "") for role in ("field", "group", "crop"))
        if label := found.get("label") or (HEALTHY if is_healthy_folder and not entry.annotation else ""):
            entry.labels = (label,)
            listing.took("labels", "the folders")
        elif vague := next(filter(is_generic, own_names(entry.folder)), None):
            entry.doubt = f"its folder `{vague}` does not say which disease it has"
        if entry.field:
            listing.took("fields", "the folders")
        if "test" in landmarks(entry.folder):
            entry.split = "test"
            listing.took("test photos", "the folders")
