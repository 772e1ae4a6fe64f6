"""Where pretrained weights come from."""

from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.params import BackboneParams

REPOSITORIES = {
    "B0": "timm/tf_efficientnetv2_b0.in1k",
    "S": "timm/tf_efficientnetv2_s.in21k",  # tuned further on ImageNet-1k, it tells leaves apart less well
    "M": "timm/tf_efficientnetv2_m.in21k_ft_in1k",
}
WEIGHTS, PREPROCESSOR = "model.safetensors", "preprocessor_config.json"
MODEL_FILES = ("config.json", PREPROCESSOR, WEIGHTS)  # of a Hugging Face model
EXPORTED = (".onnx", ".xml")


def _downloaded(repository: str, name: str, way_out: str) -> File:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        found = try_to_load_from_cache(repository, name)
        return File.at(Path(found if isinstance(found, str) else hf_hub_download(repository, name)))
    except Exception as error:
        raise LeafscoutError(
            f"could not download {repository} from huggingface.co ({type(error).__name__}). "
            f"Connect to the internet, or {way_out}"
        ) from None


def imagenet_weights(params: BackboneParams) -> File:
    if params.weights == "imagenet":
        return _downloaded(REPOSITORIES[params.model], WEIGHTS, f"set the backbone's `weights` to its {WEIGHTS}")
    if not (path := Path(params.weights).expanduser()).is_file():
        raise LeafscoutError(f"the backbone's weights {path} do not exist; give a .safetensors file, or `imagenet`")
    return File.at(path.resolve())


def local_files(name: str) -> list[Path]:
    """Those of a joined backbone, with its weights last. None where `name` is a model's on Hugging Face."""
    path = Path(name).expanduser().absolute()
    if path.suffix in EXPORTED:
        return [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]
    is_path = path.exists() or name.count("/") != 1 or name.startswith(("~", ".", "/"))
    return [path / file for file in MODEL_FILES] if is_path else []


def joined_files(name: str) -> tuple[File, ...]:
    paths = local_files(name)
    if missing := [path for path in paths if not path.is_file()]:
        raise LeafscoutError(
            f"`classifier.joined_with` needs {missing[0]}, which does not exist. Give a Hugging Face model's name or "
            "folder, an .onnx or .xml file, or null"
        )
    way_out = f"set `classifier.joined_with` to a folder with its {', '.join(MODEL_FILES)}; or to null"
    return tuple(map(File.at, paths)) or tuple(_downloaded(name, file, way_out) for file in MODEL_FILES)
