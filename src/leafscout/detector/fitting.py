"""Fits a detector to photos. Imports no framework."""

from collections.abc import Sequence

from leafscout.bundle import Detector
from leafscout.children import in_child
from leafscout.detector.dataset import choose_long_side, teaches_detector, write_tiles
from leafscout.files import File, remove
from leafscout.jobs import job_folder
from leafscout.params import DetectorParams
from leafscout.photos.record import Photo

ANY_DISEASE = ("disease",)
FLOOR = 0.002


def fit_detector(
    train: Sequence[Photo],
    check: Sequence[Photo],
    labels: tuple[str, ...],
    weights: File | None,
    params: DetectorParams,
    seed: int,
) -> Detector:
    """`check` is an inner split of the training side, which picks the best epoch.

    An interrupted fit starts again: Ultralytics resumes with other random numbers, and so to other scores.
    """
    train, check = ([photo for photo in side if teaches_detector(photo, params.backgrounds)] for side in (train, check))
    scratch, long_side = job_folder() / "scratch", choose_long_side(train, params)
    remove(scratch)
    tiles = write_tiles(scratch / "train", train, labels, long_side, params, seed)
    write_tiles(scratch / "val", check or train, labels, long_side, params, seed)
    arguments = scratch, tiles, len(labels), weights, params, seed, job_folder()
    graph = in_child("leafscout.detector.training:train_and_export", *arguments)
    remove(scratch)
    return Detector(graph, labels, long_side, params.centre_crop, params.overlap, FLOOR)
