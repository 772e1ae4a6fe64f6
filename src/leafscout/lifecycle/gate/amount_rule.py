"""What a challenger must show of its severity or counts against one earlier model, on one crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from leafscout.lifecycle.gate.answers import Answers
from leafscout.params import PromotionParams
from leafscout.photos.record import Photo
from leafscout.training.validation.agreement import Point, paired_concordance
from leafscout.training.validation.metrics import Gap
from leafscout.training.validation.truths import true_reading

ABILITIES = ("nothing", "counts", "severity", "severity as a percent of the plant")  # each holds those before it


def _ability(answers: Answers) -> int:
    measurer = answers.model.measurer
    return 1 + (None, "frame", "plant").index(measurer.severity_of) if measurer else 0


@dataclass(frozen=True)
class AmountContest:
    labelled: Sequence[Photo]
    old: Answers
    new: Answers
    params: PromotionParams
    stands_alone: bool  # the photos have one disease, so there is nothing else to compare on

    @property
    def measure(self) -> str:
        has_severity = min(_ability(self.old), _ability(self.new)) >= ABILITIES.index("severity")
        return "severity" if has_severity else "counts"

    def _point(self, photo: Photo, answers: Answers) -> Point | None:
        measurer, reading = answers.model.measurer, answers.readings.get(photo.digest)
        if not (measurer and reading and (truth := true_reading(photo, measurer.severity_of))):
            return None
        if self.measure == "counts":
            return Point(photo.name, truth.lesions, reading.lesions)
        if truth.severity is None or reading.severity is None:
            return None
        return Point(photo.name, truth.severity, reading.severity)

    @cached_property
    def points(self) -> list[tuple[Photo, Point, Point]]:
        """The new model's and the old one's, of the photos that both have measured and whose labels show how much."""
        common = [photo for photo in self.labelled if photo.digest in self.old.readings]
        both = [(photo, self._point(photo, self.new), self._point(photo, self.old)) for photo in common]
        return [(photo, new, old) for photo, new, old in both if new and old]

    @staticmethod
    def _gap(points: Sequence[tuple[Photo, Point, Point]]) -> Gap | None:
        units = [photo.unit for photo, _, _ in points]
        return paired_concordance([new for _, new, _ in points], [old for _, _, old in points], units)

    @cached_property
    def gap(self) -> Gap | None:
        return self._gap(self.points)

    @property
    def is_no_worse(self) -> bool:
        return self.gap is None or self.gap.difference >= 0

    @property
    def facts(self) -> str:
        if not self.gap:
            return ""
        change = f"{self.gap.difference:+.3f} ({self.gap.low:+.2f} to {self.gap.high:+.2f})"
        return f"On {len(self.points)} photos the concordance of its {self.measure} differs by {change}."

    def _lost_ability(self) -> str:
        is_lost = _ability(self.new) < _ability(self.old)
        return f"It no longer gives {ABILITIES[_ability(self.old)]}." if is_lost else ""

    def _loss(self) -> str:
        if not self.stands_alone:
            return ""
        if not self.gap or len(self.points) < self.params.min_diseased:
            return (
                f"There are too few photos with differing {self.measure} to compare on: {len(self.points)}, "
                f"where it takes {self.params.min_diseased}."
            )
        allowed = self.params.max_ccc_loss
        return f"It loses more than {allowed} of concordance." if self.gap.difference < -allowed else ""

    def _clear_loss(self) -> str:
        """A batch whose masks are drawn another way speaks for the model that has learnt it, but the rest do not."""
        parts = {
            "all photos": self.points,
            "the earlier training photos": [one for one in self.points if one[0].digest in self.old.taught],
            "the gate set": [one for one in self.points if one[0].split],
        }
        for name, points in parts.items():
            gap = self._gap(points)
            if gap and gap.high < 0 and gap.difference < -self.params.max_ccc_loss:
                return f"It is clearly worse at {self.measure} on {name}, by {-gap.difference:.3f} of concordance."
        return ""

    def objection(self) -> str:
        """Why the new model may not replace the old one; empty if it may."""
        return self._lost_ability() or self._loss() or self._clear_loss()
