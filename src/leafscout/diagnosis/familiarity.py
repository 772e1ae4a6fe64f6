"""Whether a photo looks like the training photos of the label that it was given. One with an unknown disease does not.

Two things count: its Mahalanobis distance from that label's photos, and how weakly that label leads the others.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.storage import verified
from leafscout.diagnosis.viewer import Viewer
from leafscout.files import File


class Profiles(NamedTuple):
    """What each label's photos look like, in the classifier's features."""

    scale: np.ndarray  # that divides the features
    centres: np.ndarray  # labels x features
    usual: np.ndarray  # directions in which photos of one label differ, each as long as its part of a distance
    weights: np.ndarray  # features x labels. With `bias`, a label's lead, which is 1 for its average photo.
    bias: np.ndarray

    def distances(self, features: np.ndarray) -> np.ndarray:
        """From each label, as the logarithm of their squares."""
        gaps = features / self.scale - self.centres
        return np.log(np.maximum(np.square(gaps).sum(1) - np.square(gaps @ self.usual.T).sum(1), 1e-6))

    def leads(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias


@dataclass(frozen=True)
class Familiarity:
    viewer: Viewer
    labels: tuple[str, ...]
    profiles: File
    lead_weight: float
    limits: tuple[float, ...]  # of each label
    strays: tuple[str, ...]  # the digests of training photos that were far from every label


@functools.lru_cache(maxsize=4)
def _profiles(file: File) -> Profiles:
    with np.load(verified(file)) as stored:
        return Profiles(**stored)


def scaled(familiarity: Familiarity, features: np.ndarray) -> np.ndarray:
    return features / _profiles(familiarity.profiles).scale


def unfamiliarity(familiarity: Familiarity, features: np.ndarray, diagnosis: str) -> float:
    """Above 1, the photo is unlike that label's photos; or unlike every label's, if that one had none."""
    profiles = _profiles(familiarity.profiles)
    excess = profiles.distances(features) - familiarity.lead_weight * profiles.leads(features) - familiarity.limits
    by_label = dict(zip(familiarity.labels, excess, strict=True))
    return float(np.exp(min(20, by_label.get(diagnosis, excess.min()) / 2)))
