"""What a folder's name says: a split, nothing at all, or something of the user's own."""

import functools
import re

from leafscout.photos.names import canonical, words_of

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
MASK_WORDS = {"mask", "label", "annotation", "segmentation", "segmentationclass", "seg", "gt", "truth", "groundtruth"}
# A name made only of these is a tool's or a camera's, and is neither a label nor a field.
PLAIN_WORDS = {
    *("image", "img", "jpegimage", "photo", "picture", "pic", "dcim", "jpg", "jpeg", "png", "json", "xml", "txt"),
    *("data", "dataset", "set", "obj", "default", "annotated", "unlabeled", "unlabelled", "labeled", "labelled"),
    *(
        "original",
        "raw",
        "rgb",
        "binary",
        "ground",
        "new",
        "untitled",
        "folder",
        "copy",
        "camera",
        "roll",
        "ann",
        "input",
    ),
    *("unsorted", "unclassified", "misc"),
    *MASK_WORDS,
    *SPLIT_WORDS,
}
CAMERA_FOLDER = re.compile(r"[1-9]\d\d(?=.*[A-Z_])[A-Z0-9_]{5}")  # as in 100CANON
NUMBERED_PLACE = re.compile(r"(batch|task|job|part|day|week|visit|field|site|block|plot|row|plant)_?\d+")
DATE = re.compile(r"(19|20)\d\d([-_. ]?\d\d[-_. ]?\d\d)?|\d\d?[-_. ]\d\d?[-_. ](19|20)\d\d")


def _singulars(name: str) -> list[str]:
    return [word if word.endswith("ss") else word.removesuffix("s") for word in words_of(name)]


@functools.lru_cache(maxsize=4096)
def says_nothing(name: str) -> bool:
    """Such as `train_images`, `obj_Test_data`, `100CANON` or `New folder (2)`. But `dataset_2` may be a field."""
    words = _singulars(name)
    if name == ".." or CAMERA_FOLDER.fullmatch(name):
        return True
    is_numbered = re.search(r"\d", name) and {"folder", "copy", *SPLIT_WORDS}.isdisjoint(words)
    return bool(words) and PLAIN_WORDS.issuperset(words) and not is_numbered


def split_in(name: str) -> str:
    """train, val or test, where a word in the name is one."""
    return next((SPLIT_WORDS[word] for word in words_of(name) if word in SPLIT_WORDS), "")


@functools.lru_cache(maxsize=4096)
def own_names(folder: str) -> tuple[str, ...]:
    """The parts of a path that the user chose, from the outermost."""
    return tuple(part for part in folder.split("/") if part and not says_nothing(part))


@functools.lru_cache(maxsize=4096)
def landmarks(folder: str) -> frozenset[str]:
    """What tells this folder from another in which files have the same names: its own names, and its split."""
    splits = {split_in(part) for part in folder.split("/") if says_nothing(part)}
    return frozenset({*map(canonical, own_names(folder)), *splits} - {""})


@functools.lru_cache(maxsize=4096)
def is_for_masks(folder: str) -> bool:
    words = {part: set(_singulars(part)) for part in folder.split("/")}
    return any("mask" in found or (says_nothing(part) and found & MASK_WORDS) for part, found in words.items())
