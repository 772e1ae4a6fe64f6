"""The safeguards, on real photos: the fast path, doubt, the search for copies, and `suggest`."""

import io
from collections import Counter

import numpy as np
from PIL import Image

import leafscout
from benchmarks.bench import COFFEE, Bench
from benchmarks.speed import standard
from leafscout.diagnosis.detection import find_regions
from leafscout.diagnosis.model import Request
from leafscout.diagnosis.novelty import novelty, placed
from leafscout.diagnosis.regions import detector_frame, overlaps
from leafscout.lifecycle.suggestions import rank
from leafscout.photos.catalog import read_catalog
from leafscout.photos.copies import THUMBNAIL_SIDE, find_copies, thumbnail
from leafscout.photos.decoding import decode, pixels_of
from leafscout.photos.geometry import grid
from leafscout.training.cache import OWN_FOLDER
from leafscout.training.drivers import run_here
from leafscout.training.gallery import description_job, make_gallery
from leafscout.training.methods.classifier import ClassifierRecipe, fit_classifier
from leafscout.training.networks.fitting import NetworkRecipe, backbone_job
from leafscout.training.networks.imagenet import imagenet_weights
from leafscout.training.validation.metrics import macro_f1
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
    """Lesions that the first stage finds in the test canopies, moved to each corner and onto tiles' edges. IoU 0.3."""
    detector = leafscout.load(bench.trained("canopy_two_stage")).predictor(Request("two_stage")).detector
    photos = read_catalog(bench.test_canopies, standard()).photos
    size_wh, clean = photos[-1].picture.size_wh, decode(photos[-1].picture.file.path)
    scaled = detector_frame(size_wh, detector.long_side, False)[1]
    edges = grid(scaled, detector.graph.size, detector.overlap)[:, 2:] * size_wh[0] / scaled[0]
    counts: dict[str, Counter] = {"corner": Counter(), "tile_edge": Counter()}
    for number, photo in enumerate([photo for photo in photos if photo.regions][:8]):
        pixels = decode(photo.picture.file.path)
        for region in find_regions(pixels, size_wh, detector).xyxy[:1].astype(int):
            low, high = np.maximum(0, region[:2] - 40), np.minimum(size_wh, region[2:] + 40)
            piece, extent = pixels[low[1] : high[1], low[0] : high[0]], high - low
            spots = {"corner": [(size_wh - extent) * corner for corner in ((0, 0), (1, 0), (0, 1), (1, 1))]}
            spots["tile_edge"] = [np.minimum(edge - extent / 2, size_wh - extent) for edge in edges[number::17]]
            canvas = clean.copy()
            for x, y in np.array(spots["corner"] + spots["tile_edge"], int):
                canvas[y : y + extent[1], x : x + extent[0]] = piece
            found = find_regions(canvas, size_wh, detector).xyxy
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


def suggest(bench: Bench) -> dict:
    """From 4 coffee photos a label, the classifier's test macro F1 after two rounds of 15 more labels; five seeds."""
    params = standard(COFFEE)
    pool, test = (read_catalog(bench.data / "coffee" / name, params).photos for name in ("train.csv", "test.csv"))
    cache, spec = bench.cache, params.classifier.backbone
    frozen = backbone_job(cache, spec).result()
    networks = NetworkRecipe(cache, spec, imagenet_weights(spec), frozen, params.classifier.training, 0)
    recipe = ClassifierRecipe(networks, params.classifier, params.validation)
    backbone = backbone_job(cache, params.patches.backbone).result()
    run_here("Cutting views", [recipe.views(photo).job for photo in pool], 2)
    appearances = {photo: description_job(cache, photo, backbone).result().appearance for photo in pool}

    def verdicts(train: list, photos: list) -> list:
        method = cache.call(fit_classifier, train, recipe).predictor
        return [method.decide(evidence_of(method, photo, cache)) for photo in photos]

    def suggested(train: list, rest: list) -> list[int]:
        gallery = cache.call(make_gallery, cache, train, backbone, OWN_FOLDER)
        doubts = np.array([1 - verdict.confidence for verdict in verdicts(train, rest)])
        novelties, places = (
            np.array([way(gallery, appearances[photo]) for photo in rest]) for way in (novelty, placed)
        )
        return rank(doubts, novelties, places, 15)

    result: dict[str, list[float]] = {"suggested": [], "random": []}
    for seed in range(5):
        order = [pool[n] for n in np.random.default_rng(seed).permutation(len(pool))]
        first = [p for label in sorted({p.label for p in pool}) for p in [q for q in order if q.label == label][:4]]
        for name, choose in {"suggested": suggested, "random": lambda *_: range(15)}.items():
            train = list(first)
            for _ in range(2):
                rest = [photo for photo in order if photo not in train]
                train += [rest[n] for n in choose(train, rest)]
            result[name].append(round(macro_f1(test, [verdict.diagnosis for verdict in verdicts(train, test)]), 3))
    return result
