"""The head that marks pixels, joined to its backbone's graph.

It is a small dense network over each pixel's colour and the backbone's maps at that pixel. Its first layer is linear,
so that is applied to each map at the map's own size, and only the sum is enlarged.
"""

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from leafscout.diagnosis.head import Layers

STRIDE = 2  # pixels of a tile, for each that the head marks
COLOURS = 3 * STRIDE**2  # its first features
MAPS = (2, 3, 4, 1)  # the backbone's outputs at strides 2, 4, 8 and 16
SYMPTOM, PLANT, DISEASES = 0, 1, slice(2, None)  # among the head's logits


def _dense(features: ov.Node, weights: np.ndarray) -> ov.Node:
    kernel = np.ascontiguousarray(weights.T[:, :, None, None])
    return ops.convolution(features, ops.constant(kernel), [1, 1], [0, 0], [0, 0], [1, 1])


def _with_bias(features: ov.Node, bias: np.ndarray) -> ov.Node:
    return ops.add(features, ops.constant(bias[None, :, None, None]))


def _enlarged(features: ov.Node, side: int) -> ov.Node:
    return ops.interpolate(features, np.array([side, side]), "linear_onnx", "sizes", axes=np.array([2, 3]))


def _channels_first(output: ov.Output) -> ov.Node:
    return ops.transpose(output, np.array([0, 3, 1, 2]))


def _colours(pixels: ov.Output, weights: np.ndarray) -> ov.Node:
    """The head reads a block of pixels row by row."""
    kernel = np.ascontiguousarray(weights.reshape(STRIDE, STRIDE, 3, -1).transpose(3, 2, 0, 1))
    image = _channels_first(ops.convert(pixels, ov.Type.f32).output(0))
    return ops.convolution(image, ops.constant(kernel), [STRIDE, STRIDE], [0, 0], [0, 0], [1, 1])


def with_head(backbone: ov.Model, layers: Layers) -> ov.Node:
    """Logits, `1 x outputs x rows x columns`."""
    maps = [backbone.get_results()[number].input_value(0) for number in MAPS]
    (weights, bias), *later = layers
    widths = [COLOURS, *(one.shape[3] for one in maps)]
    of_colours, *of_maps = np.split(weights, np.cumsum(widths)[:-1])
    fine, middle, *coarse = (_dense(_channels_first(one), part) for one, part in zip(maps, of_maps, strict=True))
    for part in coarse:
        middle = ops.add(middle, _enlarged(part, maps[1].shape[1]))
    fine = ops.add(fine, _enlarged(middle, maps[0].shape[1]))
    result = _with_bias(ops.add(_colours(backbone.get_parameters()[0].output(0), of_colours), fine), bias)
    for weights, bias in later:
        result = _with_bias(_dense(ops.relu(result), weights), bias)
    return result
