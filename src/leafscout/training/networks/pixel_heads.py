"""Trains the head that marks pixels: whether each is a symptom, whether it is plant, and of which disease."""

import functools
import math
from typing import Any

import keras
import numpy as np

from leafscout.diagnosis.head import Layers
from leafscout.diagnosis.pixel_head import COLOURS, DISEASES, PLANT, SYMPTOM
from leafscout.params import PixelTrainingParams
from leafscout.training.examples.pixel_sampler import read_pixels
from leafscout.training.networks.tasks import PixelTask

BATCH = 1024  # pixels
NOISE_ROWS = 16 * BATCH  # drawn once, as that is slow
STEPS_AT_ONE_RATE = 25
PASSES = 3  # over a large sample, where that takes more than `steps`
NAMING = 0.3  # the weight of naming the disease, against finding it


def _loss(targets: Any, logits: Any) -> Any:
    """`targets` are laid out as the logits are, and a plant's share below 0 is unknown."""
    ops, plant = keras.ops, targets[:, PLANT]
    symptom = ops.binary_crossentropy(targets[:, SYMPTOM], logits[:, SYMPTOM], from_logits=True)
    plant = ops.where(plant < 0, 0.0, ops.binary_crossentropy(ops.relu(plant), logits[:, PLANT], from_logits=True))
    naming = -ops.sum(targets[:, DISEASES] * ops.log_softmax(logits[:, DISEASES]), -1)
    return symptom + plant + NAMING * naming


@functools.lru_cache(maxsize=2)
def _untrained(width: int, outputs: int, params: PixelTrainingParams, seed: int) -> tuple[keras.Model, list]:
    """A compiled model with its first state. Resetting it spares each fold the tracing."""
    keras.utils.set_random_seed(seed)
    layers = [keras.layers.Dense(units, "relu") for units in params.hidden]
    model = keras.Sequential([keras.Input((width,)), *layers, keras.layers.Dense(outputs)])
    optimizer = keras.optimizers.Adam(params.learning_rate, weight_decay=0.05)
    model.compile(optimizer, _loss, jit_compile=False)
    optimizer.build(model.trainable_variables)
    return model, [(variable, variable.numpy()) for variable in (*model.variables, *optimizer.variables)]


def _examples(task: PixelTask) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, targets and weights."""
    samples, targets = [read_pixels(file) for file in task.samples], []
    for sample, labels in zip(samples, task.labels, strict=True):
        diseases = sample.diseases @ np.equal.outer(np.array(labels), np.array(task.diseases))
        targets.append(np.c_[np.minimum(diseases.sum(1), 1), np.nan_to_num(sample.plant, nan=-1), diseases])
    weights = np.concatenate([sample.weights for sample in samples])
    features = np.concatenate([sample.features for sample in samples])
    return features, np.concatenate(targets, dtype=np.float32), weights / weights.mean()


def fit_pixel_head(task: PixelTask) -> Layers:
    """Noise on the backbone's features keeps the head from learning a few photos by heart."""
    features, targets, weights = _examples(task)
    params, rng = task.params, np.random.default_rng(task.seed)
    model, first_state = _untrained(features.shape[1], targets.shape[1], params, task.seed)
    for variable, value in first_state:
        variable.assign(value)
    typical = features[:: max(1, len(features) // 20_000)].astype(np.float32)
    mean, spread = typical.mean(0), typical.std(0) + 0.01
    steps = max(params.steps, PASSES * len(features) // BATCH)
    noise = params.noise * rng.standard_normal((NOISE_ROWS, features.shape[1]), np.float32)
    noise[:, :COLOURS] = 0
    noise -= mean / spread
    for step in range(steps):
        if step % STEPS_AT_ONE_RATE == 0:
            model.optimizer.learning_rate.assign(params.learning_rate * (1 + math.cos(math.pi * step / steps)) / 2)
        drawn, start = rng.integers(len(features), size=BATCH), rng.integers(NOISE_ROWS - BATCH)
        batch = features[drawn] / spread
        batch += noise[start : start + BATCH]
        model.train_on_batch(batch, targets[drawn], weights[drawn])  # `fit` would take longer to copy than to learn
    (kernel, bias), *later = (tuple(layer.get_weights()) for layer in model.layers)
    kernel = kernel / spread[:, None]
    return [(kernel, bias - mean @ kernel), *later]
