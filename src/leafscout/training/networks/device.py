"""The device that PyTorch trains on."""

import torch


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"the GPU ({torch.cuda.get_device_name(device)})"
    return "the CPU" if device.type == "cpu" else f"the GPU ({device.type})"


def has_gpu() -> bool:
    return torch.cuda.is_available()


def gpu_has_bf16() -> bool:
    """In hardware. A T4, V100 or RTX 20xx only emulates it."""
    return has_gpu() and torch.cuda.is_bf16_supported(including_emulation=False)
