"""Fits a detector to photos. Ultralytics is imported only in the subprocess."""

from collections.abc import Sequence
from pathlib import Path

from leafscout.diagnosis.networks import Detector, Graph
from leafscout.files import File, remove
from leafscout.params import DetectorParams
from leafscout.photos.record import Photo
from leafscout.training.networks.tasks import DetectorTask
from leafscout.training.networks.yolo.dataset import choose_long_side, teaches_detector, write_tiles
from leafscout.training.subprocesses import PYTORCH, in_new_process

ANY_DISEASE = ("disease",)
FLOOR = 0.002


def _train_and_export(task: DetectorTask, folder: Path) -> Graph:
    from leafscout.training.networks.yolo.training import train_and_export

    return train_and_export(task, folder)


def fit_detector(
    train: Sequence[Photo],
    check: Sequence[Photo],
    labels: tuple[str, ...],
    weights: File | None,
    params: DetectorParams,
    seed: int,
    folder: Path,
) -> Detector:
    """`check` is an inner split of the training side, which picks the best epoch.

    An interrupted fit starts again: Ultralytics resumes with other random numbers, and so to other scores.
    """
    train = [photo for photo in train if teaches_detector(photo, params.backgrounds)]
    check = [photo for photo in check if teaches_detector(photo, params.backgrounds)]
    scratch, long_side = folder / "scratch", choose_long_side(train, params)
    remove(scratch)
    tiles = write_tiles(scratch / "train", train, labels, long_side, params, seed)
    write_tiles(scratch / "val", check or train, labels, long_side, params, seed)
    task = DetectorTask(scratch, tiles, len(labels), weights, params, seed)
    graph = in_new_process(PYTORCH, folder, _train_and_export, task, folder)
    remove(scratch)
    return Detector(graph, labels, long_side, params.centre_crop, params.overlap, FLOOR)
