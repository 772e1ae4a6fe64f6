"""Sorts a folder's images into photos and masks by what they show. A name decides only where that does not."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from leafscout.photos import decoding
from leafscout.photos.entry import Entry, Listing
from leafscout.photos.folder_names import is_for_masks
from leafscout.photos.inspection import Content, Inspection, in_threads, inspect
from leafscout.photos.inventory import suffix_of
from leafscout.photos.names import folded
from leafscout.photos.shots import shot_of

SUFFIXES = decoding.SUFFIXES | decoding.OTHER_SUFFIXES
MASK_WORD = r"(masks?|seg|segmentation|gt|labels?|ann|annotation|binary)"
MASK_AFFIX = re.compile(rf"[_\-. ]{MASK_WORD}$|^{MASK_WORD}[_\-. ]", re.IGNORECASE)
# Pictures of annotations, and maps of instances, which exports hold beside the real thing.
RENDERING = re.compile(
    r"(^|/)(segmentationobject|[^/]*visualization|overlays?)/|_overlay\.\w+$|_json/(img|label(_viz)?)\.png$", re.I
)
LOSSLESS = (".png", ".tif", ".tiff", ".bmp")


def stem_of(name: str) -> str:
    file = name.rpartition("/")[2]
    return folded(file.rpartition(".")[0] or file)


def and_other_files(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The images among these files, and the rest."""
    pictures: list[str] = []
    others: list[str] = []
    for name in names:
        (pictures if suffix_of(name) in SUFFIXES else others).append(name)
    return pictures, others


def _shown(image: Entry) -> Content:
    return image.inspection.content if image.inspection else "photo"


def is_surely_a_mask(name: str, inspection: Inspection | None) -> bool:
    """A JPEG that looks like one may be a flash photo at night."""
    return bool(inspection and inspection.content == "mask" and suffix_of(name) in LOSSLESS)


def stems_for(name: str) -> tuple[str, ...]:
    """What the photo of this annotation could be called: a.json, a.jpg.json and a_mask.png are all for a.jpg."""
    stem = stem_of(name)
    return stem, MASK_AFFIX.sub("", stem), stem_of(stem) if suffix_of(stem) in SUFFIXES else stem


def _is_named_as_mask(image: Entry) -> bool:
    return is_for_masks(image.folder) or bool(MASK_AFFIX.search(stem_of(image.name)))


def _candidates(names: Sequence[str], root: Path, listing: Listing) -> list[Entry]:
    readable = {name.rpartition(".")[0] for name in names if suffix_of(name) in decoding.SUFFIXES}
    images = []
    for name in names:
        if RENDERING.search(name):
            listing.not_read(name, "a picture that a tool made from the annotations, which are read instead")
        elif suffix_of(name) in decoding.OTHER_SUFFIXES and name.rpartition(".")[0] in readable:
            listing.not_read(name, "the same photo is beside it in a format that is read")
        else:
            images.append(Entry(name, root / name))
    return images


def _without_bands(photos: list[Entry], listing: Listing) -> list[Entry]:
    """A multispectral camera saves each band beside the colour photo."""
    bands = {photo.name for photo in photos if photo.inspection and photo.inspection.is_one_band}
    in_colour = {shot_of(photo.name) for photo in photos if photo.name not in bands} - {""} if bands else set()
    spare = {name for name in bands if shot_of(name) in in_colour}
    for name in sorted(spare):
        listing.not_read(name, "one band of a shot whose colour photo is read")
    return [photo for photo in photos if photo.name not in spare]


def sort_images(
    names: Sequence[str], root: Path, listing: Listing, inspect_all: bool = True
) -> tuple[list[Entry], list[Entry]]:
    """The photos and the masks. Without `inspect_all`, an image is decoded only if its name suggests a mask."""
    images = _candidates(names, root, listing)
    namesakes = defaultdict(list)
    for image in images:
        if not _is_named_as_mask(image):
            namesakes[stem_of(image.name)].append(image)

    def others_of(image: Entry) -> list[Entry]:
        return [other for one in set(stems_for(image.name)) for other in namesakes.get(one, ()) if other is not image]

    def is_suspect(image: Entry) -> bool:
        suffix = suffix_of(image.name)
        is_beside = suffix in LOSSLESS and any(suffix_of(other.name) != suffix for other in others_of(image)[:20])
        return is_beside or _is_named_as_mask(image)

    def is_mask(image: Entry) -> bool:
        if _is_named_as_mask(image):
            return _shown(image) != "photo" or bool(others_of(image))
        if is_surely_a_mask(image.name, image.inspection):
            return True
        return _shown(image) != "photo" and any(_shown(other) == "photo" for other in others_of(image))

    suspects = images if inspect_all else list(filter(is_suspect, images))
    found = in_threads(inspect, [image.path for image in suspects], "Reading photos")
    for image, result in zip(suspects, found, strict=True):
        if isinstance(result, str):
            image.fault = result
        else:
            image.inspection = result
    masks = {image.name: image for image in suspects if is_mask(image)}
    return _without_bands([image for image in images if image.name not in masks], listing), list(masks.values())
