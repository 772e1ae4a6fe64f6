"""The exported networks against the frameworks that trained them."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import expit, softmax

from leafscout.diagnosis import head as head_module
from leafscout.diagnosis.bundle import open_bundle
from leafscout.diagnosis.detection import find_regions
from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.grad_cam import grad_cam
from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import decode, resized
from leafscout.training.examples.patch_sampler import extract_patches
from leafscout.training.networks.fitting import export_backbone, tune_network
from leafscout.training.networks.pretrained import imagenet_weights
from leafscout.training.networks.tasks import TuningTask
from leafscout.training.subprocesses import PYTORCH, TENSORFLOW, in_new_process, in_tensorflow
from tests.making import catalog, params, run, save, texture

pytestmark = pytest.mark.slow


def _call(name, *arguments):
    from tests.training import in_keras

    return getattr(in_keras, name)(*arguments)


@pytest.fixture
def in_keras(tmp_path):
    return partial(in_tensorflow, tmp_path, _call)


@pytest.mark.parametrize(
    ("model", "strongest", "deviation"),
    [
        ("S", {258: 9.606, 167: 8.784, 196: 8.611, 240: 8.594, 156: 8.176, 823: 8.089}, 1.2058),
        ("B0", {419: 4.555, 1152: 3.424, 856: 2.590, 167: 2.563, 270: 2.464, 946: 2.264}, 0.3944),
    ],
)
def test_the_exported_backbone_gives_timms_features(tmp_path, model, strongest, deviation):
    """The figures are the pooled features of timm 1.0.32's own network, on this image."""
    y, x = np.mgrid[:96, :96]
    image = np.dstack([x * 5 % 256, (y * 3 + 40) % 256, x * y // 7 % 256]).astype(np.uint8)
    spec = params(f"classifier.backbone={{model: {model}, size: 96, features: top}}").classifier.backbone
    graph = export_backbone(spec, imagenet_weights(spec), tmp_path)
    features = engine(replace(graph, exact=True))([image])[0, 0]
    assert features[list(strongest)] == pytest.approx(list(strongest.values()), rel=0.02)
    assert features.std() == pytest.approx(deviation, rel=0.01)


@pytest.mark.parametrize("gamma", [0, 2])
def test_focal_loss_is_the_papers_formula(in_keras, gamma):
    logits, c = np.linspace(-4, 4, 10), np.arange(10) % 2
    p = expit(logits)
    printed = -c * np.log(p) * (1 - p) ** gamma - (1 - c) * np.log(1 - p) * p**gamma
    assert in_keras("focal", logits, c, gamma) == pytest.approx(printed, rel=1e-3)


@pytest.mark.parametrize(("features", "labels"), [("top", 2), ("deep", 4), ("cells", 3)])
def test_the_export_agrees_with_keras(in_keras, tmp_path, features, labels):
    chosen = params(f"patches.backbone.features={features}").patches
    images = np.array([texture(seed, (96, 96)) for seed in range(3)])
    arguments = chosen.backbone, imagenet_weights(chosen.backbone), chosen.training, labels, images, tmp_path
    logits, graph, head = in_keras("predict_and_export", *arguments)
    expected = softmax(head_module._smoothed(logits) if features == "cells" else logits, -1).reshape(-1, labels)
    exact, usual = (head_module.probabilities(head, engine(replace(graph, exact=on))(images)) for on in (True, False))
    assert expected.std(0).max() > 0.01
    assert np.abs(exact - expected).mean() < 0.01
    assert np.abs(usual - expected).mean() < 0.04


def test_tuning_depth_and_frozen_batch_norm(in_keras):
    chosen = params("classifier.training.tune=1").classifier
    names = in_keras("trainable_layers", chosen.backbone, imagenet_weights(chosen.backbone), chosen.training)
    assert {name[:6] for name in names} == {"block6", "top_co"}
    assert not [name for name in names if name.endswith("bn")]


@pytest.mark.parametrize("framework", [TENSORFLOW, PYTORCH], ids=["as on a CPU", "as on a GPU"])
def test_fine_tuning_resumes_to_the_same_network(tmp_path, unseen, capfd, framework):
    chosen = params("patches.training={tune: 1, epochs: 2, min_steps: 1, max_steps: 2, batch: 4}").patches
    photos = catalog(unseen).photos[:4]
    shards = [extract_patches(photo, chosen.sampling, 96, 0, tmp_path / photo.digest) for photo in photos]
    weights = imagenet_weights(chosen.backbone)
    task = TuningTask(tuple(shards), ("blight", "healthy"), chosen.backbone, weights, chosen.training, 0)
    with pytest.raises(LeafscoutError, match="ZeroDivisionError"):
        in_new_process(framework, tmp_path, _call, "stop_at_second_epoch", task, tmp_path / "cut" / "checkpoints")
    capfd.readouterr()
    resumed = tune_network(task, tmp_path / "cut", framework)
    said = capfd.readouterr().err
    assert ("on the CPU" in said, "Epoch 1 of" in said, "Epoch 2 of" in said) == (True, False, True)
    whole = tune_network(task, tmp_path / "whole", framework)
    assert (resumed.head, resumed.backbone.bin) == (whole.head, whole.backbone.bin)
    assert whole.backbone.bin != export_backbone(chosen.backbone, weights, tmp_path).bin


def test_the_detector_agrees_with_ultralytics(trained, unseen, tmp_path):
    detector = open_bundle(trained / "models").crops[""].methods["two_stage"].detector
    (checkpoint,) = (
        path.with_suffix(".pt")
        for path in trained.glob(".leafscout/jobs/fit_detector/*/detector.bin")
        if path.read_bytes() == detector.graph.bin.path.read_bytes()
    )
    photo = next(photo for photo in catalog(unseen).photos if photo.regions)
    scaled = resized(decode(photo.picture.file.path), (detector.long_side, detector.long_side * 2 // 3))
    x, y = np.clip(
        np.multiply(photo.regions[0].xyxy[:2], len(scaled) / 512) - 50, 0, np.subtract(scaled.shape[1::-1], 128)
    ).astype(int)
    tile = save(tmp_path / "tile.png", scaled[y : y + 128, x : x + 128])
    script = (
        "import sys, ultralytics; model = ultralytics.YOLO(sys.argv[1]); "
        "print(model(sys.argv[2], imgsz=128, conf=0.01)[0].boxes.data[0].tolist())"
    )
    output = run(
        tmp_path,
        "python",
        "-c",
        script,
        checkpoint,
        tile,
        YOLO_CONFIG_DIR=str(tmp_path),
        YOLO_OFFLINE="true",
        YOLO_VERBOSE="false",
    )
    theirs = json.loads(next(line for line in output.splitlines() if line.startswith("[")))
    ours = find_regions(
        decode(tile), (128, 128), replace(detector, graph=replace(detector.graph, exact=True), long_side=128)
    )
    assert ours.xyxy[0] == pytest.approx(theirs[:4], abs=0.5)
    assert ours.confidences[0] == pytest.approx(theirs[4], abs=0.02)


def test_grad_cam_points_at_the_lesion(trained, unseen):
    network = open_bundle(trained / "models").crops[""].methods["classifier"].whole
    photos = catalog(unseen).photos
    sick, x, y = next((p, *map(int, p.regions[0].xyxy[:2])) for p in photos if p.label == "rust")
    image = resized(decode(photos[0].picture.file.path), (128, 128)).copy()
    image[4:36, 92:124] = decode(sick.picture.file.path)[y : y + 32, x : x + 32]
    heat = grad_cam(network, image, engine(network.backbone)([image])[0], "rust")
    assert heat[:2, 2:].max() == pytest.approx(1)
    assert heat[:2, 2:].mean() > 2 * heat[2:, :2].mean()
