"""Models for simulated seasons: the classifier's own head, inner splits and thresholds, on features measured once."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from leafscout.diagnosis.bundle import Bundle, CropModel
from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.novelty import novelty
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.files import text_digest
from leafscout.lifecycle.gate.answers import Answer
from leafscout.params import Params
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.context import by_crop
from leafscout.training.gallery import gallery_of
from leafscout.training.needs import ENOUGH, too_few_labels
from leafscout.training.networks.discriminant import fit_discriminant
from leafscout.training.validation.inner import OutOfFold, calibrated, fitted_inner_splits
from leafscout.training.validation.splits import trainable


class Measured(NamedTuple):
    features: np.ndarray  # the classifier's
    appearance: np.ndarray  # for novelty


@dataclass(frozen=True, kw_only=True)
class Head(Predictor):
    """It is given features in place of a photo, and uses the first so many."""

    learnt_from: str
    weights: np.ndarray = field(compare=False)
    bias: np.ndarray = field(compare=False)

    def decode_scale(self, size_wh: tuple[int, int]) -> float:
        return 1

    def gather(self, photo: np.ndarray) -> Evidence:
        chances = dict(zip(self.labels, softmax(photo[: len(self.weights)] @ self.weights + self.bias), strict=True))
        return Evidence.from_opinion(np.array([chances.get(label, 0) for label in (HEALTHY, *self.diseases)]))


def bundle_of(crops: dict[str, CropModel]) -> Bundle:
    return Bundle(crops, tuple(digest for model in crops.values() for digest in model.taught), None, False)


@dataclass(frozen=True)
class Trainer:
    measured: dict[str, Measured]  # by digest
    params: Params
    folder: Path

    def _head(self, train: Sequence[Photo], width: int | None) -> Head:
        names, targets = np.unique([photo.label for photo in train], return_inverse=True)
        labels = tuple(names.tolist())
        features = np.array([self.measured[photo.digest].features[:width] for photo in train])
        healthy = labels.index(HEALTHY) if HEALTHY in labels else None
        ((weights, bias),) = fit_discriminant(features, targets, len(labels), healthy, self.params.classifier.training)
        learnt_from = text_digest([(photo.digest, photo.label) for photo in train], width)
        return Head(labels=labels, learnt_from=learnt_from, weights=weights, bias=bias)

    def _crop_model(self, train: Sequence[Photo], width: int | None) -> CropModel:
        scored = []
        for split in fitted_inner_splits(train, self.params.validation, self.params.seed):
            judge = self._head(split.train, width)
            scored += [OutOfFold(photo, judge.gather(self.measured[photo.digest].features)) for photo in split.test]
        fit = calibrated(self._head(train, width), scored)
        appearances = np.array([self.measured[photo.digest].appearance for photo in train])
        gallery = gallery_of(appearances, train, None, Path(tempfile.mkdtemp(dir=self.folder)))
        taught = {photo.digest: photo.label for photo in train}
        said = {digest: found.diagnosis for digest, found in fit.inner.items()}
        return CropModel({"classifier": fit.predictor}, "classifier", gallery, taught, said)

    def train(self, photos: Sequence[Photo], width: int | None = None) -> Bundle:
        """A small `width` stands for a bad setting."""
        sides = {crop: trainable(members) for crop, members in by_crop(photos).items()}
        crops = {
            crop: self._crop_model(train, width) for crop, train in sides.items() if not too_few_labels(train, ENOUGH)
        }
        return bundle_of(crops)

    def diagnose(self, model: CropModel, photos: Sequence[Photo]) -> list[str]:
        head = model.predictor
        return [head.decide(head.gather(self.measured[photo.digest].features)).diagnosis for photo in photos]

    def ask(self, model: CropModel, photos: Sequence[Photo]) -> list[Answer]:
        distances = [novelty(model.gallery, self.measured[photo.digest].appearance) for photo in photos]
        return [Answer(said, far <= 1) for said, far in zip(self.diagnose(model, photos), distances, strict=True)]
