"""What a method makes of one photo, before any threshold.

An opinion is a row of probabilities: healthy first, and then each of the method's diseases.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from leafscout.diagnosis.amounts import Amount
from leafscout.diagnosis.head import probabilities
from leafscout.diagnosis.networks import Network
from leafscout.photos.record import HEALTHY

TINY = 1e-9


@dataclass(frozen=True)
class Evidence:
    disease_score: float  # 0 to 1; at the threshold or above, the photo is diseased
    shares: np.ndarray  # over the method's diseases, summing to 1
    # The windows or regions: xyxy, the disease score of each, and its shares.
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    box_shares: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    heat: np.ndarray | None = None  # the disease score of each cell, over the whole frame
    amount: Amount | None = None  # from a method that measures
    presence: np.ndarray | None = None  # of each disease, however little of it there is, from a method that can tell

    @property
    def signs(self) -> np.ndarray:
        """How clearly each disease shows, from 0 to 1."""
        if self.presence is not None:
            return self.presence
        return (self.scores[:, None] * self.box_shares).max(0) if len(self.boxes) else self.shares

    @classmethod
    def from_opinion(cls, opinion: np.ndarray) -> "Evidence":
        return cls(float(odds_of_disease(opinion)), disease_shares(opinion))


def normalised(weights: np.ndarray) -> np.ndarray:
    return (weights + TINY) / (weights + TINY).sum(-1, keepdims=True)


def opinions_of(network: Network, features: np.ndarray, diseases: Sequence[str]) -> np.ndarray:
    """One for each row of features. A label that the network lacks gets 0."""
    columns = probabilities(network.head, features).T
    known = dict(zip(network.labels, columns, strict=True))
    absent = np.zeros_like(columns[0])
    return np.stack([known.get(label, absent) for label in (HEALTHY, *diseases)], 1)


def disease_shares(opinions: np.ndarray) -> np.ndarray:
    return normalised(opinions[..., 1:])


def odds_of_disease(opinions: np.ndarray) -> np.ndarray:
    """The likeliest disease against healthy, so that 0.5 is where the likeliest label changes."""
    best = opinions[..., 1:].max(-1)
    return best / (best + opinions[..., 0] + TINY)
