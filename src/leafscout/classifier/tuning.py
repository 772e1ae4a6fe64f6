"""Fine-tunes the backbone with its head, from shards, resuming at the last finished epoch."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import keras
import numpy as np

from leafscout.bundle import Network
from leafscout.classifier.backbone import build, export
from leafscout.classifier.balance import label_weights
from leafscout.classifier.heads import attach_heads, compile_for_training, head_arrays, learning_rate
from leafscout.console import say
from leafscout.diagnosis.head import save_head
from leafscout.files import File, replacing
from leafscout.params import BackboneParams, TrainingParams
from leafscout.patches.shards import read_column, read_targets, unpack
from leafscout.photos.record import HEALTHY

SHARDS_AT_ONCE = 64  # shuffled together, still encoded
HEALTHY_CELL = 0.1  # its weight: they outnumber diseased cells by hundreds to one


def unfreeze(backbone: keras.Model, tune: int | str) -> None:
    """Train the last `tune` stages, or all. BatchNorm stays frozen: small batches would wreck its statistics."""
    stages, stage = {}, 0
    for layer in backbone.layers:
        if block := re.match(r"block(\d)", layer.name):
            stage = int(block[1])
        stages[layer] = stage
    first = 0 if isinstance(tune, str) else stage - tune + 1
    for layer in backbone.layers:
        layer.trainable = stages[layer] >= first and not isinstance(layer, keras.layers.BatchNormalization)


def _examples(shards: Sequence[File], cells: bool, rng: np.random.Generator) -> Iterator[tuple[bytes, np.ndarray]]:
    while True:
        for chosen in np.array_split(rng.permutation(len(shards)), math.ceil(len(shards) / SHARDS_AT_ONCE)):
            columns = ((read_column(shards[n], "image"), read_targets(shards[n], cells)) for n in chosen)
            rows = [row for images, labels in columns for row in zip(images, labels, strict=True)]
            yield from (rows[n] for n in rng.permutation(len(rows)))


def _augmented(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """HODRF's flips and random rotation."""
    centre = (len(image) - 1) / 2
    matrix = cv2.getRotationMatrix2D((centre, centre), rng.uniform(0, 360), 1)
    flipped = np.ascontiguousarray(image[:: rng.choice([1, -1]), :: rng.choice([1, -1])])
    return cv2.warpAffine(flipped, matrix, image.shape[:2], borderMode=cv2.BORDER_REFLECT)


def assemble(
    spec: BackboneParams, weights: File, labels: int, params: TrainingParams
) -> tuple[keras.Model, keras.Model]:
    backbone = build(spec, weights)
    unfreeze(backbone, params.tune)
    model = keras.Model(backbone.input, attach_heads(backbone.outputs[0], 1, labels, params))
    compile_for_training(model, params)
    return backbone, model


def fine_tune(
    shards: Sequence[File],
    labels: tuple[str, ...],
    spec: BackboneParams,
    weights: File,
    params: TrainingParams,
    seed: int,
    folder: Path,
) -> Network:
    keras.utils.set_random_seed(seed)
    backbone, model = assemble(spec, weights, len(labels), params)
    state, checkpoint, done = [*model.variables, *model.optimizer.variables], folder / "checkpoint.npz", 0
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            done = int(saved["epochs"])
            for number, variable in enumerate(state):
                variable.assign(saved[f"arr_{number}"])
        say(f"Resuming after epoch {done}")
    found = [labels.index(label) for shard in shards for label in read_column(shard, "label") if label]
    healthy = labels.index(HEALTHY) if HEALTHY in labels else None
    importance = label_weights(np.bincount(found, minlength=len(labels)), healthy, params).astype(np.float32)
    cells = spec.features == "cells"
    if cells and healthy is not None:
        importance[healthy] *= HEALTHY_CELL
    for epoch in range(done, params.epochs):
        rng = np.random.default_rng([seed, epoch])
        examples, losses = _examples(shards, cells, rng), []
        model.optimizer.learning_rate.assign(learning_rate(params, epoch))
        for _ in range(params.steps_per_epoch(len(found))):
            batch = [next(examples) for _ in range(params.batch)]
            images = [unpack(image) for image, _ in batch]
            images = [_augmented(image, rng) for image in images] if params.rotate and not cells else images
            one_hot = np.equal(np.array([names for _, names in batch])[..., None, None], labels).astype(np.float32)
            losses.append(model.train_on_batch(np.array(images, np.float32), one_hot, one_hot @ importance))
        with replacing(checkpoint) as draft:
            np.savez(draft, *(variable.numpy() for variable in state), epochs=epoch + 1)
        say(f"Epoch {epoch + 1} of {params.epochs}: loss {np.mean(losses):.4f}")
        model.reset_metrics()
    head = save_head(folder / "head.npz", head_arrays(model, 0))
    return Network(export(backbone, spec.size, folder), head, labels)
