"""Which files are masks, and which photo an annotation belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from leafscout.photos.names import canonical

MASK_FOLDERS = {"mask", "masks", "labels", "annotations", "segmentationclass"}
# Folders that tools make, which name neither a label nor a field.
CONTAINERS = MASK_FOLDERS | {
    *("data", "data_annotated", "default", "image", "images", "img", "imgs", "jpegimages", "obj_train_data", "photos"),
    *("dcim", "test", "train", "train2017", "val", "val2017", "valid", "validation", "unlabeled", "unlabelled"),
}
MASK_ENDING = re.compile(r"[_\-. ]mask$", re.IGNORECASE)


def _folders(path: Path, root: Path) -> list[str]:
    return [part.lower() for part in path.parts[len(root.parts) : -1]]


def is_rendering(path: Path, root: Path) -> bool:
    """Pictures of annotations, and instance maps, which exports hold beside the real thing."""
    return any(name == "segmentationobject" or name.endswith("visualization") for name in _folders(path, root))


def is_mask(path: Path, root: Path, other_images: set[str]) -> bool:
    """`other_images` are the paths, without their endings, of the images that are not PNG."""
    if MASK_ENDING.search(path.stem) or not MASK_FOLDERS.isdisjoint(_folders(path, root)):
        return True
    return path.suffix.lower() == ".png" and str(path.with_suffix("")) in other_images


def folded(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).casefold()


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    return next(
        (n for n, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]),
        min(len(first), len(second)),
    )


def _telling(parts: Sequence[str]) -> list[str]:
    """Folder names from the innermost out, less those that differ between a photo and its annotation."""
    plain = MASK_FOLDERS | {"images", "jpegimages", "photos"}
    return [part for part in map(canonical, reversed(parts)) if part not in plain]


class PhotoIndex:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.by_stem = defaultdict(list)
        for number, path in enumerate(paths):
            self.by_stem[folded(path.stem)].append(number)

    def find(self, annotation: Path, named: str) -> list[int]:
        """The photos that fit best the name given inside the annotation or, without one, the annotation's own."""
        wanted = PurePosixPath(named.replace("\\", "/")) if named else annotation
        stems = (wanted.stem, MASK_ENDING.sub("", wanted.stem), PurePosixPath(wanted.stem).stem)
        candidates = next((self.by_stem[folded(stem)] for stem in stems if folded(stem) in self.by_stem), [])
        if len(candidates) < 2:
            return candidates

        def fit(number: int) -> tuple[int, int, bool]:
            path = self.paths[number]
            inner = _shared(_telling(path.parts[:-1]), _telling(wanted.parts[:-1]))
            return inner, _shared(path.parts, annotation.parts), path.name in (wanted.name, wanted.stem)

        fits = [fit(number) for number in candidates]
        best = max(fits)
        return [number for number, score in zip(candidates, fits, strict=True) if score == best]
