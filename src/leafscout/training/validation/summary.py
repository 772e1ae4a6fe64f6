"""The papers' tables, from folds."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from leafscout.diagnosis.decision import Verdict
from leafscout.photos.record import HEALTHY, Box, Photo
from leafscout.training.validation import metrics
from leafscout.training.validation.inner import Judgement
from leafscout.training.validation.metrics import Scores
from leafscout.training.validation.outcomes import Fold, Outcome, PhotosByName, Validation, pooled

MISTAKES = 12
SHOWN_BOXES = 6
CLEAR_LEAD = 0.02
CLEAR_LISTING_PHOTOS, CLEAR_LISTING_SHARE = 3, 0.1
ENOUGH_TO_COMPARE, GUESSES = 20, 4  # photos
Scorer = Callable[[Sequence[Fold], PhotosByName], Scores]
Diagnoses = Mapping[str, str]  # by the photo's name
Judgements = Mapping[str, Judgement]  # by the photo's name or digest


@dataclass(frozen=True)
class FoldSummary:
    name: str
    trained: int  # photos
    threshold: float
    labels: list[str]  # of the held-out photos
    not_in_training: list[str]
    not_held_out: list[str]
    scores: Scores


@dataclass(frozen=True)
class Confusion:
    labels: list[str]
    counts: list[list[int]]  # a row for each true label


@dataclass(frozen=True)
class TradeOff:
    threshold: float
    sensitivity: float
    false_alarm_rate: float


@dataclass(frozen=True)
class Mistake:
    photo: str
    verdict: Verdict
    boxes: list[Box]  # the strongest evidence of disease


@dataclass(frozen=True)
class Summary:
    """One method under one scheme: pooled, and fold by fold."""

    scheme: str
    scores: Scores
    folds: list[FoldSummary]
    confusion: Confusion
    trade_off: list[TradeOff]
    mistakes: list[Mistake]


@dataclass(frozen=True)
class Difference:
    """The first method's macro F1 less the second's, with its interval."""

    first: str
    second: str
    difference: float
    low: float
    high: float


def photo_scores(folds: Sequence[Fold], photos: PhotosByName) -> Scores:
    outcomes = pooled(folds)
    held = [photos[name] for name in outcomes]
    verdicts = [outcome.verdict for outcome in outcomes.values()]
    return metrics.score(held, verdicts) | metrics.second_diseases(held, verdicts)


def _confusion(outcomes: Mapping[str, Outcome], photos: PhotosByName) -> Confusion:
    pairs = Counter((photos[name].label, outcome.verdict.diagnosis) for name, outcome in outcomes.items())
    labels = sorted({label for pair in pairs for label in pair}, key=lambda label: (label != HEALTHY, label))
    return Confusion(labels, [[pairs[truth, said] for said in labels] for truth in labels])


def _trade_off(outcomes: Mapping[str, Outcome], photos: PhotosByName) -> list[TradeOff]:
    sick = np.array([photos[name].label != HEALTHY for name in outcomes])
    scores = np.array([outcome.verdict.disease_score for outcome in outcomes.values()])
    if sick.all() or not sick.any():
        return []

    def share_above(among: np.ndarray, cut: float) -> float:
        return round(float(np.mean(scores[among] >= cut)), 4)

    cuts = np.unique(np.quantile(scores, np.linspace(0, 1, 101), method="nearest"))[::-1].tolist()
    return [TradeOff(cut, share_above(sick, cut), share_above(~sick, cut)) for cut in cuts]


def _mistakes(folds: Sequence[Fold], photos: PhotosByName) -> list[Mistake]:
    """Missed disease first, and then the most confident."""
    mistakes = []
    for fold in folds:
        for name, outcome in fold.outcomes.items():
            if outcome.verdict.diagnosis != photos[name].label:
                strongest = sorted(outcome.boxes, key=lambda box: -box.score)[:SHOWN_BOXES]
                boxes = [box.xyxy for box in strongest if box.score >= fold.threshold]
                mistakes.append(Mistake(name, outcome.verdict, boxes))
    mistakes.sort(key=lambda mistake: (mistake.verdict.diagnosis != HEALTHY, -mistake.verdict.confidence))
    return mistakes[:MISTAKES]


def _fold_summary(fold: Fold, photos: PhotosByName, score: Scorer) -> FoldSummary:
    held, known = {photos[name].label for name in fold.outcomes}, set(fold.labels)
    return FoldSummary(
        name=fold.name,
        trained=fold.trained,
        threshold=fold.threshold,
        labels=sorted(held),
        not_in_training=sorted(held - known),
        not_held_out=sorted(known - held),
        scores=score([fold], photos),
    )


def summarise(validation: Validation, photos: PhotosByName, score: Scorer) -> Summary:
    folds = validation.folds
    return Summary(
        scheme=validation.scheme,
        scores=score(folds, photos),
        folds=[_fold_summary(fold, photos, score) for fold in folds],
        confusion=_confusion(pooled(folds), photos),
        trade_off=_trade_off(pooled(folds), photos),
        mistakes=_mistakes(folds, photos),
    )


def _on_common_photos(said: Mapping[str, Diagnoses], photos: PhotosByName) -> tuple[list[Photo], dict[str, list[str]]]:
    """The photos that every method diagnosed, and each method's diagnoses of them."""
    names = sorted(set.intersection(*(set(diagnoses) for diagnoses in said.values())))
    return [photos[name] for name in names], {method: [said[method][name] for name in names] for method in said}


def clear_lead(photos: int) -> float:
    """Of macro F1: more than one photo's worth."""
    return max(CLEAR_LEAD, 1.5 / photos)


def _macro_f1(said: Judgements, names: Collection[str], photos: PhotosByName) -> float:
    return metrics.macro_f1([photos[name] for name in names], [said[name].diagnosis for name in names])


def _listing_lead(one: Judgements, other: Judgements, names: Collection[str], photos: PhotosByName) -> float:
    """In clear leads: how many more photos with several diseases get them all listed."""
    several = [name for name in names if len(photos[name].labels) > 1]

    def all_listed(said: Judgements) -> int:
        return sum({said[name].diagnosis, *said[name].also}.issuperset(photos[name].labels) for name in several)

    return (all_listed(one) - all_listed(other)) / max(CLEAR_LISTING_PHOTOS, CLEAR_LISTING_SHARE * len(several))


def worth(said: Judgements, photos: PhotosByName) -> float:
    """Macro F1 on all the photos that a method was scored on, and a few more on which it is taken to guess."""
    if not said:
        return 0
    guess = 1 / max(2, len({photos[name].label for name in said}))
    return (len(said) * _macro_f1(said, said, photos) + GUESSES * guess) / (len(said) + GUESSES)


def _lead(one: Judgements, other: Judgements, photos: PhotosByName) -> float:
    """In clear leads, on the same photos. But where those are few, and one has more, on all that each has."""
    common = sorted(one.keys() & other.keys())
    if not common or (one.keys() != other.keys() and len(common) < ENOUGH_TO_COMPARE):
        return (worth(one, photos) - worth(other, photos)) / clear_lead(max(1, len(one), len(other)))
    naming = (_macro_f1(one, common, photos) - _macro_f1(other, common, photos)) / clear_lead(len(common))
    listing = _listing_lead(one, other, common, photos)
    return listing if abs(naming) <= 1 < abs(listing) else naming


def best_method(said: Mapping[str, Judgements], photos: PhotosByName, costly: Collection[str] = ()) -> str:
    """By macro F1, or where that is close, by listing several diseases.

    A tie goes to the first, and a costly method needs a clear lead over one that is not.
    """
    best, *others = sorted(said, key=costly.__contains__)
    for method in others:
        needed = 1 if method in costly and best not in costly else 0
        if _lead(said[method], said[best], photos) > needed:
            best = method
    return best


def differences(said: Mapping[str, Diagnoses], photos: PhotosByName) -> list[Difference]:
    found = []
    for first, second in combinations(said, 2):
        common, diagnoses = _on_common_photos({first: said[first], second: said[second]}, photos)
        if common:
            gap = metrics.paired_difference(common, diagnoses[first], diagnoses[second])
            found.append(Difference(first, second, **metrics.rounded(gap._asdict())))
    return found
