"""What the tests ask of Ultralytics, in a subprocess. Nothing here imports pytest, which Ultralytics would notice."""

import os


def fit_with_loader_workers(task, folder):
    """As on a GPU, where Ultralytics loads its batches in further processes. Returns how many there were."""
    from leafscout.training.networks.yolo import training

    plain, loaders = training.Trainer.get_dataloader, []

    def get_dataloader(trainer, *arguments, **named):
        trainer.args.workers = 1
        loaders.append(plain(trainer, *arguments, **named))
        return loaders[-1]

    training.Trainer.get_dataloader = get_dataloader
    return training.train_and_export(task, folder), loaders[0].num_workers


def start_a_plain_fit(task, folder):
    """Without leafscout's settings, as far as the point where Ultralytics reports the run."""
    os.environ.update(YOLO_CONFIG_DIR=str(folder), YOLO_OFFLINE="true")
    from ultralytics.models.yolo.detect import DetectionTrainer
    from ultralytics.utils import USER_CONFIG_DIR

    (USER_CONFIG_DIR / "Arial.ttf").touch()
    DetectionTrainer(
        overrides={"model": "yolo11n.yaml", "data": str(task.scratch / "data.yaml"), "project": str(folder)}
    )


def asks_for_bf16(major_version):
    """On a simulated GPU of this compute capability, where PyTorch's emulation always works."""
    from types import SimpleNamespace

    import torch

    from leafscout.training.networks.device import gpu_has_bf16

    torch.cuda.is_available = lambda: True
    torch.cuda.current_device = lambda: 0
    torch.cuda.get_device_properties = lambda _: SimpleNamespace(major=major_version)
    torch.cuda._check_bf16_tensor_supported = lambda _: True
    return gpu_has_bf16()
