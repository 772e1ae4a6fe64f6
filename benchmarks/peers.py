"""What a user would write or install instead. The functions that import a framework run in a subprocess."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from leafscout.diagnosis.detection import find_regions
from leafscout.diagnosis.features import DecodedPhoto
from leafscout.diagnosis.networks import Graph
from leafscout.diagnosis.predictors.two_stage import TwoStagePredictor
from leafscout.diagnosis.regions import Regions
from leafscout.diagnosis.viewer import view_boxes
from leafscout.photos.geometry import blank_free_rectangle, grid
from leafscout.training.networks.tasks import DetectorTask


def rotate_whole_photo(photo: Path, mask: Path, count: int) -> list[tuple[np.ndarray, bool]]:
    """ISD4L's steps as written: for each patch, rotate the photo and its mask, and crop."""
    pixels, symptoms, rng, patches = cv2.imread(str(photo)), cv2.imread(str(mask), 0), np.random.default_rng(0), []
    size_wh = pixels.shape[1::-1]
    for _ in range(count):
        angle, side = rng.uniform(-np.pi, np.pi), int(rng.uniform(0.15, 0.25) * min(size_wh))
        matrix = cv2.getRotationMatrix2D((size_wh[0] / 2, size_wh[1] / 2), np.degrees(angle), 1)
        room = np.minimum(blank_free_rectangle(size_wh, angle), size_wh) - side
        x, y = ((np.array(size_wh) - side) / 2 + rng.uniform(-0.5, 0.5, 2) * room).astype(int)
        patch = cv2.warpAffine(pixels, matrix, size_wh)[y : y + side, x : x + side]
        marked = cv2.warpAffine(symptoms, matrix, size_wh, flags=cv2.INTER_NEAREST)[y : y + side, x : x + side]
        patches.append((cv2.resize(patch, (380, 380), interpolation=cv2.INTER_AREA), bool(marked.any())))
    return patches


def windows_of(photo: Path) -> list[np.ndarray]:
    pixels = cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)
    pixels = cv2.resize(pixels, None, fx=1900 / min(pixels.shape[:2]), fy=1900 / min(pixels.shape[:2]))
    return [np.ascontiguousarray(pixels[y0:y1, x0:x1]) for x0, y0, x1, y1 in grid(pixels.shape[1::-1], 380, 0.5)]


def openvino_loop(backbone: Graph, f32: bool = False) -> Callable[[Sequence[np.ndarray]], None]:
    import openvino as ov

    core = ov.Core()
    model = core.read_model(backbone.xml.path, backbone.bin.path)
    settings = {"PERFORMANCE_HINT": "THROUGHPUT"} | ({"INFERENCE_PRECISION_HINT": "f32"} if f32 else {})
    queue = ov.AsyncInferQueue(
        core.compile_model(ov.Model(model.get_results()[:1], model.get_parameters()), "CPU", settings)
    )

    def run(windows: Sequence[np.ndarray]) -> None:
        for window in windows:
            queue.start_async({0: window[None]})
        queue.wait_all()

    return run


def keras_predict(spec: Any, weights: Any, photos: Sequence[Path]) -> float:
    """Seconds a photo, once the model is warm."""
    import keras

    from leafscout.training.networks.backbone import build

    base = build(spec, weights)
    model = keras.Model(base.input, base.outputs[0])
    model.predict(np.array(windows_of(photos[0])), verbose=0)
    start = time.perf_counter()
    for photo in photos:
        model.predict(np.array(windows_of(photo)), verbose=0)
    return (time.perf_counter() - start) / len(photos)


def transformers_loop(name: str, zooms: Sequence[float], photos: Sequence[Path]) -> float:
    """Seconds a photo, once the model is warm; in batches of eight photos."""
    import torch
    from transformers import AutoImageProcessor, SiglipVisionModel

    processor, model = (
        AutoImageProcessor.from_pretrained(name),
        SiglipVisionModel.from_pretrained(name, use_kernels=False),
    )

    def run(batch: Sequence[Path]) -> None:
        views = []
        for pixels in (cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB) for photo in batch):
            boxes = view_boxes(pixels.shape[1::-1], False, tuple(zooms)).astype(int)
            views += [pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes]
        with torch.inference_mode():
            model(**processor(views, return_tensors="pt"))

    run(photos[:8])
    start = time.perf_counter()
    for first in range(0, len(photos), 8):
        run(photos[first : first + 8])
    return (time.perf_counter() - start) / len(photos)


def save_keras(spec: Any, weights: Any, training: Any, labels: int, path: Path) -> None:
    import keras

    from leafscout.training.networks.tuning import assemble

    model = assemble(spec, weights, labels, training)[1]
    keras.Model(model.input, model.output).save(path)


@dataclass(frozen=True)
class _WithRegions(DecodedPhoto):
    """A photo whose regions another tool has found."""

    regions: Regions = field(kw_only=True)

    def measure(self, measurement: Any, /, *arguments: Any, **named: Any) -> Any:
        return self.regions if measurement is find_regions else super().measure(measurement, *arguments, **named)


def _sliced(checkpoint: Path, side: int, floor: float, long_side: int) -> Callable[[np.ndarray], Regions]:
    """SAHI on Ultralytics' OpenVINO export."""
    from leafscout.training.networks.yolo.training import YOLO  # with telemetry off

    from sahi import AutoDetectionModel  # isort: skip
    from sahi.predict import get_sliced_prediction

    exported = YOLO(checkpoint).export(format="openvino", imgsz=side)
    model = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path=exported, confidence_threshold=floor, image_size=side, device="cpu"
    )
    tiles = {"slice_height": side, "slice_width": side, "overlap_height_ratio": 0.2, "overlap_width_ratio": 0.2}

    def find(pixels: np.ndarray) -> Regions:
        scale = long_side / max(pixels.shape)
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        found = get_sliced_prediction(small, model, **tiles, perform_standard_pred=False, verbose=0)
        ranked = sorted(found.object_prediction_list, key=lambda one: -one.score.value)
        xyxy = np.reshape([one.bbox.to_xyxy() for one in ranked], (-1, 4)) / scale
        return Regions(xyxy, np.array([one.score.value for one in ranked]), np.zeros(len(ranked), int))

    return find


def count_with_sahi(task: DetectorTask, limit: float, long_side: int, photos: Sequence[Path]) -> list[np.ndarray]:
    """Trains for `limit` seconds, with Ultralytics' own schedule for a time limit. Gives xyxy and confidence."""
    from leafscout.training.networks.yolo import training

    train = training.YOLO.train
    training.YOLO.train = lambda model, **settings: train(model, **settings, time=limit / 3600)
    find = _sliced(training.train(task), task.params.size, 0.04, long_side)
    found = (find(cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)) for photo in photos)
    return [np.c_[regions.xyxy, regions.confidences] for regions in found]


def sahi(checkpoint: Path, method: TwoStagePredictor, photos: Sequence[Path]) -> tuple[float, list[float]]:
    """SAHI at the same scale and tiles, then the same classifier. Returns seconds a photo, and each disease score."""
    detector = method.detector
    find = _sliced(checkpoint, detector.graph.size, detector.floor, detector.long_side)

    def score(photo: Path) -> float:
        pixels = cv2.imread(str(photo), cv2.IMREAD_COLOR_RGB)
        return method.gather(_WithRegions(pixels, pixels.shape[1::-1], regions=find(pixels))).disease_score

    score(photos[0])
    start = time.perf_counter()
    scores = [score(photo) for photo in photos]
    return (time.perf_counter() - start) / len(photos), scores


def train_to(goal: float, task: DetectorTask, defaults: bool, limit: float) -> tuple[float, float]:
    """Seconds until the inner mAP50 reaches the goal or the time runs out, and the best that it reached."""
    from leafscout.training.networks.yolo import training

    scratch, params = task.scratch, task.params
    start, best = time.perf_counter(), [0.0]

    def watch(trainer: Any) -> None:
        best.append(trainer.metrics["metrics/mAP50(B)"])
        if max(best) >= goal or time.perf_counter() - start > limit:
            raise StopIteration

    try:
        if defaults:
            model = training.YOLO(f"{params.model}.yaml")
            model.add_callback("on_fit_epoch_end", watch)
            model.train(data=str(scratch / "data.yaml"), project=str(scratch), imgsz=params.size, plots=False)
        else:
            training._tell_score = watch
            training.train(task)
    except StopIteration:
        pass
    return round(time.perf_counter() - start, 1), round(float(max(best)), 3)
