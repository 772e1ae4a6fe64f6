"""What a set's annotations mean. One file cannot tell, so each of these is decided over the whole set."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.params import MaskParams
from leafscout.photos.formats.class_lists import BACKGROUND_NAMES, ClassList
from leafscout.photos.formats.masks import Level, MaskSurvey
from leafscout.photos.names import (
    BACKGROUND,
    IGNORE,
    NOT_DISEASES,
    SYMPTOM,
    Meanings,
    canonical,
    is_generic,
    may_mean_healthy,
)
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import HEALTHY

ASPECT_SLACK = 0.02
VOC_FOLDER, VOC_VOID = "SegmentationClass", 255
JOINT = re.compile(r"_and_|[_,+&/|]+")
MOST_OF_THE_EDGE, NEARLY_ALL = 0.5, 0.9


def same_aspect(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= max(ASPECT_SLACK, 1 / min(*first, *second))


def drawn_unturned(size_wh: tuple[int, int] | None, photo_wh: tuple[int, int], turn: int) -> bool | None:
    """Whether the tool ignored the photo's EXIF turn; None where the sizes cannot tell, as at 180 degrees."""
    if size_wh is None or turn < 5:
        return None
    upright, stored = same_aspect(size_wh, photo_wh), same_aspect(size_wh[::-1], photo_wh)
    return None if upright == stored else stored


def _brightness(value: str) -> int:
    return sum(map(int, value.split(",")))


def _listed_name(level: Level, classes: ClassList) -> str | None:
    name = classes.names.get(level.value if classes.by_colour else str(level.stored))
    return BACKGROUND if canonical(name) in BACKGROUND_NAMES else name


def name_levels(survey: MaskSurvey, path: Path, lists: Sequence[ClassList]) -> MaskSurvey:
    """With the names that a class list gives its values, if one names them all."""
    is_voc = path.parent.name == VOC_FOLDER
    for classes in lists:
        if not (classes.is_for_masks or is_voc):
            continue
        names = [_listed_name(level, classes) for level in survey.levels]
        if is_voc and not classes.by_colour and isinstance(survey.levels[0].stored, int):
            unlisted = [IGNORE if level.stored == VOC_VOID else BACKGROUND for level in survey.levels]
            names = [name or otherwise for name, otherwise in zip(names, unlisted, strict=True)]
        if all(names):
            levels = [replace(level, name=str(name)) for level, name in zip(survey.levels, names, strict=True)]
            return replace(survey, levels=tuple(levels), classes=classes)
    return survey


class MaskValues:
    """Gives each mask value its meaning: a disease, symptom, background or ignore."""

    def __init__(self, meanings: Meanings, params: MaskParams) -> None:
        self.meanings = meanings
        self.given = {key: meaning for key, meaning in meanings.given.items() if key[:1].isdigit()}
        self.symptom = None if params.symptom is None else canonical(params.symptom)
        self.plant = None if params.plant is None else canonical(params.plant)
        self.usual_edge = 1.0  # the share of a frame's edge that is marked, over the set
        if self.symptom:
            self.given.setdefault(self.symptom, SYMPTOM)
        if self.plant:
            self.given.setdefault(self.plant, BACKGROUND)

    def is_plant(self, level: Level) -> bool:
        names = level.value, str(level.stored), level.name
        is_named = self.plant in names or any(map(self.meanings.is_plant, names))
        return is_named and self._stated(level) in (BACKGROUND, HEALTHY)

    def _stated(self, level: Level) -> str | None:
        return self.given.get(level.value) or self.given.get(str(level.stored)) or self._listed(level)

    def _listed(self, level: Level) -> str | None:
        return self.meanings.shape(level.name) if level.name else None

    def _marked(self, survey: MaskSurvey) -> list[Level]:
        return [level for level in survey.levels if self._stated(level) not in (None, BACKGROUND, HEALTHY, IGNORE)]

    def meanings_in(self, survey: MaskSurvey) -> list[tuple[Level, str]]:
        marked = self._marked(survey)
        covers_edge = sum(level.edge_share for level in marked) > NEARLY_ALL and len(marked) < len(survey.levels)
        if covers_edge and self.usual_edge < MOST_OF_THE_EDGE:
            raise LeafscoutError("its mask looks inverted: unlike the others, it marks the frame's whole edge")
        return [(level, self._stated(level) or BACKGROUND) for level in survey.levels]

    def settle(self, masks: Sequence[tuple[MaskSurvey, bool]]) -> list[Problem]:
        """Work out what the params leave open, from every mask and whether its photo is healthy."""
        message = self._settle(masks) or self._absent_plant([survey for survey, _ in masks])
        edges = [level.edge_share for survey, _ in masks for level in self._marked(survey)]
        self.usual_edge = sum(edges) / max(1, len(masks))
        return [Problem("error", "", message)] if message else []

    def _absent_plant(self, masks: Sequence[MaskSurvey]) -> str:
        """Masks of symptoms alone need not show the plant, but a further value may be the one that was meant."""
        levels = [level for survey in masks for level in survey.levels]
        unmarked = {level.value for level in levels if self._stated(level) in (None, BACKGROUND)}
        if not self.plant or len(unmarked) < 2 or any(map(self.is_plant, levels)):
            return ""
        values = some([f"[{value}]" if "," in value else value for value in sorted(unmarked)], 12)
        return f"`masks.plant` is {self.plant}, which no mask has. Besides symptoms, their values are {values}"

    def _settle(self, masks: Sequence[tuple[MaskSurvey, bool]]) -> str:
        shares: dict[str, float] = defaultdict(float)
        edges: dict[str, float] = defaultdict(float)
        in_healthy: Counter[str] = Counter()
        stated, is_by_params = set(), False
        for survey, healthy in masks:
            for level in survey.levels:
                if meaning := self._stated(level):
                    stated.add(meaning)
                    is_by_params |= meaning not in (BACKGROUND, IGNORE, self._listed(level))
                else:
                    shares[level.value] += level.share / len(masks)
                    edges[level.value] += level.edge_share / len(masks)
                    in_healthy[level.value] += healthy and level.share > 0.5
        values = sorted(shares, key=_brightness)
        typed = {value: f"[{value}]" if "," in value else value for value in values}
        listed = some([f"{typed[value]} ({shares[value]:.1%})" for value in values], 12)
        example = typed[min(values, key=shares.__getitem__)] if values else ""
        question = (
            f"the masks hold these values, with their share of the pixels: {listed}. Say which is the symptom "
            f"with `masks.symptom`, as in --set 'masks.symptom={example}', or give each a meaning in `labels.map`"
        )
        if is_by_params or not values:
            return ""
        if self.symptom:
            absent = f"`masks.symptom` is {self.symptom}, which no mask has. Their values are {listed}"
            return absent if len(values) > 1 else ""
        if len(values) == 1:
            if _brightness(values[0]) and not in_healthy[values[0]] and (not stated or BACKGROUND in stated):
                self.given[values[0]] = SYMPTOM
            return ""
        if len(values) > 2 or not (in_healthy.total() or edges[values[0]] >= MOST_OF_THE_EDGE * sum(edges.values())):
            return question
        background = max(values, key=lambda value: in_healthy[value])
        self.given[next(value for value in values if value != background)] = SYMPTOM
        return ""


def settle_shape_names(drawn: set[str], labels: set[str], meanings: Meanings) -> list[Problem]:
    """For marks on photos whose labels are given apart. "lesion", or one name throughout, means a symptom."""
    unknown = sorted(drawn - labels - NOT_DISEASES - set(meanings.given.values()))
    is_the_only_name = len(unknown) == 1 and drawn.isdisjoint(labels - NOT_DISEASES)
    if is_the_only_name or all(map(is_generic, unknown)):
        meanings.given |= dict.fromkeys(unknown, SYMPTOM)
        return []
    message = (
        f"shapes are named {some(unknown, 12)}, which no photo has as a label. Send each to a disease, `symptom`, "
        f"`background` or `ignore` in `labels.map`, as in --set 'labels.map={{{unknown[0]}: symptom}}'"
    )
    return [Problem("error", "", message)]


def label_problems(labels: set[str], meanings: Meanings) -> list[Problem]:
    """Labels that could mean something else."""
    problems = []
    if reserved := labels & NOT_DISEASES - {HEALTHY}:
        problems.append(Problem("error", "", f"`{min(reserved)}` cannot be a photo's label; rename it in `labels.map`"))
    for label in sorted(labels - NOT_DISEASES - set(meanings.given.values())):
        if may_mean_healthy(label):
            ways = f"--set 'labels.map={{{label}: healthy}}', or {{{label}: {label}}} if it is a disease"
            problems.append(Problem("error", "", f"`{label}` may mean healthy. Say so in `labels.map`, as in {ways}"))
        if any({label[: joint.start()], label[joint.end() :]} <= labels for joint in JOINT.finditer(label)):
            message = f"`{label}` joins two other labels, and is learnt as a third. In a table, put `;` between them"
            problems.append(Problem("warning", "", message))
    return problems
