"""The one reader behind `check`, `init`, `add`, `evaluate` and the pipeline's first stage."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TypeVar

import numpy as np

from leafscout.console import progress
from leafscout.errors import LeafscoutError
from leafscout.files import File
from leafscout.params import Params
from leafscout.photos import symptoms
from leafscout.photos.conventions import NOT_DISEASES, MaskValues, drawn_unturned, same_aspect, settle_shape_names
from leafscout.photos.copies import THUMBNAIL_SIDE, find_copies, thumbnail
from leafscout.photos.decoding import opened, orientation, pixels_of, upright_size
from leafscout.photos.formats import masks
from leafscout.photos.listing import Entry, list_photos
from leafscout.photos.metadata import read_capture
from leafscout.photos.names import BACKGROUND, SYMPTOM, Meanings, canonical, printable
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import HEALTHY, Photo, Picture
from leafscout.photos.units import copy_problems, find_units

T = TypeVar("T")
UNNAMED_DISEASE = "diseased"  # the label that a mask gives to a photo without one


@dataclass(slots=True)
class Source:
    """A photo's files and what has been learnt from them."""

    entry: Entry
    picture: Picture
    camera: str
    turn: int  # the photo's EXIF turn, and after `_line_up` the turn that its annotation needs
    thumbnail: np.ndarray
    mask: masks.MaskSurvey | None = None
    photo: Photo | None = None  # None where it is left out
    given_labels: tuple[str, ...] = ()  # as its files name them, before `labels.map` and the like

    @property
    def drawn_size(self) -> tuple[int, int] | None:
        return self.mask.size_wh if self.mask else self.entry.drawing.size_wh if self.entry.drawing else None


@dataclass(frozen=True)
class Catalog:
    sources: list[Source]
    problems: list[Problem]

    @property
    def photos(self) -> list[Photo]:
        return [source.photo for source in self.sources if source.photo]


def _in_threads(work: Callable[[T], object], items: Sequence[T], title: str) -> list:
    """Each item's result, or the error that it raised."""

    def attempt(item: T) -> object:
        try:
            return work(item)
        except LeafscoutError as error:
            return str(error)

    with ThreadPool(min(8, os.cpu_count() or 1)) as pool:
        return list(progress(pool.imap(attempt, items), title, len(items)))


def _inspect(entry: Entry) -> Source:
    if entry.fault:
        raise LeafscoutError(entry.fault)
    with opened(entry.path) as image:
        size, turn, camera = upright_size(image), orientation(image), read_capture(image).camera
        small = thumbnail(pixels_of(image, 3 * THUMBNAIL_SIDE / min(size)))
    source = Source(entry, Picture(File.at(entry.path), size), camera, turn, small)
    if entry.annotation and entry.drawing is None:
        try:
            source.mask = masks.survey(entry.annotation)
        except LeafscoutError as error:
            raise LeafscoutError(f"its mask {entry.annotation.name}: {error}") from None
    return source


def _line_up(sources: list[Source]) -> None:
    """Annotations are taken as drawn on the upright photo, unless their sizes show a tool that ignores EXIF."""
    verdicts = [drawn_unturned(source.drawn_size, source.picture.size_wh, source.turn) for source in sources]
    ignores_exif = True in verdicts and False not in verdicts
    for source, verdict in zip(sources, verdicts, strict=True):
        if not (ignores_exif if verdict is None else verdict):
            source.turn = 1
        if source.entry.drawing:
            drawing = symptoms.in_upright_pixels(source.entry.drawing, source.turn, source.picture.size_wh)
            source.entry.drawing = drawing if _fits(source) else source.entry.drawing


def _fits(source: Source) -> bool:
    size = source.drawn_size
    return size is None or same_aspect(size[::-1] if source.turn >= 5 else size, source.picture.size_wh)


def _stated_labels(entry: Entry, meanings: Meanings) -> tuple[str, ...]:
    """After the first, a shape's name counts only while the params make a disease of it."""
    shapes = {canonical(shape.name) for shape in entry.drawing.shapes} if entry.drawing else set()
    retired = {name for name in shapes if meanings.shape(name) in (BACKGROUND, SYMPTOM)}
    names = [name for number, name in enumerate(entry.labels or ()) if not number or canonical(name) not in retired]
    return tuple(dict.fromkeys(filter(None, map(meanings.label, names))))


def _given_labels(source: Source, labels: tuple[str, ...], meanings: Meanings) -> tuple[str, ...]:
    """The words or mask values that a photo's labels were read from."""
    entry = source.entry
    if entry.labels:
        return tuple(dict.fromkeys(printable(name.strip()) for name in entry.labels))
    if entry.drawing:
        names = [*entry.drawing.tags, *(shape.name for shape in entry.drawing.shapes)]
    else:
        levels = source.mask.levels if source.mask else ()
        names = [str(name) for level in levels for name in (level.value, level.stored)]
        labels = labels[:1]  # the mask gives the others again
    names += [UNNAMED_DISEASE, *labels, *meanings.given]
    return tuple(printable(next((name for name in names if meanings.label(name) == label), label)) for label in labels)


def _find_symptoms(source: Source, meanings: Meanings, values: MaskValues, own: str) -> symptoms.Symptoms:
    entry, size = source.entry, source.picture.size_wh

    def resolved(name: str) -> str:
        return own if name == SYMPTOM else name

    if source.mask and entry.annotation:
        if not _fits(source):
            raise LeafscoutError(f"is {size[0]}x{size[1]}, but its mask is {'x'.join(map(str, source.mask.size_wh))}")
        levels = [(level, resolved(values.meaning(entry.annotation, level))) for level in source.mask.levels]
        return symptoms.from_mask(entry.annotation, source.turn, levels, size)
    if not entry.drawing:
        return symptoms.Symptoms()
    if (drawn := entry.drawing.size_wh) and drawn != size:
        raise LeafscoutError(f"is {size[0]}x{size[1]}, but its annotation was drawn on {drawn[0]}x{drawn[1]}")
    return symptoms.from_drawing(entry.drawing, lambda name: resolved(meanings.shape(name)), size)


def _label(source: Source, meanings: Meanings, values: MaskValues, params: Params) -> Photo:
    entry = source.entry
    photo = Photo(entry.name, source.picture, split=entry.split, camera=source.camera, batch=entry.batch)
    if entry.drawing and entry.drawing.model_labelled:
        return photo
    labels = _stated_labels(entry, meanings)
    own = labels[0] if labels and labels[0] != HEALTHY else meanings.label(UNNAMED_DISEASE) or UNNAMED_DISEASE
    found = _find_symptoms(source, meanings, values, own)
    marked = tuple(name for name, _ in found.areas.most_common())
    if entry.labels is None and entry.drawing:
        tags = tuple(filter(None, map(meanings.label, entry.drawing.tags)))
        clear = any(meanings.shape(shape.name) == HEALTHY for shape in entry.drawing.shapes)
        labels = (HEALTHY,) if HEALTHY in tags else marked or tags or ((HEALTHY,) if clear else ())
        if HEALTHY in tags and len(tags) > 1:
            labels = tags
    elif entry.labels is None:
        labels = marked
    source.given_labels = _given_labels(source, labels, meanings)
    if not labels:
        is_blank = not (marked or entry.labels)  # as against one whose label is to be ignored
        return replace(photo, labels=(HEALTHY,)) if params.labels.unlabelled == HEALTHY and is_blank else photo
    if HEALTHY in labels and (marked or len(labels) > 1):
        raise LeafscoutError("contradiction: labelled healthy, but it also has symptoms or a disease marked")
    if source.mask and HEALTHY not in labels and not marked:
        raise LeafscoutError(f"contradiction: labelled {labels[0]}, but its mask is empty")
    if marked and set(labels).isdisjoint(marked):
        raise LeafscoutError(f"contradiction: labelled {labels[0]}, but its annotation marks only {some(marked)}")
    labels = tuple(dict.fromkeys(labels + marked))
    return replace(photo, labels=labels, regions=tuple(found.regions), symptoms=found.encoded(labels))


def _one_spelling(entries: Sequence[Entry]) -> None:
    """ "North" and "north" are one field, or its photos would be on both sides of a split."""
    for column in ("field", "group", "crop"):
        first: dict[str, str] = {}
        for entry in entries:
            setattr(entry, column, first.setdefault(canonical(getattr(entry, column)), getattr(entry, column)))


def _settle(sources: list[Source], meanings: Meanings, values: MaskValues) -> list[Problem]:
    stated = [(source, _stated_labels(source.entry, meanings)) for source in sources]
    drawings = [source.entry.drawing for source, labels in stated if labels and source.entry.drawing]
    drawn = {meanings.shape(shape.name) for drawing in drawings for shape in drawing.shapes}
    surveys = [(s.entry.annotation, s.mask, HEALTHY in labels) for s, labels in stated if s.mask and s.entry.annotation]
    labels = {label for _, labels in stated for label in labels}
    return values.settle(surveys) + settle_shape_names(drawn, labels, meanings)


def _unlabelled(sources: list[Source]) -> list[Problem]:
    names = defaultdict(list)
    for source in sources:
        if source.photo and not source.photo.labels:
            suggested = source.entry.drawing and source.entry.drawing.model_labelled
            names["model-labelled and not corrected" if suggested else "unlabelled"].append(source.entry.name)
    hint = {"unlabelled": ". If they are healthy, set `labels.unlabelled` to healthy"}
    return [
        Problem("warning", "", f"{len(found)} photos are {why}, so not trained on: {some(found)}{hint.get(why, '')}")
        for why, found in names.items()
    ]


def read_catalog(path: Path, params: Params) -> Catalog:
    problems: list[Problem] = []
    meanings = Meanings(params.labels)
    values = MaskValues(meanings, params.masks.symptom)
    entries = list_photos(path, meanings, problems)
    _one_spelling(entries)
    sources = []
    for entry, result in zip(entries, _in_threads(_inspect, entries, "Reading photos"), strict=True):
        if isinstance(result, Source):
            sources.append(result)
        else:
            problems.append(Problem("left out", entry.name, result))
    _line_up(sources)
    problems += (unsettled := _settle(sources, meanings, values))

    def label(source: Source) -> Photo:
        if unsettled:  # the labels can still be counted
            return Photo(source.entry.name, source.picture, _stated_labels(source.entry, meanings))
        return _label(source, meanings, values, params)

    copies = find_copies([source.thumbnail for source in sources], [s.picture.file.digest for s in sources])
    units = find_units([s.entry for s in sources], [s.picture.file.digest for s in sources], copies, problems)
    for source, unit, result in zip(sources, units, _in_threads(label, sources, "Reading labels"), strict=True):
        if isinstance(result, Photo):
            source.photo = replace(result, unit=unit, field=source.entry.field, crop=source.entry.crop)
        else:
            problems.append(Problem("left out", source.entry.name, result))
    problems += _unlabelled(sources) + copy_problems([source.photo for source in sources], copies)
    if reserved := NOT_DISEASES.intersection(s.photo.label for s in sources if s.photo) - {HEALTHY}:
        problems.append(Problem("error", "", f"`{min(reserved)}` cannot be a photo's label; rename it in `labels.map`"))
    if not sources:
        problems.append(Problem("error", "", "there is no readable photo"))
    return Catalog(sources, problems)
