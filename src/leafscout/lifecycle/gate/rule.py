"""What a challenger must show against one earlier model, on one crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from leafscout.lifecycle.gate.answers import Answers
from leafscout.params import PromotionParams
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.validation.metrics import Gap, macro_f1, paired_difference

# Of macro F1, beyond `max_f1_loss`: the loss that the interval must rule out. A model that has learnt a new label or a
# plausible correction is likelier to be better than the photos alone can show, so it gets the wider one.
MARGIN, WIDE_MARGIN = 0.03, 0.08
IMAGINED = 0.1  # plants, in that interval: a whole one would keep a small station from ever changing its model
MISS_COST = 3  # a rise in the share of a disease that is missed is worth this many times a fall in false alarms
BY_CHANCE = 0.15  # a lopsided count that is likelier than this between two equals is put down to chance


def _is_lopsided(more: Sequence[Photo], fewer: Sequence[Photo]) -> bool:
    """A sign test, by plants."""
    from scipy.stats import binom

    many, few = (len({photo.unit for photo in photos}) for photos in (more, fewer))
    return binom.cdf(few, few + many, 0.5) < BY_CHANCE


@dataclass(frozen=True)
class Contest:
    labelled: Sequence[Photo]
    old: Answers
    new: Answers
    params: PromotionParams
    has_learnt_doubt: bool = False  # the new model was trained on a batch that contradicts the others

    @cached_property
    def photos(self) -> list[Photo]:
        """Those that both models have an answer for."""
        return [photo for photo in self.labelled if photo.digest in self.old.said and photo.digest in self.new.said]

    @cached_property
    def diseased(self) -> list[Photo]:
        return [photo for photo in self.photos if photo.label != HEALTHY]

    @cached_property
    def healthy(self) -> list[Photo]:
        return [photo for photo in self.photos if photo.label == HEALTHY]

    @cached_property
    def corrected(self) -> list[Photo]:
        """Since the old model learnt them."""
        return [photo for photo in self.labelled if self.old.taught.get(photo.digest) not in (None, "", photo.label)]

    @cached_property
    def borne_out(self) -> list[Photo]:
        """The corrections that the old model made too, when it had not been shown the photo."""
        return [photo for photo in self.corrected if self.old.said.get(photo.digest) == photo.label]

    @cached_property
    def disputed(self) -> list[Photo]:
        return [photo for photo in self.corrected if self.old.said.get(photo.digest) == self.old.taught[photo.digest]]

    @property
    def adds_a_label(self) -> bool:
        return not self.new.labels <= self.old.labels

    def _gap(self, photos: Sequence[Photo], imagined: float = IMAGINED) -> Gap:
        return paired_difference(photos, self.new.on(photos), self.old.on(photos), imagined)

    @cached_property
    def gap(self) -> Gap:
        return self._gap(self.photos, 0 if self.corrected else IMAGINED)

    def _scores(self, photos: Sequence[Photo]) -> str:
        new, old = (macro_f1(photos, answers.on(photos)) for answers in (self.new, self.old))
        return f"{new:.3f} against {old:.3f}"

    @property
    def facts(self) -> str:
        if not self.photos:
            return ""
        text = f"On {len(self.photos)} photos its macro F1 is {self._scores(self.photos)}"
        if HEALTHY not in self.old.labels | self.new.labels:
            return f"{text}."
        new, old = (answers.on(self.diseased).count(HEALTHY) for answers in (self.new, self.old))
        return f"{text}, and it misses {new} of {len(self.diseased)} diseased ones against {old}."

    def _too_few(self) -> str:
        """A correction, a new label and a wide lead need not wait for more photos."""
        needed = self.params.min_diseased, self.params.min_healthy * (HEALTHY in self.old.labels)
        is_enough = len(self.diseased) >= needed[0] and len(self.healthy) >= needed[1]
        if self.photos and (is_enough or self.corrected or self.adds_a_label or self.gap.difference > MARGIN):
            return ""
        return (
            f"There are too few photos to compare on: {len(self.diseased)} diseased and {len(self.healthy)} healthy, "
            f"where it takes {needed[0]} and {needed[1]}."
        )

    def _loss(self) -> str:
        allowed = self.params.max_f1_loss
        is_wanted = self.adds_a_label or len(self.borne_out) > len(self.disputed)
        if self.gap.difference < -allowed - 1e-9:
            return f"It loses more than {allowed} of macro F1."
        if self.gap.low < -allowed - (WIDE_MARGIN if is_wanted else MARGIN):
            return f"These photos cannot rule out a loss of {-self.gap.low:.2f} of macro F1."
        return ""

    @property
    def has_clear_lead(self) -> bool:
        return self._gap(self.photos, imagined=1).low > 0

    def _doubtful_labels(self) -> str:
        """Wrong labels harm a model more than a few photos can show, so only a clear lead settles it."""
        if self.has_learnt_doubt and not self.has_clear_lead:
            return "It has learnt from a batch that contradicts the others, and has no clear lead."
        if _is_lopsided(self.disputed, self.borne_out) and not self.has_clear_lead:
            return (
                f"Of {len(self.corrected)} changed labels, the earlier model sides with the old one in "
                f"{len(self.disputed)} and with the new one in {len(self.borne_out)}, and this model has no clear lead."
            )
        return ""

    def _hidden_loss(self) -> str:
        """A gain on new photos or a new label must not hide a clear loss on the rest."""
        allowed = self.params.max_f1_loss + MARGIN * self.adds_a_label  # with more to choose from, any model errs more
        parts = {
            "the earlier training photos": [photo for photo in self.photos if photo.digest in self.old.taught],
            "the earlier labels": [photo for photo in self.photos if photo.label in self.old.labels],
            "the gate set": [photo for photo in self.photos if photo.split],
        }
        for name, part in parts.items():
            if part and self._gap(part).high < -allowed:
                return f"It is clearly worse on {name}, with {self._scores(part)}."
        return ""

    def _misses_too_many(self, photos: Sequence[Photo], forgive_chance: bool) -> bool:
        answers = list(zip(photos, self.old.on(photos), self.new.on(photos), strict=True))
        lost = [photo for photo, old, new in answers if old != HEALTHY and new == HEALTHY]
        gained = [photo for photo, old, new in answers if old == HEALTHY and new != HEALTHY]
        extra = len(lost) - len(gained) - self.params.max_extra_misses
        if extra <= 0:
            return False
        spared = self.new.on(self.healthy).count(HEALTHY) - self.old.on(self.healthy).count(HEALTHY)
        if spared / max(1, len(self.healthy)) >= MISS_COST * extra / len(photos):
            return False
        return not forgive_chance or _is_lopsided(lost, gained)

    def _more_misses(self) -> str:
        """Of the diseases that both know. Taken together, only a clearly better model may miss more by chance."""
        shared = [photo for photo in self.diseased if photo.label in self.old.labels]
        labels = sorted({photo.label for photo in shared})
        parts = [(f"`{label}`", [photo for photo in shared if photo.label == label], True) for label in labels]
        for name, part, forgive_chance in [*parts, ("disease", shared, self.gap.low > 0)]:
            if self._misses_too_many(part, forgive_chance):
                new, old = (answers.on(part).count(HEALTHY) for answers in (self.new, self.old))
                return f"It misses more {name}: {new} of {len(part)} photos against {old}."
        return ""

    def objection(self) -> str:
        """Why the new model may not replace the old one; empty if it may."""
        checks = self._too_few, self._loss, self._doubtful_labels, self._hidden_loss, self._more_misses
        return next(filter(None, (check() for check in checks)), "")
