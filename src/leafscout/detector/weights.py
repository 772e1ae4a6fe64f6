"""Where the detector's first weights come from."""

import re
import shutil
import urllib.request
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import File, replacing

RELEASES = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
CHOICES = (
    "Set `detector.weights` in params.yaml to a name such as yolo11n.pt (COCO weights, downloaded once), to a local "
    ".pt file, or to `scratch`; or leave `two_stage` and `detector` out of `methods`."
)


def first_weights(given: str, downloads: Path) -> File | None:
    """None for `scratch`. Weights that cannot be had are an error, never a silent random start."""
    if given == "scratch":
        return None
    if (path := Path(given).expanduser()).is_file():
        return File.at(path.resolve())
    if not re.fullmatch(r"yolo[\w-]+(\.pt)?", given):
        raise LeafscoutError(f"the detector's weights {given} do not exist. {CHOICES}")
    path = downloads / Path(given).with_suffix(".pt")
    if not path.exists():
        try:
            with urllib.request.urlopen(f"{RELEASES}/{path.name}", timeout=30) as reply, replacing(path) as draft:
                with draft.open("wb") as stream:
                    shutil.copyfileobj(reply, stream)
                if getattr(reply, "length", 0):
                    raise OSError("the download was cut short")
        except OSError as error:
            raise LeafscoutError(
                f"could not download the detector's weights {path.name} ({error}). {CHOICES}"
            ) from None
    return File.at(path)
