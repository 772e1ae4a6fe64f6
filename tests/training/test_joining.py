"""A second backbone, from Hugging Face's format or an exported file."""

import json
from dataclasses import replace

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import pytest

from leafscout.diagnosis.engine import engine
from leafscout.errors import LeafscoutError
from leafscout.training.networks.joining import export_joined
from leafscout.training.networks.pretrained import joined_files
from leafscout.training.subprocesses import PYTORCH, in_new_process
from tests.making import save_mean_colour, texture, write
from tests.training.in_transformers import small_siglip


def features_of(name, folder, image):
    return engine(replace(export_joined(joined_files(str(name)), folder), exact=True))([image])[0, 0]


@pytest.mark.slow
def test_the_export_agrees_with_transformers_and_missing_weights_are_refused(tmp_path):
    image, folder = texture(0, (64, 64)), tmp_path / "my siglip"
    expected = in_new_process(PYTORCH, tmp_path, small_siglip, folder, image)
    assert features_of(folder, tmp_path / "job", image) == pytest.approx(expected, abs=0.02)
    config = json.loads((folder / "config.json").read_text())
    config["vision_config"]["num_hidden_layers"] = 3
    write(folder / "config.json", config)
    with pytest.raises(LeafscoutError, match="would run untrained"):
        features_of(folder, tmp_path / "again", image)


@pytest.mark.parametrize("shape", [[1, 3, 32, 32], [-1, 32, 32, 3]])
def test_an_exported_file_gets_rgb_in_its_own_layout(tmp_path, shape):
    image = texture(0, (32, 32)) // np.uint8([1, 2, 4])
    found = features_of(save_mean_colour(tmp_path / "mine.xml", shape), tmp_path, image)
    assert found == pytest.approx(image.mean((0, 1)), rel=1e-3)


def test_a_backbone_that_cannot_be_used_is_named(tmp_path):
    pixels = ops.parameter([1, 3, 32, 32], np.float32)
    ov.save_model(ov.Model(ops.relu(pixels), [pixels]), tmp_path / "maps.xml")
    faults = {
        tmp_path / "maps.xml": "one pooled vector",
        save_mean_colour(tmp_path / "any.xml", [1, 3, -1, -1]): "fixed size",
        write(tmp_path / "text.onnx", "no model"): "cannot read",
        tmp_path / "gone.onnx": "does not exist",
        tmp_path: "config.json, which does not exist",
        "siglip": "does not exist",
    }
    for name, cause in faults.items():
        with pytest.raises(LeafscoutError, match=cause):
            export_joined(joined_files(str(name)), tmp_path)
