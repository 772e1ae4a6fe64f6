"""A Hugging Face vision model, such as SigLIP 2 or DINOv2, as an OpenVINO model."""

from pathlib import Path

import openvino as ov
import torch
from transformers import AutoConfig, AutoModel

from leafscout.errors import LeafscoutError
from leafscout.files import read_json
from leafscout.training.networks.pretrained import PREPROCESSOR


class _Pooled(torch.nn.Module):
    """From pixels, 0 to 255, to the model's pooled features."""

    def __init__(self, model: torch.nn.Module, mean: list[float], deviation: list[float]) -> None:
        super().__init__()
        self.model = model
        self.mean, self.deviation = (255 * torch.tensor(values)[:, None, None] for values in (mean, deviation))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=(pixels - self.mean) / self.deviation).pooler_output


def converted(folder: Path) -> ov.Model:
    """No code from the folder is run, and no pickle is read."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    model, report = AutoModel.from_pretrained(
        folder,
        config=getattr(config, "vision_config", config),
        dtype=torch.float32,
        trust_remote_code=False,
        use_safetensors=True,
        use_kernels=False,
        output_loading_info=True,
    )
    if report["missing_keys"]:
        raise LeafscoutError(f"{folder} has no weights for {min(report['missing_keys'])}, so it would run untrained")
    steps = read_json(folder / PREPROCESSOR)
    sizes = steps.get("crop_size") or steps["size"]
    size = sizes if isinstance(sizes, int) else max(sizes.values())
    example = torch.zeros(1, 3, size, size)
    with torch.no_grad():
        pooled = _Pooled(model, steps["image_mean"], steps["image_std"]).eval()
        return ov.convert_model(pooled, example_input=example, input=[list(example.shape)])
