"""Makes a `Graph` of a second backbone, whose features join EfficientNetV2's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from leafscout.diagnosis.networks import Graph
from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.training.networks.pretrained import EXPORTED
from leafscout.training.subprocesses import PYTORCH, in_new_process


def _saved(model: ov.Model, source: Path, folder: Path) -> Graph:
    """With the input and the one row of features that every pooled backbone has."""
    shape = [side.get_length() if side.is_static else 1 for side in model.inputs[0].partial_shape][1:]
    size = max(shape, default=0)
    if len(model.inputs) != 1 or size < 32 or shape not in ([3, size, size], [size, size, 3]):
        raise LeafscoutError(f"{source} must take one square RGB image of a fixed size, with values from 0 to 255")
    model.reshape([1, *shape])
    features = model.get_results()[0].input_value(0)
    if sum(side > 1 for side in features.shape) != 1:
        raise LeafscoutError(f"the first output of {source} must be one pooled vector, and is {list(features.shape)}")
    row = ops.reshape(features, np.array([1, 1, -1]), False)
    steps = ov.preprocess.PrePostProcessor(ov.Model(row, model.get_parameters()))
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW" if shape[0] == 3 else "NHWC"))
    ov.save_model(steps.build(), folder / "joined.xml")
    return Graph(File.at(folder / "joined.xml"), File.at(folder / "joined.bin"), size)


def _from_hub(source: Path, folder: Path) -> Graph:
    from leafscout.training.networks.hub_backbone import converted

    return _saved(converted(source), source, folder)


def export_joined(files: Sequence[File], folder: Path) -> Graph:
    path = files[0].path
    if path.suffix not in EXPORTED:
        return in_new_process(PYTORCH, folder, _from_hub, path.parent, folder)
    try:
        model = ov.Core().read_model(path)
    except RuntimeError:
        raise LeafscoutError(f"OpenVINO cannot read {path}: export the backbone again") from None
    return _saved(model, path, folder)
