"""The paper's head and loss. A fit's head and those of its inner splits train side by side, as one Keras model."""

import functools
from typing import Any

import keras
import numpy as np

from leafscout.diagnosis.head import Layers
from leafscout.params import TrainingParams
from leafscout.training.networks.balance import label_weights
from leafscout.training.networks.tasks import HeadTask


def focal_loss(gamma: float) -> Any:
    """`-(1 - p)^gamma log p` of the true label's probability: ISD4L's formula, and cross-entropy at gamma 0."""

    def loss(labels: Any, logits: Any) -> Any:
        log_p = keras.ops.sum(labels * keras.ops.log_softmax(logits), -1)
        return -keras.ops.power(keras.ops.maximum(1 - keras.ops.exp(log_p), 1e-7), gamma) * log_p

    return loss


def attach_heads(features: Any, heads: int, labels: int, params: TrainingParams) -> Any:
    """Logits, `batch x rows x heads x labels`. Two labels get the paper's sigmoid neuron: a softmax against 0."""
    x = keras.layers.Dropout(params.dropout)(features)
    outputs = 1 if labels == 2 else labels
    first = keras.layers.Dense(heads * (params.hidden or outputs), "relu" if params.hidden else None, name="head_1")
    x = keras.layers.Reshape((features.shape[1], heads, -1))(first(x))
    if params.hidden:
        x = keras.layers.EinsumDense("brkh,kho->brko", (x.shape[1], heads, outputs), bias_axes="ko", name="head_2")(x)
    return keras.ops.concatenate([x * 0, x], -1) if labels == 2 else x


def head_arrays(model: keras.Model, head: int, mean: np.ndarray | float = 0, spread: np.ndarray | float = 1) -> Layers:
    """One head, with the features' standardisation folded into its first layer."""
    heads = model.output.shape[2]
    weights, bias = (np.split(array, heads, -1)[head] for array in model.get_layer("head_1").get_weights())
    weights = weights / np.reshape(spread, (-1, 1))
    layers = [(weights, bias - (np.reshape(mean, (-1, 1)) * weights).sum(0))]
    if any(layer.name == "head_2" for layer in model.layers):
        kernels, biases = model.get_layer("head_2").get_weights()
        layers.append((kernels[head], biases[head]))
    weights, bias = layers[-1]
    if len(bias) == 1:
        layers[-1] = np.c_[0 * weights, weights], np.r_[0, bias]
    return layers


def compile_for_training(model: keras.Model, params: TrainingParams, steps_per_execution: int = 1) -> None:
    optimizer = keras.optimizers.Adam(params.learning_rate, weight_decay=params.weight_decay or None)
    loss = focal_loss(params.gamma if params.loss == "focal" else 0)
    model.compile(optimizer, loss, jit_compile=False, steps_per_execution=steps_per_execution)
    optimizer.build(model.trainable_variables)


def learning_rate(params: TrainingParams, epoch: int) -> float:
    if not params.cosine:
        return params.learning_rate
    return float(keras.optimizers.schedules.CosineDecay(params.learning_rate, params.epochs)(epoch))


@functools.lru_cache(maxsize=4)
def _untrained(width: int, heads: int, labels: int, params: TrainingParams, seed: int) -> tuple[keras.Model, list]:
    """A compiled model with its first state. Resetting it spares each fold the tracing, and the memory that leaks."""
    keras.utils.set_random_seed(seed)
    features = keras.Input((1, width))
    model = keras.Model(features, attach_heads(features, heads, labels, params))
    if not params.hidden:  # a linear head needs no random start
        kernel = model.get_layer("head_1").kernel
        kernel.assign(keras.ops.zeros_like(kernel))
    compile_for_training(model, params, steps_per_execution=32)
    return model, [(variable, variable.numpy()) for variable in (*model.variables, *model.optimizer.variables)]


def fit_heads(task: HeadTask) -> list[Layers]:
    targets, shown, labels, params = task.targets, task.shown, task.labels, task.params
    model, first_state = _untrained(task.features.shape[1], shown.shape[1], labels, params, task.seed)
    for variable, value in first_state:
        variable.assign(value)
    # Small sets are repeated, and large ones cut short, so that the number of steps suits the head whatever the set.
    rows = params.batch * params.steps_per_epoch(len(targets))
    rng = np.random.default_rng(task.seed)
    features = task.features.astype(np.float32)
    mean, spread = features.mean(0), features.std(0)
    spread += 0.05 * spread.mean() + 1e-6
    features -= mean
    features /= spread
    counts = [np.bincount(targets, column, labels) for column in shown.T]
    weights = np.stack([label_weights(count, task.healthy, params)[targets] for count in counts], 1) * shown
    one_hot = np.repeat(np.eye(labels, dtype=np.float32)[targets][:, None], shown.shape[1], 1)
    for epoch in range(params.epochs):
        order = np.resize(rng.permutation(len(targets)), rows)
        model.optimizer.learning_rate.assign(learning_rate(params, epoch))
        x, y, w = (array[order, None] for array in (features, one_hot, weights.astype(np.float32)))
        model.fit(x, y, sample_weight=w, batch_size=params.batch, shuffle=False, verbose=0)
    return [head_arrays(model, head, mean, spread) for head in range(shown.shape[1])]
