"""Learns what each label's photos look like, and how unlike them a photo of that label may be."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.familiarity import Familiarity, Profiles
from leafscout.files import File, replacing
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.methods.classifier_recipe import ClassifierRecipe
from leafscout.training.methods.viewed import Viewed
from leafscout.training.networks.balance import ENOUGH_FOR_A_FIELD, field_weights
from leafscout.training.networks.discriminant import feature_scale
from leafscout.training.validation.metrics import macro_f1
from leafscout.training.validation.splits import inner_splits

FLAGGED = 0.06  # of out-of-fold training photos
HEALTHY_FLAGGED = 0.08  # at least, since a disease that passes as healthy is the worst mistake
ODD_FENCE, STRAY_FENCE = 1.5, 2  # Tukey's, in interquartile ranges
LEAST_RANGE = 0.3  # for a small set's to count as; real sets have 0.3 to 0.6
FOLDS = 8
DIRECTIONS = 256
SHRINKAGE = 0.5  # of a photo's mean squared distance from its label's centre
LEAD = 0.5  # its weight against the distance, each in its own standard deviations
OWN_LIMIT = 0.5  # how far a label's limit follows its own photos' distances, as against all photos'
LEAST_SKILL = 0.5  # of the way from guessing to no mistakes. Below that, the whole photo hardly shows the disease.


class Scored(NamedTuple):
    """A photo, by profiles that were not fitted on it."""

    photo: Photo
    said: int  # the label's index
    distance: float  # from that label
    lead: float
    nearest: float  # the distance from any label


def _profiles(viewed: Viewed, train: Sequence[Photo]) -> Profiles:
    head, scale = viewed.head(train), feature_scale(viewed.rows(train), viewed.widths)
    targets = np.array([head.labels.index(photo.label) for photo in train])
    features = viewed.means(train) / scale
    centres = np.array([features[targets == label].mean(0) for label in range(len(head.labels))])
    residuals = features - centres[targets]
    variances, mixes = np.linalg.eigh(residuals @ residuals.T)
    shrunk = variances[-DIRECTIONS:] + SHRINKAGE * variances.mean() + 1e-6
    usual = (mixes[:, -DIRECTIONS:] / np.sqrt(shrunk)).T @ residuals
    weights, bias = head.weights - head.weights.mean(1, keepdims=True), head.bias - head.bias.mean()
    typical = np.maximum(np.diag(centres * scale @ weights + bias), 1e-3)
    return Profiles(*(array.astype(np.float32) for array in (scale, centres, usual, weights / typical, bias / typical)))


def _out_of_fold(viewed: Viewed, train: Sequence[Photo], seed: int) -> list[Scored]:
    labels, scored = {photo.label for photo in train}, []
    for split in inner_splits(train, FOLDS, seed):
        if len(labels) > 1 and {photo.label for photo in split.train} == labels:
            profiles = _profiles(viewed, split.train)
            for photo, features in zip(split.test, viewed.means(split.test), strict=True):
                distances, leads = profiles.distances(features), profiles.leads(features)
                said = int(leads.argmax())
                scored.append(Scored(photo, said, distances[said], leads[said], distances.min()))
    return scored


def _sees_disease(scored: Sequence[Scored], labels: Sequence[str]) -> bool:
    if not scored:
        return False
    score, guessing = macro_f1([one.photo for one in scored], [labels[one.said] for one in scored]), 1 / len(labels)
    return score >= guessing + LEAST_SKILL * (1 - guessing)


def _far_out(scored: Sequence[Scored], fence: float) -> set[Photo]:
    """Among its own field's photos too, or a small new field would be left out whole."""

    def beyond(among: Sequence[Scored]) -> float:
        lower, upper = np.quantile([one.nearest for one in among], [0.25, 0.75])
        return upper + fence * max(upper - lower, LEAST_RANGE)

    by_field = defaultdict(list)
    for one in scored:
        by_field[one.photo.field].append(one)
    fences = {field: beyond(own) for field, own in by_field.items() if len(own) >= ENOUGH_FOR_A_FIELD}
    overall = beyond(scored)
    return {one.photo for one in scored if one.nearest > max(overall, fences.get(one.photo.field, overall))}


def _limits(scored: Sequence[Scored], labels: Sequence[str]) -> tuple[float, np.ndarray]:
    """The lead's weight, and each label's limit."""
    said = np.array([one.said for one in scored])
    distances, leads = np.array([(one.distance, one.lead) for one in scored]).T
    # Each label has two more photos at the mean of all, so that a rare one's limit does not rest on luck.
    totals = np.bincount(said, distances, len(labels)) + 2 * distances.mean()
    offsets = OWN_LIMIT * totals / (np.bincount(said, minlength=len(labels)) + 2)
    lead_weight = float(LEAD * np.std(distances - offsets[said]) / max(leads.std(), 0.05))
    scores = distances - lead_weight * leads
    weights = field_weights([one.photo for one in scored])
    limits = offsets + np.quantile(scores - offsets[said], 1 - FLAGGED, weights=weights, method="inverted_cdf")
    healthy = labels.index(HEALTHY) if HEALTHY in labels else -1
    if np.count_nonzero(said == healthy) * HEALTHY_FLAGGED >= 1:
        strict = np.quantile(
            scores[said == healthy], 1 - HEALTHY_FLAGGED, weights=weights[said == healthy], method="inverted_cdf"
        )
        limits[healthy] = min(limits[healthy], strict)
    return lead_weight, limits


def fit_familiarity(
    train: Sequence[Photo], fields: Sequence[str], recipe: ClassifierRecipe, folder: Path
) -> Familiarity | None:
    """`fields` are the photos' own, so that they are in the job's key."""
    viewed, labels = Viewed.of(train, recipe), tuple(sorted({photo.label for photo in train}))
    scored = _out_of_fold(viewed, train, recipe.networks.seed)
    if not _sees_disease(scored, labels):
        return None
    strays, odd = _far_out(scored, STRAY_FENCE), _far_out(scored, ODD_FENCE)
    lead_weight, limits = _limits([one for one in scored if one.photo not in strays], labels)
    # An odd photo would vouch for others like it. But a label with nothing else keeps what it has.
    with_typical = {photo.label for photo in train if photo not in odd}
    typical = [photo for photo in train if photo not in odd or photo.label not in with_typical]
    with replacing(path := folder / "profiles.npz") as draft:
        np.savez(draft, **_profiles(viewed, typical)._asdict())
    digests = tuple(sorted(photo.digest for photo in strays))
    return Familiarity(recipe.viewer, labels, File.at(path), lead_weight, tuple(limits.tolist()), digests)
