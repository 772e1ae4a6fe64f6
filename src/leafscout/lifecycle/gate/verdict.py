"""The gate as a whole: a challenger against the champion and the best champion so far, crop by crop."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from leafscout.diagnosis.bundle import CropModel
from leafscout.lifecycle.gate.amount_rule import AmountContest
from leafscout.lifecycle.gate.answers import Answers, ModelAnswers
from leafscout.lifecycle.gate.contradiction import contradiction, established
from leafscout.lifecycle.gate.rule import Contest
from leafscout.params import PromotionParams
from leafscout.photos.problems import some
from leafscout.photos.record import Photo
from leafscout.training.context import by_crop
from leafscout.training.needs import ENOUGH, too_few_labels
from leafscout.training.validation.metrics import chance, macro_f1


@dataclass(frozen=True)
class Ruling:
    """The crops' models that come out on top, which may be the challenger's for one crop and not for another."""

    champion: dict[str, CropModel]
    best: dict[str, CropModel]  # the highest-scoring champion so far
    promoted: list[str]  # crops
    reason: str


class CropRuling(NamedTuple):
    passes: bool
    is_best: bool
    reason: str


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _lost(old: ModelAnswers, new: ModelAnswers) -> str:
    if crops := sorted(old.keys() - new.keys()):
        return f"It has no model for {some([crop or 'the earlier crop' for crop in crops])}."
    old_labels, new_labels = ({label for crop in model.values() for label in crop.labels} for model in (old, new))
    labels = sorted(old_labels - new_labels)
    return f"It no longer knows {some(labels)}." if labels else ""


def _guesses(photos: Sequence[Photo], answers: Answers) -> bool:
    photos = [photo for photo in photos if photo.digest in answers.said]
    if len({photo.label for photo in photos}) < 2:
        return False
    return macro_f1(photos, answers.on(photos)) <= chance(photos)["macro_f1"]


def _unproven_batches(photos: Sequence[Photo], champion: ModelAnswers) -> dict[int, list[Photo]]:
    """Of each batch, the photos whose labels the champion has not built on."""
    batches = defaultdict(list)
    for crop, members in by_crop(photos).items():
        known = {photo.name for photo in established(members, champion[crop])} if crop in champion else set()
        for photo in members:
            if photo.name not in known:
                batches[photo.batch].append(photo)
    return dict(sorted(batches.items()))


def _is_same(one: Answers, other: Answers) -> bool:
    return (one.model.predictor, one.model.measurer) == (other.model.predictor, other.model.measurer)


def _only_measures(photos: Sequence[Photo], answers: Answers) -> bool:
    return bool(answers.model.measurer and too_few_labels(photos, ENOUGH))


def _against(contest: Contest) -> CropRuling:
    """On the diagnoses where those can differ, and on the amounts."""
    photos, old, new = contest.labelled, contest.old, contest.new
    stands_alone = _only_measures(photos, old) and _only_measures(photos, new)
    amounts = AmountContest(photos, old, new, contest.params, stands_alone)
    if stands_alone or old.model.predictor == new.model.predictor:
        objection, facts, is_best = amounts.objection(), amounts.facts, amounts.is_no_worse
    else:
        objection, facts = contest.objection() or amounts.objection(), _sentences(contest.facts, amounts.facts)
        is_best = not objection and contest.gap.difference >= 0
    return CropRuling(not objection, is_best and not objection, _sentences(objection, facts))


def _judge_crop(
    photos: Sequence[Photo],
    champion: Answers | None,
    challenger: Answers,
    best: Answers | None,
    params: PromotionParams,
    doubted: Sequence[Photo],
) -> CropRuling:
    if champion and _is_same(champion, challenger):
        return CropRuling(True, False, "It diagnoses as the champion does.")
    if not _only_measures(photos, challenger) and _guesses(photos, challenger):
        return CropRuling(False, False, "It does no better than guessing.")
    if not champion:
        return CropRuling(True, True, "The crop is new.")
    has_learnt_doubt = any(photo.digest in challenger.taught for photo in doubted)
    ruling = _against(Contest(photos, champion, challenger, params, has_learnt_doubt))
    if not ruling.passes or not best or _is_same(best, champion):
        return ruling
    second = _against(Contest(photos, best, challenger, params))
    if second.passes:
        return CropRuling(True, second.is_best, ruling.reason)
    return CropRuling(False, False, f"It falls short of the best champion so far. {second.reason}")


class Doubts(NamedTuple):
    trusted: list[Photo]  # all but the doubted batches, whose labels would speak for the model that has learnt them
    doubted: dict[str, list[Photo]]  # by crop, where the doubt is about that crop
    reasons: list[str]


def _doubts(photos: Sequence[Photo], champion: ModelAnswers) -> Doubts:
    doubted: dict[str, list[Photo]] = defaultdict(list)
    reasons, left_out = [], set()
    for number, batch in _unproven_batches(photos, champion).items():
        for crop, members in by_crop(batch).items():
            if doubt := contradiction(members, photos, champion):
                reasons.append(f"Batch {number} of data/raw/photos.csv is no part of the comparison, as {doubt}.")
                doubted[crop] += members
                left_out |= {photo.name for photo in batch}
    return Doubts([photo for photo in photos if photo.name not in left_out], doubted, reasons)


def judge(
    photos: Sequence[Photo],
    champion: ModelAnswers,
    challenger: ModelAnswers,
    best: ModelAnswers,
    params: PromotionParams,
) -> Ruling:
    """Measured against the best champion so far too, small losses cannot add up."""
    champions = {crop: answers.model for crop, answers in champion.items()}
    bests = {crop: best.get(crop, answers).model for crop, answers in champion.items()}
    if lost := _lost(champion, challenger):
        return Ruling(champions, bests, [], lost)
    doubts = _doubts(photos, champion)
    crops, promoted, reasons = by_crop(doubts.trusted), [], []
    for crop, answers in challenger.items():
        members, doubted = crops.get(crop, []), doubts.doubted.get(crop, [])
        ruling = _judge_crop(members, champion.get(crop), answers, best.get(crop), params, doubted)
        reasons.append(f"{crop}: {ruling.reason}" if crop else ruling.reason)
        if ruling.passes:
            promoted.append(crop)
            champions[crop] = answers.model
        if ruling.is_best:
            bests[crop] = answers.model
    return Ruling(champions, bests, promoted, _sentences(*reasons, *doubts.reasons))
