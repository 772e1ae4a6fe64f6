"""A shard: one photo's training images, as Parquet, with the label and geometry of each."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from leafscout.files import File, replacing
from leafscout.photos.decoding import jpeg
from leafscout.photos.geometry import Placement

FORMAT = 1


def write_shard(
    path: Path,
    images: Iterable[np.ndarray],
    labels: Sequence[str],
    placements: Sequence[Placement],
    cells: Sequence[np.ndarray] = (),
    cell_labels: Sequence[str] = (),
) -> File:
    """An empty label marks what is too doubtful to train on. `cells` are each image's indices into `cell_labels`."""
    columns = {
        "image": pa.array([jpeg(image) for image in images], pa.binary()),
        "label": pa.array(labels, pa.string()),
        **dict(zip(Placement._fields, np.array(placements, float).T, strict=True)),
    }
    if cells:
        columns["cells"] = pa.array([codes.astype(np.uint8).tobytes() for codes in cells], pa.binary())
    with replacing(path) as draft:
        table = pa.table(columns, metadata={"leafscout_format": str(FORMAT), "cell_labels": json.dumps(cell_labels)})
        pq.write_table(table, draft, compression="none", use_dictionary=False, write_statistics=False)
    return File.at(path)


def read_column(shard: File, name: str) -> list:
    with pq.ParquetFile(shard.path) as file:
        return file.read([name], use_threads=False)[name].to_pylist()


def read_targets(shard: File, cells: bool) -> np.ndarray:
    """Labels as `images x rows`, where an image has a row for each cell or else just one."""
    if not cells:
        return np.array(read_column(shard, "label"))[:, None]
    names = np.array(json.loads(pq.read_schema(shard.path).metadata[b"cell_labels"]))
    return names[np.array([np.frombuffer(codes, np.uint8) for codes in read_column(shard, "cells")])]


def unpack(image: bytes) -> np.ndarray:
    return cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR_RGB)
