"""One bundle from the crops' models of several."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from leafscout.diagnosis.bundle import Bundle, CropModel, open_bundle, save_bundle
from leafscout.diagnosis.storage import verified
from leafscout.files import File


def _is_made_of(bundle: Bundle, crops: dict[str, CropModel]) -> bool:
    own = [(model.methods, model.default) for model in bundle.crops.values()]
    return all((model.methods, model.default) in own for model in crops.values()) and len(own) <= len(crops)


def merged(crops: dict[str, CropModel], sources: Sequence[Path], scratch: Path) -> Path:
    """The first of the sources that is made of just these models, or else a new bundle in `scratch`."""
    bundles = [open_bundle(folder) for folder in sources]
    for folder, bundle in zip(sources, bundles, strict=True):
        if _is_made_of(bundle, crops):
            return folder
    thumbnails: dict[str, np.ndarray] = {}
    for bundle in bundles:
        thumbnails |= dict(zip(bundle.trained_on, np.load(verified(bundle.thumbnails)), strict=True))
    trained_on = tuple(digest for model in crops.values() for digest in model.taught)
    scratch.mkdir()
    np.save(scratch / "thumbnails.npy", [thumbnails[digest] for digest in trained_on])
    synthetic = any(bundle.synthetic for bundle in bundles)
    save_bundle(scratch / "bundle", Bundle(crops, trained_on, File.at(scratch / "thumbnails.npy"), synthetic))
    return scratch / "bundle"
