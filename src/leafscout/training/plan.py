"""Which methods the photos allow, and what would make their scores mislead."""

from collections import defaultdict
from collections.abc import Sequence

from leafscout.errors import LeafscoutError
from leafscout.params import Params
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import Photo
from leafscout.training.context import Plan, by_crop
from leafscout.training.methods import METHODS
from leafscout.training.methods.base import Method
from leafscout.training.needs import ENOUGH, too_few_for
from leafscout.training.validation.splits import hold_outs, pinned, trainable, units_by_label


def _confounds(train: Sequence[Photo], methods: Sequence[Method]) -> list[str]:
    """A label that comes from one field or camera, where there are others, can be told by its backdrop alone."""
    found = defaultdict(list)
    for method in methods:
        taught = [photo for photo in train if method.learns_from(photo)]
        for source in ("field", "camera"):
            origins = defaultdict(set)
            for photo in taught:
                origins[photo.label].add(getattr(photo, source))
            if len(set().union(*origins.values()) - {""}) > 1:
                for label, values in origins.items():
                    if len(values) == 1 and "" not in values:
                        found[label, source, min(values)].append(method.name)
    return [
        f"in what {some(names)} would train on, all `{label}` photos come from the {source} {value}: "
        f"the model may learn the {source} instead"
        for (label, source, value), names in sorted(found.items())
    ]


def _warnings(photos: Sequence[Photo], methods: Sequence[Method], params: Params) -> list[str]:
    train = trainable(photos)
    messages = _confounds(train, methods)
    if rare := sorted(label for label, units in units_by_label(train).items() if len(units) < ENOUGH):
        messages.append(f"fewer than {ENOUGH} separate photos or groups have the label {some(rare)}: add more")
    held = {photo.unit for photo in photos if photo.split}
    if barred := [photo.name for photo in photos if not photo.split and photo.unit in held]:
        messages.append(f"not trained on, being in a group with a pinned photo or a copy of one: {some(barred)}")
    for method in methods:
        messages += method.warnings(train)
    scheme = hold_outs(photos, params.validation, params.seed)
    if scheme.name == "cross_field" and (unplaced := [photo.name for photo in train if not photo.field]):
        messages.append(
            f"{len(unplaced)} photos have no field, so they train the final model but are no part of the cross-field "
            f"score; `leafscout add --field` gives them one: {some(unplaced)}"
        )
    for split in scheme.splits:
        for method in methods:
            if reason := method.obstacle(split.train):
                messages.append(f"`{method.name}` cannot be scored with {split.name} held out: {reason}")
    return messages


def _plan_crop(photos: Sequence[Photo], params: Params, where: str, problems: list[Problem]) -> dict[str, str]:
    reasons, train = {}, trainable(photos)
    for method in METHODS:
        if params.methods and method.name not in params.methods:
            reasons[method.name] = "it is not in `methods`"
            continue
        reasons[method.name] = method.obstacle(train, ENOUGH)
        if params.methods and reasons[method.name]:
            problems.append(Problem("error", where, f"`methods` asks for `{method.name}`, but {reasons[method.name]}"))
    running = [method for method in METHODS if not reasons[method.name]]
    problems += [Problem("warning", where, message) for message in _warnings(photos, running, params)]
    return reasons


def _unscorable_fields(photos: Sequence[Photo], params: Params) -> list[str]:
    """Where the user names the fields to hold out, no other score may take that one's place."""
    splits = hold_outs(photos, params.validation, params.seed).splits if params.validation.fields else []
    return [
        f"`validation.fields` holds out {split.name}, but the other fields cannot train a model: {reason}"
        for split in splits
        if (reason := too_few_for(trainable(photos), split.train))
    ]


def make_plan(photos: Sequence[Photo], params: Params) -> Plan:
    known = [method.name for method in METHODS]
    if unknown := [name for name in params.methods or () if name not in known]:
        raise LeafscoutError(f"`methods` names {some(unknown)}; choose from {', '.join(known)}")
    skipped, problems = {}, []
    if unknown := sorted(set(params.validation.fields) - {photo.field for photo in trainable(photos)}):
        problems.append(Problem("error", "", f"`validation.fields` names {some(unknown)}, which no training photo has"))
    crops = by_crop(photos) or {"": []}
    if len(crops) > 1 and "" in crops:
        names = some([photo.name for photo in crops.pop("")])
        problems.append(Problem("error", "", f"other photos name their crop, but these do not: {names}"))
    for crop, members in crops.items():
        where = f"crop {crop}" if crop else ""
        if params.validation.scheme == "split" and not pinned(members).test:
            problems.append(Problem("error", where, "`validation.scheme` is split, but no photo's `split` is test"))
        problems += [Problem("error", where, message) for message in _unscorable_fields(members, params)]
        if reason := too_few_for(trainable(members), trainable(members), ENOUGH):
            message = f"too few photos to validate a model: {reason}. One disease alone will do, where it is marked"
            problems.append(Problem("warning" if len(crops) > 1 else "error", where, message))
        else:
            skipped[crop] = _plan_crop(members, params, where, problems)
    if not skipped and len(crops) > 1:
        problems.append(Problem("error", "", "no crop has enough photos"))
    return Plan(skipped, problems)
