"""Fine-tunes the backbone with its head, from shards, resuming at the last finished epoch."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import keras
import numpy as np

from leafscout.diagnosis.head import save_head
from leafscout.diagnosis.networks import Network
from leafscout.files import File, remove, replacing
from leafscout.params import BackboneParams, TrainingParams
from leafscout.photos.record import HEALTHY
from leafscout.training.examples.shards import read_column, read_targets, unpack
from leafscout.training.networks.backbone import build, export
from leafscout.training.networks.balance import label_weights
from leafscout.training.networks.heads import attach_heads, compile_for_training, head_arrays, learning_rate
from leafscout.training.networks.tasks import TuningTask
from leafscout.training.subprocesses import tell

CHECKPOINT = "model.weights.h5"  # with the optimiser's state, in a folder named after the epochs done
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


def _importance(task: TuningTask, targets: Sequence[int]) -> np.ndarray:
    healthy = task.labels.index(HEALTHY) if HEALTHY in task.labels else None
    weights = label_weights(np.bincount(targets, minlength=len(task.labels)), healthy, task.params)
    if task.spec.features == "cells" and healthy is not None:
        weights[healthy] *= HEALTHY_CELL
    return weights.astype(np.float32)


def _train_epoch(model: keras.Model, task: TuningTask, epoch: int, steps: int, importance: np.ndarray) -> float:
    """Its random numbers depend on the epoch alone, so that a fit which resumes ends with the same network."""
    params, cells = task.params, task.spec.features == "cells"
    rng = np.random.default_rng([task.seed, epoch])
    keras.utils.set_random_seed(int(rng.integers(2**30)))  # for dropout on PyTorch; on TensorFlow, the layers' own
    for layer in model.layers:
        if generator := getattr(layer, "seed_generator", None):
            generator.state.assign([rng.integers(2**30), 0])
    examples = _examples(task.shards, cells, rng)
    model.optimizer.learning_rate.assign(learning_rate(params, epoch))
    model.reset_metrics()
    for _ in range(steps):
        encoded, names = zip(*(next(examples) for _ in range(params.batch)), strict=True)
        images = [unpack(image) for image in encoded]
        if params.rotate and not cells:
            images = [_augmented(image, rng) for image in images]
        one_hot = np.equal(np.array(names)[..., None, None], task.labels).astype(np.float32)
        mean_loss = model.train_on_batch(np.array(images, np.float32), one_hot, one_hot @ importance)
    return float(mean_loss)


def _device(model: keras.Model) -> str:
    if keras.backend.backend() != "torch":
        return "the CPU"
    from leafscout.training.networks.device import describe

    return describe(model.weights[0].value.device)


def fine_tune(task: TuningTask, checkpoints: Path) -> Path:
    """On either back end. Returns the last checkpoint."""
    keras.utils.set_random_seed(task.seed)
    _, model = assemble(task.spec, task.weights, len(task.labels), task.params)
    tell(f"Fine-tuning EfficientNetV2-{task.spec.model} on {_device(model)}")
    done = max((int(path.name) for path in checkpoints.glob("[0-9]*")), default=0)
    if done:
        model.load_weights(checkpoints / str(done) / CHECKPOINT)
        tell(f"Resuming after epoch {done}")
    targets = [task.labels.index(label) for shard in task.shards for label in read_column(shard, "label") if label]
    steps, importance = task.params.steps_per_epoch(len(targets)), _importance(task, targets)
    for epoch in range(done, task.params.epochs):
        loss = _train_epoch(model, task, epoch, steps, importance)
        # Keras' BackupAndRestore writes in place, and could not resume from a kill in the middle of that.
        with replacing(checkpoints / str(epoch + 1)) as draft:
            draft.mkdir()
            model.save_weights(draft / CHECKPOINT)
        remove(checkpoints / str(epoch))
        tell(f"Epoch {epoch + 1} of {task.params.epochs}: loss {loss:.4f}")
    return checkpoints / str(task.params.epochs) / CHECKPOINT


def export_tuned(task: TuningTask, checkpoint: Path, folder: Path) -> Network:
    """On the TensorFlow back end."""
    keras.backend.clear_session()
    backbone, model = assemble(task.spec, task.weights, len(task.labels), task.params)
    model.load_weights(checkpoint)
    head = save_head(folder / "head.npz", head_arrays(model, 0))
    return Network(export(backbone, task.spec.size, folder), head, task.labels)
