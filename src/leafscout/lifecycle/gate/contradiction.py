"""Whether a batch's labels flatly contradict the ones before it. The champion speaks for those."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from leafscout.lifecycle.gate.answers import Answers, ModelAnswers
from leafscout.photos.record import Photo
from leafscout.training.context import by_crop

UNLIKELY = 0.02  # the chance below which so few agreeing labels are no accident
FEWEST = 3  # plants, to tell anything by


def _plants(photos: Sequence[Photo], answers: Answers) -> list[Photo]:
    """One photo of each plant that the model has an answer for, and whose label it knows."""
    usable = [photo for photo in photos if photo.digest in answers.said and photo.label in answers.labels]
    return list({(photo.unit, photo.label): photo for photo in usable}.values())


def _agreeing(plants: Sequence[Photo], answers: Answers) -> int:
    return sum(photo.label == answers.said[photo.digest] for photo in plants)


def _usual_agreement(known: Sequence[Photo], answers: Answers) -> dict[str, float]:
    """For each label that the model tells better than by guessing. None where its held-out photos show it wrong."""
    chance = 1 / len(answers.labels)
    held_out = [photo for photo in known if photo.digest not in answers.taught]
    if len(held_out) >= FEWEST and _agreeing(held_out, answers) < chance * len(held_out):
        return {}
    usual = {}
    for label in sorted(answers.labels):
        plants = [photo for photo in known if photo.label == label]
        usual[label] = (_agreeing(plants, answers) + 1.5) / (len(plants) + 2)  # 0.75 where nothing is on record
    return {label: share for label, share in usual.items() if share > chance}


def _too_few(agreeing: int, plants: int, share: float) -> bool:
    from scipy.stats import binom

    return plants >= FEWEST and binom.cdf(agreeing, plants, share) < UNLIKELY


def _swap(plants: Sequence[Photo], answers: Answers, usual: dict[str, float]) -> str:
    """In a new field a model may take one label for another, but hardly each of the two for the other."""
    labelled = Counter(photo.label for photo in plants)
    called = Counter((photo.label, answers.said[photo.digest]) for photo in plants)
    for one, other in combinations(usual, 2):
        agreeing, crossed = called[one, one] + called[other, other], called[one, other] + called[other, one]
        mostly = 2 * called[one, other] > labelled[one] and 2 * called[other, one] > labelled[other]
        if mostly and _too_few(agreeing, agreeing + crossed, 0.5):
            return (
                f"`{one}` and `{other}` look swapped: the champion takes {called[one, other]} of its {labelled[one]} "
                f"`{one}` plants for `{other}`, and {called[other, one]} of its {labelled[other]} `{other}` plants "
                f"for `{one}`"
            )
    return ""


def _disagreement(plants: Sequence[Photo], answers: Answers, usual: dict[str, float]) -> str:
    """On photos like its training ones, a model should do at least half as much better than guessing as it did."""
    familiar = [photo for photo in plants if photo.label in usual and photo.digest not in answers.unfamiliar]
    parts = {f"`{label}` plants": [photo for photo in familiar if photo.label == label] for label in usual}
    for name, part in ({"plants": familiar} | parts).items():
        expected = float(np.mean([usual[photo.label] for photo in part] or [1]))
        agreeing = _agreeing(part, answers)
        if _too_few(agreeing, len(part), (expected + 1 / len(answers.labels)) / 2):
            return (
                f"the champion agrees with the labels of only {agreeing} of its {len(part)} {name} that look like the "
                f"training photos, against {expected:.0%} of the earlier ones"
            )
    return ""


def established(photos: Sequence[Photo], answers: Answers) -> list[Photo]:
    """Those that are pinned, or from a batch that the model has learnt from."""
    learnt = {photo.batch for photo in photos if photo.digest in answers.taught}
    return [photo for photo in photos if photo.batch in learnt or photo.split == "test"]


def contradiction(batch: Sequence[Photo], photos: Sequence[Photo], champion: ModelAnswers) -> str:
    """What speaks against a batch's labels, given the workspace's photos; empty if nothing does."""
    for crop, members in by_crop(batch).items():
        if answers := champion.get(crop):
            known = established([photo for photo in photos if photo.crop == crop], answers)
            plants, usual = _plants(members, answers), _usual_agreement(_plants(known, answers), answers)
            if doubt := _swap(plants, answers, usual) or _disagreement(plants, answers, usual):
                return f"in {crop}, {doubt}" if crop else doubt
    return ""
