"""The saved model: networks, labels, geometry and thresholds. JSON, OpenVINO's IR and NumPy arrays; no pickle."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from leafscout.diagnosis.amounts import Reading
from leafscout.diagnosis.familiarity import Familiarity
from leafscout.diagnosis.novelty import Gallery
from leafscout.diagnosis.predictors import StoredPredictor
from leafscout.diagnosis.predictors.base import Measurer
from leafscout.diagnosis.quality import QualityLimits
from leafscout.diagnosis.storage import files_of, restore, store, verified
from leafscout.errors import LeafscoutError
from leafscout.files import File, file_digest, read_json, replacing, text_digest
from leafscout.photos.names import canonical

FORMAT = 2  # 1 has no `lesions` and no joined backbone
MANIFEST = "bundle.json"
IN_KIT = "model"  # the folder of a kit that holds its bundle


@dataclass(frozen=True)
class CropModel:
    methods: dict[str, StoredPredictor]
    default: str
    gallery: Gallery
    # By the digest of a training photo, for the gate. The first release's bundles have none of these.
    taught: dict[str, str] = field(default_factory=dict)  # its label
    out_of_fold: dict[str, str] = field(default_factory=dict)  # the default method's diagnosis, on an inner split
    readings: dict[str, Reading] = field(default_factory=dict)  # the measurer's, on an inner split
    familiarity: Familiarity | None = None  # a finer check than the gallery, where the classifier sees the disease
    quality: QualityLimits | None = None

    @property
    def predictor(self) -> StoredPredictor:
        return self.methods[self.default]

    @property
    def measurer(self) -> Measurer | None:
        return next((method for method in self.methods.values() if isinstance(method, Measurer)), None)


@dataclass(frozen=True)
class Bundle:
    crops: dict[str, CropModel]  # under "" where the photos name no crop
    trained_on: tuple[str, ...]  # the photos' digests
    thumbnails: File  # of those photos, to recognise copies of them
    synthetic: bool
    format: int = FORMAT

    def crop_named(self, crop: str) -> str | None:
        """The key of the model that serves a crop, if any does."""
        return next((name for name in self.crops if canonical(name) in ("", canonical(crop))), None)


def bundle_in(folder: Path) -> Path | None:
    """The folder itself if it is a bundle, or its bundle if it is a kit."""
    for candidate in (folder, folder / IN_KIT):
        if (candidate / MANIFEST).is_file():
            return candidate.resolve()
    return None


def bundle_digest(folder: Path) -> str:
    """The manifest names every other file by its content, so it stands for the whole bundle."""
    return text_digest(file_digest(folder / MANIFEST))[:12]


def save_bundle(folder: Path, bundle: Bundle) -> None:
    store(folder / MANIFEST, bundle)


def _made_exact(entry: dict[str, Any]) -> dict[str, Any]:
    is_graph = entry.keys() == {"xml", "bin", "size", "exact"}
    return entry | {"exact": True} if is_graph else entry


def open_bundle(folder: Path, exact: bool = False) -> Bundle:
    """With `exact`, every network runs in f32."""
    manifest = folder / MANIFEST
    try:
        version = read_json(manifest)["format"]
        if version > FORMAT:
            raise LeafscoutError(f"{folder} has format {version}, and this leafscout reads up to {FORMAT}: upgrade it")
        return restore(manifest, Bundle, _made_exact if exact else dict)
    except (ValidationError, ValueError, KeyError, TypeError):
        raise LeafscoutError(f"{manifest} is damaged; restore it with `dvc checkout`, or train again") from None


def copy_bundle(folder: Path, target: Path) -> Path:
    """Only a whole one."""
    with replacing(target) as draft:
        draft.mkdir()
        for path in {folder / MANIFEST, *map(verified, files_of(open_bundle(folder)))}:
            shutil.copyfile(path, draft / path.name)
    return target
