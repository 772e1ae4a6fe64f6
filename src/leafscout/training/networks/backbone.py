"""Keras' EfficientNetV2 with ImageNet weights, read as cells or pooled, and its export to OpenVINO."""

import re
from pathlib import Path

import keras
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from leafscout.diagnosis.networks import Graph
from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.params import BackboneParams

# Keras' layer names as timm's, outside the blocks and in each of the three kinds of block.
OUTER = {"stem_conv": "conv_stem", "stem_bn": "bn1", "top_conv": "conv_head", "top_bn": "bn2"}
BLOCKS = {
    "conv": {"project_conv": "conv", "project_bn": "bn1"},
    "conv_exp": {"expand_conv": "conv_exp", "expand_bn": "bn1", "project_conv": "conv_pwl", "project_bn": "bn2"},
    "conv_dw": {
        "expand_conv": "conv_pw",
        "expand_bn": "bn1",
        "dwconv2": "conv_dw",
        "bn": "bn2",
        "se_reduce": "se.conv_reduce",
        "se_expand": "se.conv_expand",
        "project_conv": "conv_pwl",
        "project_bn": "bn3",
    },
}


def _timm_weights(layer: keras.Layer, tensors: dict[str, np.ndarray]) -> list[np.ndarray]:
    if block := re.match(r"block(\d)(.)_(.+)", layer.name):
        prefix = f"blocks.{int(block[1]) - 1}.{ord(block[2]) - ord('a')}."
        names = {
            key: name for kind in BLOCKS if f"{prefix}{kind}.weight" in tensors for key, name in BLOCKS[kind].items()
        }
        name = prefix + names[block[3]]
    else:
        name = OUTER[layer.name]
    if isinstance(layer, keras.layers.BatchNormalization):
        return [tensors[f"{name}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
    kernel = tensors[f"{name}.weight"].transpose((2, 3, 0, 1) if name.endswith("conv_dw") else (2, 3, 1, 0))
    return [kernel, tensors[f"{name}.bias"]] if layer.use_bias else [kernel]


def build(params: BackboneParams, weights: File) -> keras.Model:
    """From pixels, 0 to 255, to rows of features and the last map. With cells, also the maps at strides 2, 4 and 8."""
    make = getattr(keras.applications, f"EfficientNetV2{params.model}")
    network = make(include_top=False, weights=None, input_shape=(params.size, params.size, 3))
    try:
        tensors = load_file(weights.path)
        for layer in network.layers:
            if isinstance(layer, keras.layers.Rescaling) and layer.offset:
                layer.scale = 1 / 127.5  # timm's mean and deviation of 0.5; Keras has 1/128
            elif layer.weights and not isinstance(layer, keras.layers.Normalization):
                layer.set_weights(_timm_weights(layer, tensors))
    except (SafetensorError, KeyError, ValueError):
        raise LeafscoutError(f"{weights.path} is not timm's tf_efficientnetv2_{params.model.lower()}") from None
    fine = []
    if params.features == "cells":
        stages = [[layer for layer in network.layers if layer.name.startswith(f"block{n}")] for n in range(1, 6)]
        ends = [layers[-1].output for layers in stages]
        fine = ends[:3]
        last = keras.ops.concatenate([keras.layers.AveragePooling2D(2)(ends[2]), *ends[3:]], -1)
        features = last
    else:
        names = ["block6a_expand_activation"] * (params.features == "deep") + ["top_activation"]
        maps = [network.get_layer(name).output for name in names]
        last, features = maps[-1], keras.ops.concatenate([keras.layers.GlobalAveragePooling2D()(m) for m in maps], -1)
        if params.features == "deep":  # a signed square root, so that a few strong features do not drown the rest
            features = features * keras.ops.rsqrt(keras.ops.abs(features) + 0.01)
    return keras.Model(network.input, [keras.layers.Reshape((-1, features.shape[-1]))(features), last, *fine])


def export(model: keras.Model, size: int, folder: Path) -> Graph:
    import openvino as ov
    import tensorflow as tf

    # TensorFlow's own SiLU converts with transposes around each use, which makes inference five times slower.
    for layer in model.layers:
        if getattr(layer, "activation", None) is keras.activations.silu:
            layer.activation = lambda x: x * keras.ops.sigmoid(x)
    traced = tf.function(lambda pixels: model(pixels, training=False), autograph=False)
    converted = ov.convert_model(traced.get_concrete_function(tf.TensorSpec([1, size, size, 3], tf.float32)))
    steps = ov.preprocess.PrePostProcessor(converted)
    steps.input().tensor().set_element_type(ov.Type.u8)
    ov.save_model(steps.build(), folder / "backbone.xml")
    return Graph(File.at(folder / "backbone.xml"), File.at(folder / "backbone.bin"), size)


def export_frozen(params: BackboneParams, weights: File, folder: Path) -> Graph:
    keras.backend.clear_session()  # or the layers' names, and so the files, would depend on what ran before
    return export(build(params, weights), params.size, folder)
