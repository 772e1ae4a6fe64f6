"""The saved model: networks, labels, geometry and thresholds. JSON, OpenVINO's IR and NumPy arrays; no pickle."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from leafscout.errors import LeafscoutError
from leafscout.files import File, file_digest, share, text_digest, write_text

T = TypeVar("T")
FORMAT = 1
MANIFEST = "bundle.json"
Vote = Literal["majority", "weighted", "strongest"]


@dataclass(frozen=True)
class Graph:
    """An exported network that takes one upright RGB `uint8` image, `size` pixels square."""

    xml: File
    bin: File
    size: int
    exact: bool = False  # run in f32 even where the CPU has bf16


@dataclass(frozen=True)
class Network:
    backbone: Graph  # pixels to rows of features: one for each cell, or one pooled over the image
    head: File  # features to the labels' logits
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Detector:
    graph: Graph
    labels: tuple[str, ...]
    long_side: int  # a photo is scaled to this, then covered with tiles
    centre_crop: bool
    overlap: float
    floor: float  # boxes less confident than this are dropped


@dataclass(frozen=True)
class Voting:
    """How the second stage turns regions into a diagnosis."""

    side: float  # of the square around a region, as a share of what one of the detector's tiles covers
    fit_region: bool  # grow the square to hold a larger region
    max_regions: int
    vote: Vote = "majority"
    whole_weight: float = 0  # of the whole-photo opinion


@dataclass(frozen=True)
class Rule:
    """From evidence to a diagnosis and a calibrated confidence."""

    threshold: float = 0.5
    slope: float = 1  # of the odds of disease against the distance from the threshold, both as logits
    sharpness: float = 1  # the power that the diseases' shares are raised to
    # Out-of-fold disease scores of the training photos, which price any other threshold.
    healthy_scores: tuple[float, ...] = ()
    diseased_scores: tuple[float, ...] = ()


@dataclass(frozen=True)
class Method:
    name: str
    labels: tuple[str, ...]
    rule: Rule = Rule()
    network: Network | None = None  # for windows, or for crops around regions
    whole: Network | None = None
    detector: Detector | None = None
    voting: Voting | None = None
    window: float = 0  # as a share of the short side
    overlap: float = 0.5  # between the window-sized pieces that the backbone sees
    centre_crop: bool = False

    @property
    def diseases(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if label != "healthy")


@dataclass(frozen=True)
class Gallery:
    """What the training photos look like, to tell when a new photo is unlike all of them."""

    backbone: Graph
    arrays: File
    limit: float


@dataclass(frozen=True)
class CropModel:
    methods: dict[str, Method]
    default: str
    gallery: Gallery


@dataclass(frozen=True)
class Bundle:
    crops: dict[str, CropModel]  # under "" where the photos name no crop
    trained_on: tuple[str, ...]  # the photos' digests
    thumbnails: File  # of those photos, to recognise copies of them
    synthetic: bool
    format: int = FORMAT


def store(folder: Path, name: str, value: Any) -> None:
    """Write a dataclass as JSON, with the files that it refers to beside it, named after their content."""
    folder.mkdir(parents=True, exist_ok=True)

    def plain(item: Any) -> Any:
        if isinstance(item, File):
            target = folder / f"{item.digest}{item.path.suffix}"
            if not target.exists():
                share(item.path, target)
            return {"path": target.name, "digest": item.digest}
        return {part.name: getattr(item, part.name) for part in dataclasses.fields(item)}

    write_text(folder / name, json.dumps(value, default=plain, ensure_ascii=False, allow_nan=False))


def restore(folder: Path, name: str, kind: type[T]) -> T:
    def located(entry: dict[str, Any]) -> dict[str, Any]:
        return entry | {"path": folder / Path(entry["path"]).name} if entry.keys() == {"path", "digest"} else entry

    return TypeAdapter(kind).validate_python(json.loads((folder / name).read_bytes(), object_hook=located))


def bundle_digest(folder: Path) -> str:
    """The manifest names every other file by its content, so it stands for the whole bundle."""
    return text_digest(file_digest(folder / MANIFEST))[:12]


def open_bundle(folder: Path) -> Bundle:
    try:
        if (version := json.loads((folder / MANIFEST).read_bytes())["format"]) > FORMAT:
            raise LeafscoutError(f"{folder} has format {version}, and this leafscout reads up to {FORMAT}: upgrade it")
        return restore(folder, MANIFEST, Bundle)
    except (ValidationError, ValueError, KeyError, TypeError):
        raise LeafscoutError(
            f"{folder / MANIFEST} is damaged; restore it with `dvc checkout`, or train again"
        ) from None


def verified(file: File) -> Path:
    if not file.path.is_file() or file_digest(file.path) != file.digest:
        raise LeafscoutError(
            f"{file.path} is missing or damaged; restore the model with `dvc checkout`, or train again"
        )
    return file.path
