"""Which photos to label next, with a model-labelled first guess for LabelMe."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from leafscout.diagnosis.amounts import SYMPTOM_VALUE, Amount
from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.model import Model, Request
from leafscout.diagnosis.results import Finding
from leafscout.errors import LeafscoutError
from leafscout.files import file_digest, write_json
from leafscout.photos.attaching import SUGGESTIONS
from leafscout.photos.decoding import scaled_size
from leafscout.photos.entry import Entry
from leafscout.photos.formats import labelme
from leafscout.photos.formats.drawing import Drawing, Shape, shape
from leafscout.photos.geometry import Size
from leafscout.photos.names import MISSING, PLANT
from leafscout.photos.record import HEALTHY
from leafscout.photos.tables import write_table

MAX_SHAPES = 12  # from a model that does not measure
POOL = 2000  # the most doubtful photos, from which it chooses
OUTLINED_AT = 2048  # pixels


@dataclass(frozen=True)
class Candidate:
    doubt: float
    place: np.ndarray  # its features
    drawing: Drawing
    labels: tuple[str, ...]


def rank(doubts: np.ndarray, places: np.ndarray, count: int) -> list[int]:
    """Each next photo is the one that best stands for doubtful photos which those before it do not stand for."""
    pool = np.argsort(-doubts, kind="stable")[: max(POOL, count)]
    directions = places[pool] - places.mean(0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
    uncovered = np.maximum(directions @ directions.T, 0)
    weights = np.linspace(1, 0, len(pool), endpoint=False, dtype=np.float32) ** 2  # by rank: the chances are too rough
    chosen: list[int] = []
    for _ in range(min(count, len(pool))):
        worth = uncovered @ weights
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        uncovered = np.maximum(uncovered - uncovered[chosen[-1]], 0)
    return pool[chosen].tolist()


def _ranked_by_crop(candidates: Sequence[Candidate], crops: Sequence[object], count: int) -> list[int]:
    """Crops take turns, since each has features of its own."""
    rankings = []
    for crop in dict.fromkeys(crops):
        own = [number for number, other in enumerate(crops) if other == crop]
        doubts = np.array([candidates[number].doubt for number in own])
        places = np.array([candidates[number].place for number in own], np.float32)
        rankings.append([own[position] for position in rank(doubts, places, count)])
    return [number for turn in zip_longest(*rankings) for number in turn if number is not None][:count]


def _outlines(name: str, inside: np.ndarray, size_wh: Size) -> list[Shape]:
    """The largest first."""
    contours = cv2.findContours(inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    scale = np.divide(size_wh, inside.shape[::-1])
    simplified = [cv2.approxPolyDP(points, 1, True) for points in sorted(contours, key=cv2.contourArea, reverse=True)]
    return [shape(name, "polygon", (points + 0.5) * scale) for points in simplified if len(points) >= 3]


def _measured_shapes(amount: Amount, name: str, size_wh: Size) -> list[Shape]:
    """All of them, and of the kind that the model learnt from, or an accepted guess would teach a wrong amount."""
    if amount.symptom is None:
        return [shape(name, "rectangle", box) for box in amount.boxes]
    mask = amount.mask(scaled_size(size_wh, min(1, OUTLINED_AT / max(size_wh))))
    leaves = _outlines(PLANT, mask > 0, size_wh) if amount.severity_of == "plant" else []
    return _outlines(name, mask == SYMPTOM_VALUE, size_wh) + leaves


def _shapes(found: Finding) -> list[Shape]:
    evidence, name = found.evidence, found.verdict.diagnosis
    if evidence.heat is not None:
        marked = cv2.resize(
            np.uint8(evidence.heat >= found.threshold), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST
        )
        return _outlines(name, marked, found.photo.size_wh)
    order = np.argsort(-evidence.scores)
    return [shape(name, "rectangle", evidence.boxes[n]) for n in order if evidence.scores[n] >= found.threshold]


def first_guess(found: Finding) -> Drawing:
    """Shapes where the method finds any; otherwise the diagnosis as a flag."""
    shapes: tuple[Shape, ...] = ()
    if found.amount and len(found.amount.boxes):
        shapes = tuple(_measured_shapes(found.amount, found.verdict.diagnosis, found.photo.size_wh))
    elif found.verdict.diagnosis != HEALTHY and not found.amount:
        shapes = tuple(_shapes(found)[:MAX_SHAPES])
    return Drawing(
        "", shapes, found.photo.size_wh, tags=() if shapes else (found.verdict.diagnosis,), model_labelled=True
    )


def suggest(model: Model, entries: Sequence[Entry], request: Request, count: int, out: Path) -> int:
    """Writes `suggestions.csv`, and a copy of each chosen photo beside its guess. Returns how many."""
    if any(out.glob("*")):
        raise LeafscoutError(f"{out} is not empty, and may hold corrected labels: choose another folder")
    trained = set(model.bundle.trained_on)
    unlabelled = [entry for entry in entries if MISSING.issuperset(entry.labels or ())]
    entries = [entry for entry in unlabelled if not (entry.path.is_file() and file_digest(entry.path) in trained)]

    def candidate(number: int, found: Finding) -> Candidate | None:
        if found.faults:  # too poor to learn from, however doubtful
            return None
        doubt = 1 - found.confidence
        return Candidate(doubt, found.appearance.astype(np.float16), first_guess(found), found.predictor.labels)

    examined = zip(
        entries, model.examine([NewPhoto.listed(entry) for entry in entries], request, candidate), strict=True
    )
    usable = [(entry, row, found) for entry, (row, found) in examined if found]
    if not usable:
        raise LeafscoutError("there is no photo that is unlabelled, new to the model, and clear enough to judge")
    crops = [model.bundle.crop_named(row.crop or "") for _, row, _ in usable]
    rows = []
    for position, number in enumerate(_ranked_by_crop([found for *_, found in usable], crops, count), 1):
        entry, row, found = usable[number]
        name = f"{position:03}_{PurePosixPath(entry.name).name}"
        document = labelme.document(found.drawing, found.labels) | {"imagePath": name}
        write_json((out / name).with_suffix(".json"), document)
        shutil.copyfile(entry.path, out / name)
        rows.append(vars(row) | {"rank": position, "copy": name, "guess": row.diagnosis, "labelled_by": "model"})
    write_table(out / SUGGESTIONS, ("rank", "photo", "copy", "guess", "labelled_by", "confidence", "novelty"), rows)
    return len(rows)
