"""data/catalog: the checked photos and the plan, as the first stage leaves them for the others."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from leafscout.diagnosis.storage import restore, store
from leafscout.files import File
from leafscout.photos.record import Photo, Picture, Region
from leafscout.training.context import Plan
from leafscout.training.layout import Layout

PLAIN = (
    "name",
    "symptoms",
    "tissues",
    "is_outlined",
    "shows_plant",
    "field",
    "crop",
    "split",
    "camera",
    "batch",
    "unit",
)


def _row(photo: Photo, raw: Path) -> dict[str, Any]:
    file = photo.picture.file
    return {name: getattr(photo, name) for name in PLAIN} | {
        "path": file.path.relative_to(raw).as_posix() if file.path.is_relative_to(raw) else str(file.path),
        "digest": file.digest,
        "size_wh": photo.picture.size_wh,
        "labels": photo.labels,
        "regions": json.dumps([(region.label, region.xyxy) for region in photo.regions]),
    }


def _photo(row: dict[str, Any], raw: Path) -> Photo:
    return Photo(
        picture=Picture(File(raw / row["path"], row["digest"]), tuple(row["size_wh"])),
        labels=tuple(row["labels"]),
        regions=tuple(Region(label, tuple(box)) for label, box in json.loads(row["regions"])),
        **{name: row[name] for name in PLAIN if name in row},  # `evaluate` may meet an earlier release's catalog
    )


def save_catalog(folder: Path, photos: Sequence[Photo], plan: Plan, raw: Path) -> None:
    store(folder / "plan.json", plan)
    pq.write_table(pa.Table.from_pylist([_row(photo, raw) for photo in photos]), folder / "photos.parquet")


def load_photos(layout: Layout) -> list[Photo]:
    return [_photo(row, layout.raw) for row in pq.read_table(layout.catalog / "photos.parquet").to_pylist()]


def load_catalog(layout: Layout) -> tuple[list[Photo], Plan]:
    return load_photos(layout), restore(layout.catalog / "plan.json", Plan)
