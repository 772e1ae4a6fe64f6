"""Trains a YOLO on exported tiles, and exports it to OpenVINO."""

import functools
import math
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

# Ultralytics reads these as it is imported. Its own settings file, which may hold an API key, is neither read nor
# changed. With a key it would upload each model, the host's name and the command line, whatever `sync` says.
_settings = tempfile.TemporaryDirectory()
os.environ.update(YOLO_CONFIG_DIR=_settings.name, YOLO_AUTOINSTALL="false", YOLO_OFFLINE="true")
os.environ.pop("ULTRALYTICS_API_KEY", None)

import numpy as np
import openvino as ov
import torch
from ultralytics import YOLO, settings
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils import USER_CONFIG_DIR, downloads

from leafscout.diagnosis.networks import Graph
from leafscout.errors import LeafscoutError
from leafscout.files import File, write_json
from leafscout.training.networks.device import describe, gpu_has_bf16
from leafscout.training.networks.tasks import DetectorTask
from leafscout.training.networks.yolo.augmentation import quarter_turned, weathered
from leafscout.training.networks.yolo.weights import not_a_detector
from leafscout.training.subprocesses import CORES, tell

CHECKS = 10  # how often in a run the inner validation tiles are scored, and the best weights kept
WARM_UP_STEPS = 50

settings.update(dict.fromkeys(("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb"), False))
(USER_CONFIG_DIR / "Arial.ttf").touch()  # or it is downloaded, for plots that are turned off
# Every file is here already. Ultralytics' own search drops a path's apostrophes, and then looks online for the rest.
downloads.attempt_download_asset = lambda file, *_, **__: str(file)


def _as_float(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_float(item) for key, item in value.items()}
    return [_as_float(item) for item in value] if isinstance(value, list | tuple) else value.float()


def _bf16_loss(model: Any, batch: dict[str, Any]) -> Any:
    """The convolutions in bf16. The loss stays in f32, since bf16 cannot place a box to the pixel."""
    with torch.autocast("cpu", torch.bfloat16):
        outputs = model.predict(batch["img"].contiguous(memory_format=torch.channels_last))
    return model.loss(batch, _as_float(outputs))


class Trainer(DetectionTrainer):
    """Adds the paper's augmentations, and on a CPU every core, channels-last memory and bf16."""

    weather = False

    def _setup_train(self) -> None:
        super()._setup_train()
        self.rng = np.random.default_rng(self.args.seed)
        if self.device.type == "cpu":
            torch.set_num_threads(CORES)
            for network in (self.model, self.ema.ema):
                network.to(memory_format=torch.channels_last)
            if torch.cpu._is_avx512_bf16_supported():
                self.model.forward = functools.partial(_bf16_loss, self.model)

    def _clear_memory(self, threshold: float | None = None) -> None:
        if self.device.type != "cpu":  # on a CPU it only collects garbage, for a tenth of each epoch
            super()._clear_memory(threshold)

    def preprocess_batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        for number, tensor in enumerate(batch["img"]):
            own = batch["batch_idx"] == number
            image, boxes = tensor.permute(1, 2, 0).numpy(), batch["bboxes"][own].numpy()
            image, boxes = quarter_turned(image, boxes, int(self.rng.integers(4)))
            tensor.copy_(torch.from_numpy(weathered(image, self.rng) if self.weather else image).permute(2, 0, 1))
            batch["bboxes"][own] = torch.from_numpy(boxes).float()
        return super().preprocess_batch(batch)


def _check_now_and_then(trainer: Trainer) -> None:
    trainer.args.val = trainer.args.save = (trainer.epoch + 1) % math.ceil(trainer.epochs / CHECKS) == 0


def _tell_score(trainer: Trainer) -> None:
    if trainer.args.val and trainer.epoch < trainer.epochs:
        tell(f"  epoch {trainer.epoch + 1} of {trainer.epochs}: inner mAP50 {trainer.metrics['metrics/mAP50(B)']:.2f}")


def _tell_device(trainer: Trainer) -> None:
    tell(f"Fitting a detector on {describe(trainer.device)}")


def _first_model(task: DetectorTask) -> YOLO:
    source = task.weights.path if task.weights else f"{task.params.model}.yaml"
    try:
        model = YOLO(source)
    except Exception as error:
        raise LeafscoutError(f"cannot load the detector {source}: {error}") from None
    if model.task != "detect":
        raise not_a_detector(source, model.task)
    return model


def export(checkpoint: Path, size: int, folder: Path) -> Graph:
    exported = Path(YOLO(checkpoint).export(format="openvino", imgsz=size, device="cpu"))
    steps = ov.preprocess.PrePostProcessor(ov.Core().read_model(next(exported.glob("*.xml"))))
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255)
    ov.save_model(steps.build(), folder / "detector.xml")
    return Graph(File.at(folder / "detector.xml"), File.at(folder / "detector.bin"), size)


def train(task: DetectorTask) -> Path:
    """Returns the checkpoint that did best on `val`."""
    scratch, tiles, params = task.scratch, task.tiles, task.params
    names = [f"class{number}" for number in range(task.classes)]
    write_json(scratch / "data.yaml", {"path": str(scratch), "train": "train", "val": "val", "names": names})
    steps = math.ceil(tiles / params.batch)
    epochs = min(params.epochs, math.ceil(params.max_steps / steps)) if params.max_steps else params.epochs

    def count_tiles(trainer: Trainer) -> None:
        if (read := len(trainer.train_loader.dataset)) != tiles:
            raise LeafscoutError(f"Ultralytics read {read} of the {tiles} training tiles")

    model = _first_model(task)
    model.add_callback("on_train_start", _tell_device)
    model.add_callback("on_train_start", count_tiles)
    model.add_callback("on_train_epoch_start", _check_now_and_then)
    model.add_callback("on_fit_epoch_end", _tell_score)
    Trainer.weather = params.weather
    model.train(
        trainer=Trainer,
        data=str(scratch / "data.yaml"),
        project=str(scratch),
        name="run",
        imgsz=params.size,
        epochs=epochs,
        batch=params.batch,
        nbs=params.batch,  # or gradients are saved up over 64 images, and a small set gets few updates
        optimizer=params.optimizer,
        lr0=params.learning_rate,
        momentum=0.937,
        weight_decay=5e-4,
        warmup_epochs=WARM_UP_STEPS / steps,
        warmup_bias_lr=0.0,
        cos_lr=True,
        patience=0,
        mosaic=params.mosaic,
        close_mosaic=epochs // 5,
        scale=0.3,
        hsv_s=0.4,
        hsv_v=0.3,
        flipud=0.5,
        amp="bf16" if gpu_has_bf16() else False,  # its check of f16 would download a model
        cache="ram" if tiles * params.size**2 * 3 < 1e9 else False,
        plots=False,
        seed=task.seed,
    )
    return Path(model.trainer.best)


def train_and_export(task: DetectorTask, folder: Path) -> Graph:
    best = train(task)
    shutil.copyfile(best, folder / "detector.pt")
    return export(best, task.params.size, folder)
