"""What the tests ask of Keras, in a child process."""

import keras
import numpy as np

from leafscout.diagnosis.head import save_head
from leafscout.training.networks import backbone, heads, tuning


def focal(logits, labels, gamma):
    padded = np.c_[0 * logits, logits].astype(np.float32)
    return np.asarray(heads.focal_loss(gamma)(np.eye(2, dtype=np.float32)[labels], padded))


def predict_and_export(spec, weights, training, labels, images, folder):
    keras.utils.set_random_seed(0)
    base, model = tuning.assemble(spec, weights, labels, training)
    for variable in model.get_layer("head_2").weights:  # keep the softmax from saturating
        variable.assign(variable / np.ptp(model.predict(images, verbose=0)) * 6)
    logits = model.predict(images, verbose=0)[:, :, 0]
    head = save_head(folder / "head.npz", heads.head_arrays(model, 0))
    return logits, backbone.export(base, spec.size, folder), head


def trainable_layers(spec, weights, training):
    return [layer.name for layer in tuning.assemble(spec, weights, 2, training)[0].layers if layer.trainable_weights]


def stop_at_second_epoch(task, checkpoints):
    schedule = tuning.learning_rate
    tuning.learning_rate = lambda params, epoch: 1 / 0 if epoch == 1 else schedule(params, epoch)
    tuning.fine_tune(task, checkpoints)
