"""The exported networks against the frameworks that trained them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from leafscout.bundle import Network, open_bundle
from leafscout.children import in_child
from leafscout.classifier.weights import imagenet_weights
from leafscout.diagnosis import head as head_module
from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.grad_cam import grad_cam
from leafscout.diagnosis.regions import find_regions
from leafscout.jobs import Job
from leafscout.patches.sampler import extract_patches
from leafscout.photos.decoding import decode, resized
from tests.making import catalog, params, run, save, texture

pytestmark = pytest.mark.slow


def in_keras(function, *arguments):
    return in_child(f"tests.networks.in_keras:{function}", *arguments, keep=True)


@pytest.mark.parametrize("gamma", [0, 2])
def test_focal_loss_is_the_papers_formula(gamma):
    logits, c = np.linspace(-4, 4, 10), np.arange(10) % 2
    p = expit(logits)
    printed = -c * np.log(p) * (1 - p) ** gamma - (1 - c) * np.log(1 - p) * p**gamma
    assert in_keras("focal", logits, c, gamma) == pytest.approx(printed, rel=1e-3)


@pytest.mark.parametrize(("features", "labels"), [("top", 2), ("deep", 4), ("cells", 3)])
def test_the_export_agrees_with_keras(tmp_path, features, labels):
    chosen = params(f"patches.backbone.features={features}").patches
    images = np.array([texture(seed, (96, 96)) for seed in range(3)])
    arguments = chosen.backbone, imagenet_weights(chosen.backbone), chosen.training, labels, images, tmp_path
    logits, graph, head = in_keras("predict_and_export", *arguments)
    expected = softmax(head_module._smoothed(logits) if features == "cells" else logits, -1).reshape(-1, labels)
    exact, usual = (head_module.probabilities(head, engine(replace(graph, exact=on))(images)) for on in (True, False))
    assert expected.std(0).max() > 0.01
    assert np.abs(exact - expected).mean() < 0.01
    assert np.abs(usual - expected).mean() < 0.04


def test_tuning_depth_and_frozen_batch_norm():
    chosen = params("classifier.training.tune=1").classifier
    names = in_keras("trainable_layers", chosen.backbone, imagenet_weights(chosen.backbone), chosen.training)
    assert {name[:6] for name in names} == {"block6", "top_co"}
    assert not [name for name in names if name.endswith("bn")]


def test_fine_tuning_resumes_to_the_same_network(tmp_path, unseen):
    chosen = params("patches.training={tune: 1, epochs: 2, min_steps: 1, max_steps: 2, batch: 4}").patches
    shards = [Job("", extract_patches, photo, chosen.sampling, 96, 0).result() for photo in catalog(unseen).photos[:4]]
    arguments = shards, ("blight", "healthy"), chosen.backbone, imagenet_weights(chosen.backbone), chosen.training, 0
    with pytest.raises(ZeroDivisionError):
        in_keras("interrupted_tuning", *arguments, tmp_path / "cut")
    (resumed, some), (whole, both) = (
        in_keras("tuning_epochs", *arguments, tmp_path / name) for name in ("cut", "whole")
    )
    assert (some, both, resumed.head) == ([1], [0, 1], whole.head)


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
    )[0]
    assert ours[:4] == pytest.approx(theirs[:4], abs=0.5)
    assert ours[4] == pytest.approx(theirs[4], abs=0.02)


def test_grad_cam_points_at_the_lesion(trained, unseen):
    network: Network = open_bundle(trained / "models").crops[""].methods["classifier"].whole
    photos = catalog(unseen).photos
    sick, x, y = next((p, *map(int, p.regions[0].xyxy[:2])) for p in photos if p.label == "rust")
    image = resized(decode(photos[0].picture.file.path), (128, 128)).copy()
    image[4:36, 92:124] = decode(sick.picture.file.path)[y : y + 32, x : x + 32]
    heat = grad_cam(network, image, "rust")
    assert heat[:2, 2:].max() == pytest.approx(1)
    assert heat[:2, 2:].mean() > 2 * heat[2:, :2].mean()
