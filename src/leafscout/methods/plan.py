"""Which methods the photos allow, and what would make their scores mislead."""

from collections import defaultdict
from collections.abc import Sequence

from leafscout.params import METHODS, Params
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import HEALTHY, Photo
from leafscout.photos.splits import Split, hold_outs, pinned, trainable, units_by_label, within_field

ENOUGH = 3  # plants: one to hold out, one to set a threshold on, one to learn from
Plan = dict[str, dict[str, str]]  # crop, then method: why it is skipped, or "" where it runs


def obstacle(method: str, train: Sequence[Photo], least: int = 1) -> str:
    """Why these photos cannot fit this method, with `least` separate plants of each kind that it needs."""
    by_label = units_by_label(train)
    if sum(len(units) >= least for units in by_label.values()) < 2:
        have = some([f"{len(units)} {label}" for label, units in sorted(by_label.items())], 10) or "none"
        return f"it needs two labels with {least} or more separate photos or groups each, and there are {have}"
    if method == "patches" and len(by_label.get(HEALTHY, ())) < least:
        return f"it needs {least} or more healthy photos or groups"
    if method == "patches" and len({photo.unit for photo in train if photo.symptoms}) < least:
        return f"it needs masks or outlines of the symptoms on {least} or more diseased photos or groups"
    if method in ("two_stage", "detector") and len({photo.unit for photo in train if photo.regions}) < least:
        return f"it needs boxes or masks on {least} or more diseased photos or groups"
    return ""


def plan_lines(plan: Plan, running: str) -> list[str]:
    return [
        f"{crop and crop + ', '}{method}: {f'skipped, as {reason}' if reason else running}"
        for crop, methods in plan.items()
        for method, reason in methods.items()
    ]


def by_crop(photos: Sequence[Photo]) -> dict[str, list[Photo]]:
    """Labelled photos, in an order that does not depend on their names."""
    crops = defaultdict(list)
    for photo in sorted(photos, key=lambda photo: (photo.digest, photo.label)):
        if photo.label:
            crops[photo.crop].append(photo)
    return dict(sorted(crops.items()))


def usable_hold_outs(photos: Sequence[Photo], params: Params) -> tuple[str, list[Split]]:
    """Where no field leaves two labels to train on, as when each field is one label, the score is within-field."""
    scheme, splits = hold_outs(photos, params.validation, params.seed)
    if usable := [split for split in splits if not obstacle("classifier", split.train)]:
        return scheme, usable
    return within_field(trainable(photos), params.validation, params.seed)


def _taught(method: str, train: Sequence[Photo]) -> list[Photo]:
    marks = {"patches": "symptoms", "detector": "regions"}.get(method, "labels")
    return [photo for photo in train if photo.label == HEALTHY or getattr(photo, marks)]


def _confounds(train: Sequence[Photo], methods: Sequence[str]) -> list[str]:
    """A label that comes from one field or camera, where there are others, can be told by its backdrop alone."""
    found = defaultdict(list)
    for method in methods:
        taught = _taught(method, train)
        for source in ("field", "camera"):
            origins = defaultdict(set)
            for photo in taught:
                origins[photo.label].add(getattr(photo, source))
            if len(set().union(*origins.values()) - {""}) > 1:
                for label, values in origins.items():
                    if len(values) == 1 and "" not in values:
                        found[label, source, min(values)].append(method)
    return [
        f"in what {some(names)} would train on, all `{label}` photos come from the {source} {value}: "
        f"the model may learn the {source} instead"
        for (label, source, value), names in sorted(found.items())
    ]


def _warnings(photos: Sequence[Photo], methods: Sequence[str], params: Params) -> list[str]:
    train = trainable(photos)
    messages = _confounds(train, methods)
    if rare := sorted(label for label, units in units_by_label(train).items() if len(units) < ENOUGH):
        messages.append(f"fewer than {ENOUGH} separate photos or groups have the label {some(rare)}: add more")
    held = {photo.unit for photo in photos if photo.split}
    if barred := [photo.name for photo in photos if not photo.split and photo.unit in held]:
        messages.append(f"not trained on, being in a group with a pinned photo or a copy of one: {some(barred)}")
    if "patches" in methods and (bare := [p.name for p in train if p.label != HEALTHY and not p.symptoms]):
        messages.append(f"{len(bare)} diseased photos have no mask, so they give no patches: {some(bare)}")
    for split in hold_outs(photos, params.validation, params.seed)[1]:
        for method in methods:
            if reason := obstacle(method, split.train):
                messages.append(f"`{method}` cannot be scored with {split.name} held out: {reason}")
    return messages


def make_plan(photos: Sequence[Photo], params: Params) -> tuple[Plan, list[Problem]]:
    plan: Plan = {}
    problems = []
    if unknown := sorted(set(params.validation.fields) - {photo.field for photo in trainable(photos)}):
        problems.append(Problem("error", "", f"`validation.fields` names {some(unknown)}, which no training photo has"))
    crops = by_crop(photos) or {"": []}
    if len(crops) > 1 and "" in crops:
        names = some([photo.name for photo in crops.pop("")])
        problems.append(Problem("error", "", f"other photos name their crop, but these do not: {names}"))
    for crop, members in crops.items():
        where, train = f"crop {crop}" if crop else "", trainable(members)
        if params.validation.scheme == "split" and not pinned(members).test:
            problems.append(Problem("error", where, "`validation.scheme` is split, but no photo's `split` is test"))
        if reason := obstacle("classifier", train, ENOUGH):
            severity = "warning" if len(crops) > 1 else "error"
            problems.append(Problem(severity, where, f"too few photos to validate a model: {reason}"))  # type: ignore[arg-type]
            continue
        plan[crop] = {}
        for method in METHODS:
            reason = obstacle(method, train, ENOUGH)
            if reason and method in (params.methods or ()):
                problems.append(Problem("error", where, f"`methods` asks for `{method}`, but {reason}"))
            plan[crop][method] = reason if method in (params.methods or METHODS) else "it is not in `methods`"
        running = [method for method, reason in plan[crop].items() if not reason]
        problems += [Problem("warning", where, message) for message in _warnings(members, running, params)]
    if not plan and len(crops) > 1:
        problems.append(Problem("error", "", "no crop has enough photos"))
    return plan, problems
