"""Photos with their frozen features in memory, for work that fits many small heads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leafscout.params import TrainingParams
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.methods.classifier_recipe import ClassifierRecipe
from leafscout.training.networks.balance import field_weights
from leafscout.training.networks.discriminant import fit_discriminant

USUAL_RIDGE = 3.0  # where the classifier itself has another head


@dataclass(frozen=True)
class LinearHead:
    labels: tuple[str, ...]
    weights: np.ndarray
    bias: np.ndarray

    def said(self, features: np.ndarray) -> list[str]:
        return [self.labels[best] for best in (features @ self.weights + self.bias).argmax(1)]


@dataclass(frozen=True)
class Viewed:
    features: dict[str, np.ndarray]  # by digest: views x features
    widths: tuple[int, ...]  # of each backbone's
    params: TrainingParams

    @classmethod
    def of(cls, photos: Sequence[Photo], recipe: ClassifierRecipe) -> "Viewed":
        blocks = {photo.digest: recipe.viewer.blocks(recipe.stored(photo)) for photo in photos}
        widths = tuple(block.shape[1] for block in blocks[photos[0].digest])
        training = recipe.params.training
        params = training.model_copy(update={"ridge": training.ridge or USUAL_RIDGE})
        return cls({digest: np.hstack(found, dtype=np.float32) for digest, found in blocks.items()}, widths, params)

    def rows(self, photos: Sequence[Photo]) -> np.ndarray:
        """One for each view."""
        return np.concatenate([self.features[photo.digest] for photo in photos])

    def means(self, photos: Sequence[Photo]) -> np.ndarray:
        return np.array([self.features[photo.digest].mean(0) for photo in photos])

    def head(self, train: Sequence[Photo]) -> LinearHead:
        names, targets = np.unique([photo.label for photo in train], return_inverse=True)
        labels, rows = tuple(names.tolist()), self.rows(train)
        views, healthy = len(rows) // len(train), labels.index(HEALTHY) if HEALTHY in labels else None
        targets, weights = targets.repeat(views), field_weights(train).repeat(views)
        (layer,) = fit_discriminant(rows, targets, len(labels), healthy, self.params, weights, self.widths)
        return LinearHead(labels, *layer)
