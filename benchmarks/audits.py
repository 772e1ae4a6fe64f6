"""The safeguards, on real photos: the fast path, doubt, and the search for copies."""

import io
from collections import Counter

import numpy as np
from PIL import Image

import leafscout
from benchmarks.bench import COFFEE, Bench
from benchmarks.speed import standard
from leafscout.diagnosis.features import DecodedPhoto
from leafscout.diagnosis.first_stage import FirstStage, regions_in
from leafscout.diagnosis.model import Request
from leafscout.diagnosis.networks import Detector
from leafscout.diagnosis.regions import detector_frame, overlaps
from leafscout.photos.catalog import read_catalog
from leafscout.photos.copies import THUMBNAIL_SIDE, find_copies, thumbnail
from leafscout.photos.decoding import decode, pixels_of
from leafscout.photos.geometry import Size, grid, window_grid
from leafscout.training.validation.scoring import evidence_of


def fast_path(bench: Bench) -> dict:
    """The shipped path against every window scored by itself in f32, at the same threshold."""
    result = {}
    for name, settings in {"canopy": (), "mild": (COFFEE,)}.items():
        method = leafscout.load(bench.trained(name)).predictor(Request("patches"))
        photos = [p for p in read_catalog(bench.sets()[name][0], standard(*settings)).photos if p.split]
        sick = np.array([photo.label != "healthy" for photo in photos])
        fast, full = (
            np.array([evidence_of(way, photo, None).disease_score >= method.rule.threshold for photo in photos])
            for way in (method, method.in_full())
        )
        counts = {
            "lost": sick & full & ~fast,
            "others_changed": (fast != full) & ~(sick & full),
            "full_right": full == sick,
        }
        result[name] = {"photos": len(photos)} | {key: int(marks.sum()) for key, marks in counts.items()}
    return result


def placement(bench: Bench) -> dict:
    names = bench.only or ("canopy_by_lesions", "canopy_two_stage")
    return {
        name: _placed(bench, leafscout.load(bench.trained(name)).predictor(Request("two_stage")).detector)
        for name in names
    }


def _tile_corners(first: FirstStage, size_wh: Size) -> np.ndarray:
    if isinstance(first, Detector):
        scaled = detector_frame(size_wh, first.long_side, False)[1]
        tiles = grid(scaled, first.graph.size, first.overlap)
    else:
        scaled, tiles = window_grid(size_wh, first.tiles.window, first.tiles.backbone.size, first.tiles.overlap)
    return tiles[:, 2:] * size_wh[0] / scaled[0]


def _placed(bench: Bench, first: FirstStage) -> dict:
    """Lesions that the first stage finds in the test canopies, moved to each corner and onto tiles' edges. IoU 0.3."""
    photos = read_catalog(bench.test_canopies, standard()).photos
    size_wh, clean = photos[-1].picture.size_wh, decode(photos[-1].picture.file.path)
    edges = _tile_corners(first, size_wh)
    counts: dict[str, Counter] = {"corner": Counter(), "tile_edge": Counter()}
    for number, photo in enumerate([photo for photo in photos if photo.regions][:8]):
        pixels = decode(photo.picture.file.path)
        for region in regions_in(first, DecodedPhoto(pixels, size_wh)).xyxy[:1].astype(int):
            low, high = np.maximum(0, region[:2] - 40), np.minimum(size_wh, region[2:] + 40)
            piece, extent = pixels[low[1] : high[1], low[0] : high[0]], high - low
            spots = {"corner": [(size_wh - extent) * corner for corner in ((0, 0), (1, 0), (0, 1), (1, 1))]}
            spots["tile_edge"] = [np.minimum(edge - extent / 2, size_wh - extent) for edge in edges[number::17]]
            canvas = clean.copy()
            for x, y in np.array(spots["corner"] + spots["tile_edge"], int):
                canvas[y : y + extent[1], x : x + extent[0]] = piece
            found = regions_in(first, DecodedPhoto(canvas, size_wh)).xyxy
            for kind, origins in spots.items():
                hits = [(overlaps(region + np.tile(origin - low, 2), found) >= 0.3).sum() for origin in origins]
                counts[kind].update(f"found {count} times" for count in hits)
    return counts


def doubt(bench: Bench) -> dict:
    """The share of photos that a coffee model sends for review: unseen coffee, and every third of other crops."""
    result = {}
    for name, table in {"coffee": "test.csv", "mild": "unseen_mild.csv"}.items():
        model = leafscout.load(bench.trained(name))
        for path in (bench.data / "coffee" / table, bench.data / "potato" / "lab", bench.data / "blackgram"):
            rows = model.diagnose(path if path.is_file() else sorted(path.rglob("*.jpg"))[::3])
            result[f"{name} on {path.name}"] = {"photos": len(rows), "flagged": int(rows.needs_review.sum())}
    return result


def _planted(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flipped, turned, shrunk to between 30% and 100%, and saved at a quality from 40 to 95."""
    image, scale = Image.fromarray(np.rot90(pixels[:: rng.choice([1, -1])], rng.integers(4))), rng.uniform(0.3, 1)
    image = image.resize((round(image.width * scale), round(image.height * scale)))
    image.save(stream := io.BytesIO(), "JPEG", quality=int(rng.integers(40, 96)))
    return thumbnail(pixels_of(Image.open(stream), 3 * THUMBNAIL_SIDE / min(image.size)))


def copies(bench: Bench) -> dict:
    """A copy is planted for every fourth photo. `own` are pairs among the set's own photos."""
    rng, result = np.random.default_rng(0), {}
    for name in ("coffee", "tomato", "strawberry", "blackgram", "potato"):
        sources = read_catalog(bench.data / name, standard(COFFEE)).sources
        origins = [*range(len(sources)), *range(0, len(sources), 4)]
        small = [s.thumbnail for s in sources] + [_planted(decode(s.entry.path), rng) for s in sources[::4]]
        pairs = find_copies(small, list(map(str, range(len(small)))))
        own = {pair for pair in pairs if pair[1] < len(sources)}
        new = [tuple(sorted((origins[a], origins[b]))) for a, b in pairs if (a, b) not in own]
        found, false = sum(a == b for a, b in new), sum(a != b and (a, b) not in own for a, b in new)
        result[name] = {"planted": len(sources[::4]), "found": found, "false": false, "own": len(own)}
    return result
