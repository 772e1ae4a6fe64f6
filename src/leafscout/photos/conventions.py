"""What a set's annotations mean. One file cannot tell, so each of these is decided over the whole set."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from leafscout.photos.formats.masks import Level, MaskSurvey
from leafscout.photos.formats.yolo import class_names
from leafscout.photos.names import BACKGROUND, IGNORE, SYMPTOM, Meanings, canonical
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import HEALTHY

NOT_DISEASES = {BACKGROUND, IGNORE, HEALTHY, SYMPTOM}
ASPECT_SLACK = 0.02
VOC_VOID = 255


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


class MaskValues:
    """Gives each mask value its meaning: a disease, symptom, background or ignore."""

    def __init__(self, meanings: Meanings, symptom: object) -> None:
        self.meanings = meanings
        self.given = {key: meaning for key, meaning in meanings.given.items() if key[:1].isdigit()}
        self.symptom = None if symptom is None else canonical(symptom)
        if self.symptom:
            self.given.setdefault(self.symptom, SYMPTOM)

    def _stated(self, path: Path, level: Level) -> str | None:
        if stated := self.given.get(level.value) or self.given.get(str(level.stored)):
            return stated
        if path.parent.name == "SegmentationClass" and isinstance(level.stored, int) and (names := class_names(path)):
            return IGNORE if level.stored == VOC_VOID else self.meanings.shape(names.get(level.stored, BACKGROUND))
        return None

    def meaning(self, path: Path, level: Level) -> str:
        return self._stated(path, level) or BACKGROUND

    def settle(self, masks: Sequence[tuple[Path, MaskSurvey, bool]]) -> list[Problem]:
        """Work out what the params leave open, from every mask and whether its photo is healthy."""
        shares: Counter[str] = Counter()
        in_healthy: Counter[str] = Counter()
        stated = set()
        for path, survey, healthy in masks:
            for level in survey.levels:
                if meaning := self._stated(path, level):
                    stated.add(meaning)
                else:
                    shares[level.value] += level.share / len(masks)  # type: ignore[assignment]
                    in_healthy[level.value] += healthy and level.share > 0.5
        values = sorted(shares, key=_brightness)
        listed = some([f"[{v}] ({shares[v]:.1%})" if "," in v else f"{v} ({shares[v]:.1%})" for v in values], 12)
        if stated - {BACKGROUND, IGNORE} or (len(values) < 2 and not self.symptom and not stated):
            if not stated and values and _brightness(values[0]) and not any(in_healthy.values()):
                self.given[values[0]] = SYMPTOM
            return []
        if self.symptom:
            if len(values) < 2:
                return []
            message = f"`masks.symptom` is {self.symptom}, which no mask has. Their values are {listed}"
            return [Problem("error", "", message)]
        if len(values) == 1 and BACKGROUND in stated and _brightness(values[0]):
            self.given[values[0]] = SYMPTOM
        elif len(values) == 2 and (any(in_healthy.values()) or shares[values[0]] > 0.25):
            background = max(values, key=lambda value: in_healthy[value])
            self.given[next(value for value in values if value != background)] = SYMPTOM
        elif len(values) >= 2:
            message = (
                f"the masks hold these values, with their share of the pixels: {listed}. Say which is the symptom "
                "with `masks.symptom`, as in --set 'masks.symptom=[255,0,0]', or give each a meaning in `labels.map`"
            )
            return [Problem("error", "", message)]
        return []


def settle_shape_names(drawn: set[str], labels: set[str], meanings: Meanings) -> list[Problem]:
    """For shapes on photos whose labels are given apart. One name throughout, such as "lesion", means a symptom."""
    unknown = sorted(drawn - labels - NOT_DISEASES - set(meanings.given.values()))
    if len(unknown) == 1 and drawn.isdisjoint(labels - NOT_DISEASES):
        meanings.given[unknown[0]] = SYMPTOM
    elif unknown:
        message = (
            f"shapes are named {some(unknown, 12)}, which no photo has as a label. Send each to a disease, `symptom`, "
            f"`background` or `ignore` in `labels.map`, as in --set 'labels.map={{{unknown[0]}: symptom}}'"
        )
        return [Problem("error", "", message)]
    return []
