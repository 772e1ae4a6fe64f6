"""Fits networks to shards at any depth, from a frozen backbone to full fine-tuning. Imports no framework."""

from collections.abc import Sequence

import numpy as np

from leafscout.bundle import Graph, Network
from leafscout.children import in_child
from leafscout.classifier.ridge import fit_ridge
from leafscout.classifier.weights import imagenet_weights
from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.head import save_head
from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.jobs import Job, job_folder
from leafscout.params import BackboneParams, TrainingParams
from leafscout.patches.shards import read_column, read_targets, unpack
from leafscout.photos.record import HEALTHY

HEALTHY_CELLS, DISEASED_CELLS = 15, 2  # kept for each patch


def export_backbone(params: BackboneParams, weights: File) -> Graph:
    return in_child("leafscout.classifier.backbone:export_frozen", params, weights, job_folder(), keep=True)


def backbone_job(params: BackboneParams) -> Job[Graph]:
    return Job(f"export EfficientNetV2-{params.model}", export_backbone, params, imagenet_weights(params))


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


def embed_shard(shard: File, backbone: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Rows of features and their labels. Of cells, a sample, in which each diseased photo counts alike."""
    features = engine(backbone)(map(unpack, read_column(shard, "image")))
    images, cells = len(features), features.shape[1] > 1
    features, labels = features.reshape(-1, features.shape[-1]), read_targets(shard, cells).ravel()
    rows = np.flatnonzero(labels != "")
    if cells:
        rng, healthy = np.random.default_rng(0), labels[rows] == HEALTHY
        kept = _hard_and_typical(features, rows[healthy], HEALTHY_CELLS * images, rng)
        rows = np.r_[kept, np.resize(rng.permutation(rows[~healthy]), DISEASED_CELLS * images * (~healthy).any())]
    return features[rows].astype(np.float16), labels[rows]


def embed_job(name: str, shard: File, backbone: Graph) -> Job[tuple[np.ndarray, np.ndarray]]:
    return Job(f"embed {name}", embed_shard, shard, backbone)


def tune_network(
    shards: Sequence[File], spec: BackboneParams, weights: File, params: TrainingParams, seed: int
) -> Network:
    names = {str(name) for shard in shards for name in np.unique(read_targets(shard, spec.features == "cells"))}
    arguments = shards, tuple(sorted(names - {""})), spec, weights, params, seed, job_folder()
    network = in_child("leafscout.classifier.tuning:fine_tune", *arguments)
    (job_folder() / "checkpoint.npz").unlink()
    return network


def fit_frozen(
    shards: Sequence[File], shown: np.ndarray, backbone: Graph, params: TrainingParams, seed: int
) -> list[Network]:
    embedded = [embed_job("", shard, backbone).result() for shard in shards]
    features = np.concatenate([rows for rows, _ in embedded])
    labels, targets = np.unique(np.concatenate([names for _, names in embedded]), return_inverse=True)
    if len(labels) < 2:
        raise LeafscoutError("no patch shows a symptom large enough to learn: lower `patches.sampling.side`")
    shown = np.repeat(shown, [len(rows) for rows, _ in embedded], axis=0)
    healthy = labels.tolist().index(HEALTHY) if HEALTHY in labels else None
    if params.ridge:
        heads = [fit_ridge(features[rows], targets[rows], len(labels), healthy, params) for rows in shown.T]
    else:
        arguments = features, targets, shown, len(labels), healthy, params, seed
        heads = in_child("leafscout.classifier.heads:fit_heads", *arguments, keep=True)
    files = [save_head(job_folder() / f"head_{number}.npz", layers) for number, layers in enumerate(heads)]
    return [Network(backbone, file, tuple(labels.tolist())) for file in files]


def fit_networks(
    shards: Sequence[File], shown: np.ndarray, spec: BackboneParams, backbone: Graph, params: TrainingParams, seed: int
) -> list[Network]:
    """A network for each column of `shown`, which is `shards x networks`. `backbone` is the frozen export of `spec`."""
    if not params.tune:
        return Job("fit heads", fit_frozen, shards, shown, backbone, params, seed).result()
    subsets = [[shard for shard, used in zip(shards, column, strict=True) if used] for column in shown.T]
    weights = imagenet_weights(spec)
    return [Job("fine-tune", tune_network, subset, spec, weights, params, seed).result() for subset in subsets]
