"""Where ImageNet weights come from."""

from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.params import BackboneParams

REPOSITORIES = {
    "B0": "timm/tf_efficientnetv2_b0.in1k",
    "S": "timm/tf_efficientnetv2_s.in21k",  # tuned further on ImageNet-1k, it tells leaves apart less well
    "M": "timm/tf_efficientnetv2_m.in21k_ft_in1k",
}


def imagenet_weights(params: BackboneParams) -> File:
    if params.weights != "imagenet":
        if not (path := Path(params.weights).expanduser()).is_file():
            raise LeafscoutError(f"the backbone's weights {path} do not exist; give a .safetensors file, or `imagenet`")
        return File.at(path.resolve())
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = REPOSITORIES[params.model]
    try:
        found = try_to_load_from_cache(repository, "model.safetensors")
        return File.at(Path(found if isinstance(found, str) else hf_hub_download(repository, "model.safetensors")))
    except Exception as error:
        raise LeafscoutError(
            f"could not download {repository} from huggingface.co ({type(error).__name__}). "
            "Connect to the internet, or set the backbone's `weights` to a copy of its model.safetensors"
        ) from None
