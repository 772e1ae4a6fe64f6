"""From a photo's files to its labels, regions and symptom map."""

from dataclasses import dataclass, replace

from leafscout.errors import LeafscoutError
from leafscout.photos import symptoms
from leafscout.photos.conventions import MaskValues, same_aspect
from leafscout.photos.entry import Entry
from leafscout.photos.formats.masks import MaskSurvey
from leafscout.photos.inspection import Inspection
from leafscout.photos.names import BACKGROUND, PLANT, SYMPTOM, Meanings, canonical, printable
from leafscout.photos.problems import some
from leafscout.photos.record import HEALTHY, Photo, Picture

UNNAMED_DISEASE = "diseased"  # the label that a mask gives to a photo without one


@dataclass(slots=True)
class Source:
    """A photo's files and what has been learnt from them."""

    entry: Entry
    inspection: Inspection
    mask: MaskSurvey | None = None
    turn: int = 1  # the EXIF turn that its annotation needs
    photo: Photo | None = None  # None where it is left out
    given_labels: tuple[str, ...] = ()  # as its files name them, before `labels.map` and the like

    @property
    def picture(self) -> Picture:
        return self.inspection.picture

    @property
    def drawn_size(self) -> tuple[int, int] | None:
        return self.mask.size_wh if self.mask else self.entry.drawing.size_wh if self.entry.drawing else None

    @property
    def fits_its_annotation(self) -> bool:
        size = self.drawn_size
        return size is None or same_aspect(size[::-1] if self.turn >= 5 else size, self.picture.size_wh)

    @property
    def mark_names(self) -> list[str]:
        """Of its shapes, or of its mask's values where a class list names them."""
        if self.mask:
            return [level.name for level in self.mask.levels if level.name]
        return [shape.name for shape in self.entry.drawing.shapes] if self.entry.drawing else []

    @property
    def doubt(self) -> str:
        """Why having no label does not show that it is healthy."""
        drawing = self.entry.drawing
        if drawing and drawing.model_labelled:
            return "it is model-labelled and not corrected"
        if drawing and drawing.unread:
            return f"{drawing.unread[0]} is not read"
        return self.entry.doubt


def stated_labels(entry: Entry, meanings: Meanings) -> tuple[str, ...]:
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
        names = [str(name) for level in levels for name in (level.name, level.value, level.stored)]
        labels = labels[:1]  # the mask gives the others again
    names += [UNNAMED_DISEASE, *labels, *meanings.given]
    return tuple(printable(next((name for name in names if meanings.label(name) == label), label)) for label in labels)


def _find_symptoms(source: Source, meanings: Meanings, values: MaskValues, own: str) -> symptoms.Symptoms:
    entry, size = source.entry, source.picture.size_wh

    def resolved(name: str) -> str:
        return own if name == SYMPTOM else name

    if source.mask and entry.annotation:
        if not source.fits_its_annotation:
            raise LeafscoutError(f"is {size[0]}x{size[1]}, but its mask is {'x'.join(map(str, source.mask.size_wh))}")
        levels = [
            (level, PLANT if values.is_plant(level) else resolved(meaning))
            for level, meaning in values.meanings_in(source.mask)
        ]
        return symptoms.from_mask(entry.annotation, source.turn, levels, size)
    if not entry.drawing:
        return symptoms.Symptoms()
    if (drawn := entry.drawing.size_wh) and drawn != size:
        raise LeafscoutError(f"is {size[0]}x{size[1]}, but its annotation was drawn on {drawn[0]}x{drawn[1]}")
    return symptoms.from_drawing(entry.drawing, lambda name: resolved(meanings.shape(name)), meanings.is_plant, size)


def labelled(source: Source, meanings: Meanings, values: MaskValues, blank_is_healthy: bool) -> Photo:
    entry = source.entry
    photo = Photo(entry.name, source.picture, split=entry.split, camera=source.inspection.camera, batch=entry.batch)
    if entry.drawing and entry.drawing.model_labelled:
        return photo
    labels = stated_labels(entry, meanings)
    own = labels[0] if labels and labels[0] != HEALTHY else meanings.label(UNNAMED_DISEASE) or UNNAMED_DISEASE
    found = _find_symptoms(source, meanings, values, own)
    marked = tuple(name for name, _ in found.areas.most_common())
    if entry.labels is None:
        tags = tuple(filter(None, map(meanings.label, entry.drawing.tags if entry.drawing else ())))
        clear = any(meanings.shape(name) == HEALTHY for name in source.mark_names)
        labels = (HEALTHY,) if HEALTHY in tags else marked or tags or ((HEALTHY,) if clear else ())
        if HEALTHY in tags and len(tags) > 1:
            labels = tags
    source.given_labels = _given_labels(source, labels, meanings)
    if not labels:
        is_blank = not (marked or entry.labels or source.doubt)  # as against one whose label is unknown
        return replace(photo, labels=(HEALTHY,)) if blank_is_healthy and is_blank else photo
    if HEALTHY in labels and (marked or len(labels) > 1):
        raise LeafscoutError("contradiction: labelled healthy, but it also has symptoms or a disease marked")
    if source.mask and HEALTHY not in labels and not marked:
        raise LeafscoutError(f"contradiction: labelled {labels[0]}, but its mask is empty")
    if marked and set(labels).isdisjoint(marked):
        raise LeafscoutError(f"contradiction: labelled {labels[0]}, but its annotation marks only {some(marked)}")
    labels = tuple(dict.fromkeys(labels + marked))
    return replace(
        photo,
        labels=labels,
        regions=tuple(found.regions),
        symptoms=symptoms.encoded(found.layers, labels) if found.layers.keys() & set(labels) else b"",
        tissues=symptoms.encoded(found.tissues, labels),
        is_outlined=not found.tissues.keys().isdisjoint(labels),
        shows_plant=PLANT in found.tissues,
    )
