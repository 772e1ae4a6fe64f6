"""What a framework's subprocess is asked to fit."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leafscout.files import File
from leafscout.params import BackboneParams, DetectorParams, PixelTrainingParams, TrainingParams


@dataclass(frozen=True)
class HeadTask:
    features: np.ndarray
    targets: np.ndarray  # each row's label, as an index
    shown: np.ndarray  # rows x heads: each row's weight for each head, and 0 where it must not learn from it
    labels: int
    healthy: int | None  # that label's index
    params: TrainingParams
    seed: int


@dataclass(frozen=True)
class PixelTask:
    samples: tuple[File, ...]  # one of each photo
    labels: tuple[tuple[str, ...], ...]  # of those photos
    diseases: tuple[str, ...]  # that the head names
    params: PixelTrainingParams
    seed: int


@dataclass(frozen=True)
class TuningTask:
    shards: tuple[File, ...]
    labels: tuple[str, ...]
    spec: BackboneParams
    weights: File
    params: TrainingParams
    seed: int


@dataclass(frozen=True)
class DetectorTask:
    scratch: Path  # holds `train/` and `val/`
    tiles: int  # in `train/`
    classes: int
    weights: File | None  # None to start from scratch
    params: DetectorParams
    seed: int
