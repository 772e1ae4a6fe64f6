"""The one reader behind `check`, `init`, `add`, `evaluate` and the pipeline's first stage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.params import Params
from leafscout.photos import symptoms
from leafscout.photos.conventions import MaskValues, drawn_unturned, label_problems, name_levels, settle_shape_names
from leafscout.photos.copies import find_copies
from leafscout.photos.entry import Entry, Listing
from leafscout.photos.formats import masks
from leafscout.photos.images import is_surely_a_mask
from leafscout.photos.inspection import in_threads, inspect
from leafscout.photos.labelling import UNNAMED_DISEASE, Source, labelled, stated_labels
from leafscout.photos.listing import list_photos
from leafscout.photos.names import Meanings, canonical, is_generic
from leafscout.photos.problems import Problem, some
from leafscout.photos.record import HEALTHY, Photo
from leafscout.photos.units import copy_problems, find_units


@dataclass(frozen=True)
class Catalog:
    sources: list[Source]
    problems: list[Problem]
    origins: str = ""  # a sentence on where the labels, fields and splits were taken from
    about_marks: tuple[Problem, ...] = ()  # the errors that leave the photos' labels as they are

    @property
    def photos(self) -> list[Photo]:
        return [source.photo for source in self.sources if source.photo]


def _open(entry: Entry) -> Source:
    if entry.fault:
        raise LeafscoutError(entry.fault)
    source = Source(entry, entry.inspection or inspect(entry.path))
    if entry.annotation and entry.drawing is None:
        try:
            source.mask = name_levels(masks.survey(entry.annotation), entry.annotation, entry.class_lists)
        except LeafscoutError as error:
            raise LeafscoutError(f"its mask {entry.annotation.name}: {error}") from None
    return source


def _without_masks(sources: list[Source], listing: Listing) -> list[Source]:
    """A table that was made from a listing of its folder has the masks among its photos."""
    kept = [source for source in sources if not is_surely_a_mask(source.entry.name, source.inspection)]
    if not kept:
        return sources
    for name in sorted({source.entry.name for source in sources} - {source.entry.name for source in kept}):
        listing.leave_out(name, "is listed as a photo, but looks like a mask; give it under `annotation`")
    return kept


def _line_up(sources: list[Source]) -> None:
    """Annotations are taken as drawn on the upright photo, unless their sizes show a tool that ignores EXIF."""
    verdicts = [drawn_unturned(one.drawn_size, one.picture.size_wh, one.inspection.turn) for one in sources]
    ignores_exif = True in verdicts and False not in verdicts
    for source, verdict in zip(sources, verdicts, strict=True):
        if ignores_exif if verdict is None else verdict:
            source.turn = source.inspection.turn
        if source.entry.drawing and source.fits_its_annotation:
            source.entry.drawing = symptoms.in_upright_pixels(source.entry.drawing, source.turn, source.picture.size_wh)


def _one_spelling(entries: Sequence[Entry]) -> None:
    """ "North" and "north" are one field, or its photos would be on both sides of a split."""
    for column in ("field", "group", "crop"):
        first: dict[str, str] = {}
        for entry in entries:
            setattr(entry, column, first.setdefault(canonical(getattr(entry, column)), getattr(entry, column)))


def _unnamed_numbers(sources: list[Source], meanings: Meanings) -> list[Problem]:
    """YOLO's class 0 is as likely to be healthy as a disease."""
    drawings = [source.entry.drawing for source in sources if source.entry.labels is None]
    numbers = {shape.name for drawing in drawings if drawing and drawing.numbered for shape in drawing.shapes}
    if not (unnamed := sorted(numbers - meanings.given.keys())):
        return []
    message = (
        f"no class list names YOLO's classes {some(unnamed, 12)}. Put data.yaml or classes.txt beside them, "
        f"or name them in `labels.map`, as in --set 'labels.map={{{unnamed[0]}: rust}}'"
    )
    return [Problem("error", "", message)]


def _settle(sources: list[Source], meanings: Meanings, values: MaskValues) -> list[Problem]:
    stated = [(source, stated_labels(source.entry, meanings)) for source in sources]
    # A mask's class list may name a disease that is no photo's main label.
    marks = [name for one, labels in stated if labels for name in one.mark_names if not one.mask or is_generic(name)]
    drawn = set(map(meanings.shape, marks))
    surveys = [(source.mask, HEALTHY in labels) for source, labels in stated if source.mask]
    labels = {label for _, labels in stated for label in labels}
    return settle_shape_names(drawn, labels, meanings) + values.settle(surveys) + _unnamed_numbers(sources, meanings)


def _leave_out_unnamed(sources: list[Source], listing: Listing) -> None:
    """Where other photos say which disease they have, a bare symptom is one of those, and no class of its own."""
    labels = {label for source in sources if source.photo for label in source.photo.labels}
    if all(label == HEALTHY or is_generic(label) for label in labels):
        return
    for source in sources:
        is_unnamed = source.photo and UNNAMED_DISEASE in source.photo.labels and not source.entry.labels
        if is_unnamed and UNNAMED_DISEASE not in map(canonical, source.mark_names):
            listing.leave_out(source.entry.name, "has a symptom marked, but unlike the others no disease is named")
            source.photo, source.given_labels = None, ()


def _unlabelled(sources: list[Source]) -> list[Problem]:
    blank, problems = [], []
    for source in sources:
        if not source.photo or source.photo.labels:
            continue
        if reason := source.doubt or (source.entry.labels and f"its label is `{source.entry.labels[0]}`"):
            problems.append(Problem("warning", source.entry.name, f"not trained on, since {reason}"))
        else:
            blank.append(source.entry.name)
    if blank:
        message = f"{len(blank)} photos are unlabelled, so not trained on: {some(blank)}"
        problems.append(Problem("warning", "", f"{message}. If they are healthy, set `labels.unlabelled` to healthy"))
    return problems


def read_catalog(path: Path, params: Params) -> Catalog:
    listing = list_photos(path, params.labels)
    problems, meanings = listing.problems, Meanings(params.labels)
    values = MaskValues(meanings, params.masks)
    _one_spelling(listing.entries)
    sources = []
    for entry, opened in zip(listing.entries, in_threads(_open, listing.entries, "Reading photos"), strict=True):
        if isinstance(opened, str):
            listing.leave_out(entry.name, opened)
            continue
        sources.append(opened)
        for kind in dict.fromkeys(entry.drawing.unread if entry.drawing else ()):
            listing.not_read(entry.name, kind)
    sources = _without_masks(sources, listing)
    _line_up(sources)
    problems += (unsettled := _settle(sources, meanings, values))

    def label(source: Source) -> Photo:
        if unsettled:  # the labels can still be counted
            return Photo(source.entry.name, source.picture, stated_labels(source.entry, meanings))
        return labelled(source, meanings, values, params.labels.unlabelled == HEALTHY)

    digests = [source.picture.file.digest for source in sources]
    copies = find_copies([source.inspection.thumbnail for source in sources], digests)
    units = find_units([source.entry for source in sources], digests, copies, problems)
    for source, unit, photo in zip(sources, units, in_threads(label, sources, "Reading labels"), strict=True):
        if isinstance(photo, str):
            listing.leave_out(source.entry.name, photo)
            continue
        source.photo = replace(photo, unit=unit, field=source.entry.field, crop=source.entry.crop)
        if photo.labels and not source.entry.labels:
            listing.took("labels", "the annotations" if source.given_labels else "`labels.unlabelled`")
    _leave_out_unnamed(sources, listing)
    if not any(problem.severity == "error" for problem in problems):
        problems += _unlabelled(sources)
    photos = [source.photo for source in sources]
    problems += copy_problems(photos, copies)
    problems += label_problems({label for photo in photos if photo for label in photo.labels}, meanings)
    if not sources:
        listing.stop("there is no readable photo")
    return Catalog(sources, problems, listing.sentence(), tuple(unsettled))
