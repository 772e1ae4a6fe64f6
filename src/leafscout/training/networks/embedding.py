"""A frozen backbone's features of a shard, which every fold shares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.networks import Graph
from leafscout.files import File
from leafscout.photos.decoding import resized
from leafscout.photos.record import HEALTHY
from leafscout.training.examples.shards import read_column, read_targets, unpack

HEALTHY_CELLS, DISEASED_CELLS = 15, 2  # kept for each patch


class Embedded(NamedTuple):
    features: np.ndarray
    labels: np.ndarray  # of each row
    widths: tuple[int, ...] = ()  # of each backbone's features, where they are joined

    @classmethod
    def of(cls, blocks: Sequence[np.ndarray], labels: np.ndarray | str) -> "Embedded":
        """From each backbone's features of the same rows."""
        return cls(np.hstack(blocks), np.full(len(blocks[0]), labels), tuple(block.shape[1] for block in blocks))


def _hard_and_typical(features: np.ndarray, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Half at random, and half from the oddest twentieth: the blemishes, stalks and edges that raise false alarms.

    Oddness is the distance to the nearest of some of the photo's own cells, so it needs no model and suits every fold.
    """
    rows = rng.permutation(rows)
    if len(rows) <= count:
        return rows
    scaled = features / (features[rows[:count]].std(0) + 1e-6)
    usual = scaled[rows[:128]]
    oddness = np.einsum("ij,ij->i", scaled, scaled) + (np.square(usual).sum(1) - 2 * scaled @ usual.T).min(1)
    oddest = rows[np.argsort(-oddness[rows])[: len(rows) // 20]]
    return np.r_[rng.permutation(oddest)[: count // 2], rows[: count // 2]]


def embed_shard(shard: File, backbone: Graph) -> Embedded:
    """Of cells it keeps a sample, in which each diseased photo counts alike."""
    square = backbone.size, backbone.size
    features = engine(backbone)(resized(unpack(image), square) for image in read_column(shard, "image"))
    images, rows_each, width = features.shape
    features, labels = features.reshape(-1, width), read_targets(shard, cells=rows_each > 1).ravel()
    rows = np.flatnonzero(labels != "")
    if rows_each > 1:
        rng = np.random.default_rng(0)
        healthy, diseased = rows[labels[rows] == HEALTHY], rows[labels[rows] != HEALTHY]
        rows = _hard_and_typical(features, healthy, HEALTHY_CELLS * images, rng)
        if len(diseased):
            rows = np.r_[rows, np.resize(rng.permutation(diseased), DISEASED_CELLS * images)]
    return Embedded(features[rows].astype(np.float16), labels[rows])
