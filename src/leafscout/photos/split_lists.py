"""The test photos that an export names apart from its folders."""

import re
from pathlib import Path

from leafscout.photos.entry import Listing
from leafscout.photos.folder_names import says_nothing, split_in
from leafscout.photos.formats.class_lists import ClassList
from leafscout.photos.formats.documents import read_text
from leafscout.photos.images import stem_of
from leafscout.photos.inventory import suffix_of
from leafscout.photos.pairing import PhotoIndex

WITH_A_LABEL = re.compile(r"\.(jpe?g|png|tiff?|bmp)[ \t,;]+\S", re.IGNORECASE)


def _split_of(name: str) -> str:
    stem = stem_of(name)
    return split_in(stem) if says_nothing(stem) else ""


def is_named_as_split_list(name: str) -> bool:
    """Such as darknet's train.txt, or VOC's ImageSets/Main/test.txt."""
    return suffix_of(name) == ".txt" and ("imagesets/" in name.lower() or bool(_split_of(name)))


def read_split_list(name: str, root: Path, index: PhotoIndex, listing: Listing) -> bool:
    """False where the file is something else, such as the annotation of test1.jpg or a list of labels."""
    if not is_named_as_split_list(name) or index.find(name):
        return False
    text = read_text(root / name)
    if WITH_A_LABEL.search(text):
        return False
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    for line in lines if _split_of(name) == "test" else ():
        matches = index.find("", line)
        if len(matches) == 1:
            listing.entries[matches[0]].split = "test"
            listing.took("test photos", name)
        elif matches:
            listing.stop(f"{name} lists {line} as a test photo, but several photos have that name")
        else:
            listing.not_read(name, f"its line {line}, which is no photo here")
    return True


def pin_test_folder(listing: Listing, classes: ClassList) -> None:
    folder = "/".join(part for part in classes.test_folder.split("/") if part.strip("."))
    for entry in listing.entries if folder else ():
        if f"/{folder}/" in f"/{entry.name}":
            entry.split = "test"
            listing.took("test photos", classes.path.name)
