"""Where the detector's first weights come from."""

import re
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import File

RELEASES = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
DOWNLOADS = Path.home() / ".cache" / "leafscout"
SHA256 = {
    "yolo11n.pt": "0ebbc80d4a7680d14987a577cd21342b65ecfd94632bd9a8da63ae6417644ee1",
    "yolo11s.pt": "85a76fe86dd8afe384648546b56a7a78580c7cb7b404fc595f97969322d502d5",
    "yolo11m.pt": "d5ffc1a674953a08e11a8d21e022781b1b23a19b730afc309290bd9fb5305b95",
}
CHOICES = (
    "Set `detector.weights` in params.yaml to a name such as yolo11n.pt (COCO weights, downloaded once), to a local "
    ".pt file, or to `scratch`; or leave `two_stage` and `detector` out of `methods`."
)


def not_a_detector(given: object, task: str) -> LeafscoutError:
    return LeafscoutError(f"{given} is a `{task}` model, and the detector needs one that finds boxes. {CHOICES}")


def _download(name: str, downloads: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    try:
        return Path(pooch.retrieve(f"{RELEASES}/{name}", SHA256.get(name), fname=name, path=downloads))
    except OSError as error:
        cause = type(error).__name__
    except ValueError:
        cause = "it does not have the published checksum"
    raise LeafscoutError(f"could not download the detector's weights {name} ({cause}). {CHOICES}")


def first_weights(given: str, downloads: Path = DOWNLOADS) -> File | None:
    """None for `scratch`. Weights that cannot be had are an error, never a silent random start."""
    if given == "scratch":
        return None
    path = Path(given).expanduser()
    if path.is_file():
        return File.at(path.resolve())
    if not re.fullmatch(r"yolo[\w-]+(\.pt)?", given):
        raise LeafscoutError(f"the detector's weights {given} do not exist. {CHOICES}")
    if other_task := re.search(r"-(seg|cls|pose|obb)\b", given):
        raise not_a_detector(given, other_task[1])
    return File.at(_download(path.with_suffix(".pt").name, downloads))
