"""Fits networks to shards at any depth, from a frozen backbone to full fine-tuning.

A framework is imported only inside the functions that run in a subprocess.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import cast

import numpy as np

from leafscout.diagnosis.head import Layers, save_head
from leafscout.diagnosis.networks import Graph, Network, in_feature_order
from leafscout.errors import LeafscoutError
from leafscout.files import File, remove
from leafscout.params import BackboneParams, TrainingParams
from leafscout.photos.record import HEALTHY
from leafscout.training.cache import OWN_FOLDER, Cache, Job
from leafscout.training.examples.shards import read_targets
from leafscout.training.networks.discriminant import fit_discriminant
from leafscout.training.networks.embedding import Embedded, embed_shard
from leafscout.training.networks.pretrained import imagenet_weights
from leafscout.training.networks.tasks import HeadTask, TuningTask
from leafscout.training.subprocesses import PYTORCH, TENSORFLOW, Framework, in_new_process, in_tensorflow


def _export_frozen(params: BackboneParams, weights: File, folder: Path) -> Graph:
    from leafscout.training.networks.backbone import export_frozen

    return export_frozen(params, weights, folder)


def _descend(task: HeadTask) -> list[Layers]:
    from leafscout.training.networks.heads import fit_heads

    return fit_heads(task)


def _has_gpu() -> bool:
    from leafscout.training.networks.device import has_gpu

    return has_gpu()


def _fine_tune(task: TuningTask, checkpoints: Path) -> Path:
    if os.environ["KERAS_BACKEND"] == "torch":
        sys.modules["tensorflow"] = None  # type: ignore[assignment]  # or Keras would load it beside PyTorch
    from leafscout.training.networks.tuning import fine_tune

    return fine_tune(task, checkpoints)


def _export_tuned(task: TuningTask, checkpoint: Path, folder: Path) -> Network:
    from leafscout.training.networks.tuning import export_tuned

    return export_tuned(task, checkpoint, folder)


def export_backbone(params: BackboneParams, weights: File, folder: Path) -> Graph:
    return in_tensorflow(folder, _export_frozen, params, weights, folder)


def backbone_job(cache: Cache, params: BackboneParams) -> Job[Graph]:
    name = f"export EfficientNetV2-{params.model}"
    return cache.job(name, export_backbone, params, imagenet_weights(params), OWN_FOLDER)


def tune_network(task: TuningTask, folder: Path, framework: Framework | None = None) -> Network:
    """Keras trains on PyTorch where there is a GPU, and on TensorFlow on a CPU, where that is twice as fast."""
    if framework is None:
        framework = PYTORCH if in_new_process(PYTORCH, folder, _has_gpu) else TENSORFLOW
    checkpoint = in_new_process(framework, folder, _fine_tune, task, folder / "checkpoints")
    network = in_tensorflow(folder, _export_tuned, task, checkpoint, folder)
    remove(folder / "checkpoints")
    return network


def _embedded(cache: Cache, source: File | Embedded, backbones: Sequence[Graph]) -> Embedded:
    if isinstance(source, Embedded):
        return source
    parts = [cache.call(embed_shard, source, backbone) for backbone in backbones]
    return Embedded.of([part.features for part in parts], parts[0].labels)


def fit_frozen(
    cache: Cache,
    sources: Sequence[File | Embedded],
    shown: np.ndarray,
    backbones: Sequence[Graph],
    params: TrainingParams,
    seed: int,
    folder: Path,
) -> list[Network]:
    embedded = [_embedded(cache, source, backbones) for source in sources]
    features = np.concatenate([part.features for part in embedded])
    names, targets = np.unique(np.concatenate([part.labels for part in embedded]), return_inverse=True)
    labels = tuple(names.tolist())
    if len(labels) < 2:
        raise LeafscoutError("no patch shows a symptom large enough to learn: lower `patches.sampling.side`")
    shown = np.repeat(shown, [len(part.labels) for part in embedded], axis=0)
    healthy = labels.index(HEALTHY) if HEALTHY in labels else None

    def solved(weights: np.ndarray) -> Layers:
        rows, widths = weights > 0, embedded[0].widths
        return fit_discriminant(features[rows], targets[rows], len(labels), healthy, params, weights[rows], widths)

    if params.ridge:
        heads = list(map(solved, shown.T))
    else:
        heads = in_tensorflow(folder, _descend, HeadTask(features, targets, shown, len(labels), healthy, params, seed))
    files = [save_head(folder / f"head_{number}.npz", layers) for number, layers in enumerate(heads)]
    return [Network(backbones[-1], file, labels, *backbones[:-1]) for file in files]


@dataclass(frozen=True)
class NetworkRecipe:
    """A backbone, and how to train on it."""

    cache: Cache = field(compare=False)
    spec: BackboneParams
    weights: File
    frozen: Graph  # the export of `spec` as it is before any training
    params: TrainingParams
    seed: int
    joined: Graph | None = None  # a second backbone, beside a frozen one

    @property
    def backbones(self) -> tuple[Graph, ...]:
        return in_feature_order(self.frozen, self.joined)

    def embeddings(self, name: str, shard: File) -> list[Job[Embedded]]:
        return [self.cache.job(f"embed {name}", embed_shard, shard, backbone) for backbone in self.backbones]

    def embedded(self, source: File | Embedded) -> Embedded:
        return _embedded(self.cache, source, self.backbones)

    def fit(self, sources: Sequence[File | Embedded], shown: np.ndarray) -> list[Network]:
        """A network for each column of `shown`, which holds each source's weight. Fine-tuning takes only shards."""
        if not self.params.tune:
            given = self.cache, sources, shown, self.backbones, self.params, self.seed
            return self.cache.call(fit_frozen, *given, OWN_FOLDER)
        return [self._tuned(list(compress(cast(Sequence[File], sources), column))) for column in shown.T]

    def _tuned(self, shards: Sequence[File]) -> Network:
        cells = self.spec.features == "cells"
        labels = {str(label) for shard in shards for label in np.unique(read_targets(shard, cells))} - {""}
        task = TuningTask(tuple(shards), tuple(sorted(labels)), self.spec, self.weights, self.params, self.seed)
        network = self.cache.call(tune_network, task, OWN_FOLDER)
        return replace(network, backbone=replace(network.backbone, exact=self.frozen.exact))
