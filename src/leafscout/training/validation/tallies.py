"""Diagnoses counted plant by plant, and the draws from those counts that intervals are read from.

Photos of one plant err together, so a draw gives each plant a random weight (Rubin's Bayesian bootstrap). That alone
would claim certainty from three plants that are all right. So the draws for an interval's lower end also hold imagined
plants that are all wrong, and those for its upper end ones that are all right. For a plain share, with one imagined
plant, this is the interval of Clopper and Pearson.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leafscout.photos.record import HEALTHY, Photo

DRAWS = 4000


@dataclass(frozen=True)
class Tallies:
    """A tally has a row for each label, and a last one for any disease.

    Its columns are the photos that have that label, those that were called so, and those that were called so rightly.
    """

    labels: list[str]  # that the photos have
    plants: np.ndarray  # a tally for each

    @classmethod
    def of(cls, photos: Sequence[Photo], said: Sequence[str]) -> "Tallies":
        labels = sorted({photo.label for photo in photos})
        _, units = np.unique([photo.unit for photo in photos], return_inverse=True)
        truth, guess = np.array([photo.label for photo in photos]), np.array(said)
        real, called = (np.c_[np.equal.outer(side, np.array(labels)), side != HEALTHY] for side in (truth, guess))
        plants = np.zeros((units.max() + 1, len(labels) + 1, 3))
        np.add.at(plants, units, np.stack([real, called, real & called], -1))
        return cls(labels, plants)

    @property
    def total(self) -> np.ndarray:
        return self.plants.sum(0)

    @property
    def is_disease(self) -> np.ndarray:
        return np.array(self.labels) != HEALTHY

    def imagined(self, right: bool) -> np.ndarray:
        """For each label, the tally of one more plant, as large as the one that a typical photo of it is from."""
        photos, count = self.plants[:, :-1, 0], len(self.labels)
        real = np.c_[np.eye(count), self.is_disease]
        called = real if right else np.c_[(1 - np.eye(count)) / max(1, count - 1), ~self.is_disease]
        sizes = np.square(photos).sum(0) / photos.sum(0)
        return np.stack([real, called, real * called], -1) * sizes[:, None, None]


def drawn(plants: np.ndarray, weights: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
    """The total of the plants in each draw. Without `weights`, each plant weighs 1 on average."""
    if weights is None:
        plants, weights = np.unique(plants, axis=0, return_counts=True)  # alike plants are drawn at once, for speed
    return np.tensordot(np.random.default_rng(seed).gamma(weights, size=(DRAWS, len(plants))), plants, 1)
