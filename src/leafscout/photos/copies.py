"""Finds copies of one photo: resized, re-encoded, flipped, or turned by quarters."""

from collections.abc import Sequence

import cv2
import numpy as np

from leafscout.photos.decoding import resized

THUMBNAIL_SIDE = 40
FREQUENCIES = 5
UPPER_HALF = np.triu_indices(FREQUENCIES)
NEIGHBOURS = 6
OUTLINE_DISTANCE = 0.12
SAME_DETAIL = 0.85


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    return resized(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (THUMBNAIL_SIDE, THUMBNAIL_SIDE))


def _outline(small: np.ndarray) -> np.ndarray:
    """Coarse structure, alike under every flip and turn: those only change the DCT's signs, or transpose it."""
    strengths = np.abs(cv2.dct(small.astype(np.float32))[:FREQUENCIES, :FREQUENCIES])
    outline = (strengths + strengths.T)[UPPER_HALF][1:]
    return outline / (np.linalg.norm(outline) + 1)


def _detail(small: np.ndarray) -> np.ndarray:
    """Fine texture, with strong edges capped, or a leaf's outline on white would outweigh all that is on the leaf."""
    levels = small.astype(np.float32)
    detail = np.tanh((levels - cv2.blur(levels, (3, 3))) / 4)
    return detail / (np.linalg.norm(detail) + 1e-3)


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two thumbnails' detail, under the flip or turn that suits them best."""
    one, other = _detail(first), _detail(second)
    flips = [view[::down, ::across] for view in (other, other.T) for down in (1, -1) for across in (1, -1)]
    return float((np.reshape(flips, (8, -1)) @ one.ravel()).max())


def find_copies(thumbnails: Sequence[np.ndarray], digests: Sequence[str]) -> list[tuple[int, int]]:
    """Pairs of indices. A tree proposes a few candidates for each photo, so the time grows as n log n."""
    from scipy.spatial import KDTree

    first: dict[str, int] = {}
    pairs = [(first[digest], n) for n, digest in enumerate(digests) if first.setdefault(digest, n) != n]
    distinct = list(first.values())
    if len(distinct) < 2:
        return pairs
    outlines = np.array([_outline(thumbnails[n]) for n in distinct])
    _, near = KDTree(outlines).query(outlines, NEIGHBOURS + 1, eps=1, distance_upper_bound=OUTLINE_DISTANCE, workers=-1)
    candidates = {
        (distinct[min(one, other)], distinct[max(one, other)])
        for one, row in enumerate(near.tolist())
        for other in row
        if one != other < len(distinct)
    }
    return pairs + [(a, b) for a, b in sorted(candidates) if likeness(thumbnails[a], thumbnails[b]) >= SAME_DETAIL]
