"""Trains a YOLO on exported tiles, and exports it to OpenVINO."""

import functools
import math
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

_settings = tempfile.TemporaryDirectory()
os.environ["YOLO_CONFIG_DIR"] = _settings.name  # before the import, so that the user's own settings stay as they are

import numpy as np  # noqa: E402
import openvino as ov  # noqa: E402
import torch  # noqa: E402
from ultralytics import YOLO, settings  # noqa: E402
from ultralytics.models.yolo.detect import DetectionTrainer  # noqa: E402
from ultralytics.utils import USER_CONFIG_DIR  # noqa: E402

from leafscout.bundle import Graph  # noqa: E402
from leafscout.children import CORES  # noqa: E402
from leafscout.console import say  # noqa: E402
from leafscout.detector.augmentation import quarter_turned, weathered  # noqa: E402
from leafscout.errors import LeafscoutError  # noqa: E402
from leafscout.files import File, write_json  # noqa: E402
from leafscout.params import DetectorParams  # noqa: E402

CHECKS = 10  # how often in a run the inner validation tiles are scored, and the best weights kept
WARM_UP_STEPS = 50

settings.update(dict.fromkeys(("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb"), False))
(USER_CONFIG_DIR / "Arial.ttf").touch()  # or it is downloaded, for plots that are turned off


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


def _tell(trainer: Trainer) -> None:
    if trainer.args.val and trainer.epoch < trainer.epochs:
        say(f"  epoch {trainer.epoch + 1} of {trainer.epochs}: inner mAP50 {trainer.metrics['metrics/mAP50(B)']:.2f}")


def export(checkpoint: Path, size: int, folder: Path) -> Graph:
    exported = Path(YOLO(checkpoint).export(format="openvino", imgsz=size, device="cpu"))
    steps = ov.preprocess.PrePostProcessor(ov.Core().read_model(next(exported.glob("*.xml"))))
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255)
    ov.save_model(steps.build(), folder / "detector.xml")
    return Graph(File.at(folder / "detector.xml"), File.at(folder / "detector.bin"), size)


def train(scratch: Path, tiles: int, classes: int, weights: File | None, params: DetectorParams, seed: int) -> Path:
    """`scratch` holds `train/` and `val/`. Returns the checkpoint that did best on `val`."""
    names = [f"class{number}" for number in range(classes)]
    write_json(scratch / "data.yaml", {"path": str(scratch), "train": "train", "val": "val", "names": names})
    steps = math.ceil(tiles / params.batch)
    epochs = min(params.epochs, math.ceil(params.max_steps / steps)) if params.max_steps else params.epochs

    def count_tiles(trainer: Trainer) -> None:
        if (read := len(trainer.train_loader.dataset)) != tiles:
            raise LeafscoutError(f"Ultralytics read {read} of the {tiles} training tiles")

    try:
        model = YOLO(weights.path if weights else f"{params.model}.yaml", task="detect")
    except Exception as error:
        raise LeafscoutError(f"cannot load the detector {weights.path if weights else params.model}: {error}") from None
    model.add_callback("on_train_start", count_tiles)
    model.add_callback("on_train_epoch_start", _check_now_and_then)
    model.add_callback("on_fit_epoch_end", _tell)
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
        amp="bf16" if torch.cuda.is_available() and torch.cuda.is_bf16_supported() else False,
        cache="ram" if tiles * params.size**2 * 3 < 1e9 else False,
        plots=False,
        seed=seed,
    )
    return Path(model.trainer.best)


def train_and_export(
    scratch: Path, tiles: int, classes: int, weights: File | None, params: DetectorParams, seed: int, folder: Path
) -> Graph:
    best = train(scratch, tiles, classes, weights, params, seed)
    shutil.copyfile(best, folder / "detector.pt")
    return export(best, params.size, folder)
