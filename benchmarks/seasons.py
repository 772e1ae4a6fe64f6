"""Seeded seasons of retraining through the real gate. A model's true score is on photos that the station never gets."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.bench import COFFEE, Bench
from benchmarks.season_models import Measured, Trainer, bundle_of
from leafscout.diagnosis.bundle import Bundle, CropModel
from leafscout.diagnosis.features import crop_features
from leafscout.lifecycle.gate.answers import ModelAnswers, answers_of
from leafscout.lifecycle.gate.contradiction import contradiction
from leafscout.lifecycle.gate.gate_set import choose_gate
from leafscout.lifecycle.gate.verdict import judge
from leafscout.params import Params
from leafscout.params_file import params_text, parse_params
from leafscout.photos.catalog import read_catalog
from leafscout.photos.decoding import jpeg_scale
from leafscout.photos.geometry import frame_box
from leafscout.photos.names import Meanings
from leafscout.photos.record import HEALTHY, Photo
from leafscout.training.context import by_crop
from leafscout.training.gallery import description_job
from leafscout.training.networks.fitting import backbone_job
from leafscout.training.validation.metrics import macro_f1
from leafscout.training.validation.scoring import StoredPhoto
from leafscout.training.validation.splits import deal

NIGHTS = 8  # in a season
EVENTS = {
    "good": 6,
    "swapped": 2,
    "shuffled": 1,
    "careless": 1,
    "wrong corrections": 0.5,
    "bad setting": 1,
    "new class": 2,
    "rename": 1,
    "new crop": 1,
}
RENAMED = "_renamed"


@dataclass(frozen=True)
class Trial:
    """One crop's new model. The gaps are in true macro F1."""

    promoted: bool
    over_champion: float
    over_best: float  # the best champion so far


@dataclass(frozen=True)
class Night:
    event: str
    held: bool | None  # whether the batch waited in the inbox; None where none came that way
    trials: dict[str, Trial]  # by crop, but for one that is new or whose model is the same as last night's
    reason: str


class Station:
    """It starts with one crop, less one disease if there are enough, and perhaps with four pins or careless labels."""

    def __init__(self, crops: dict[str, list[Photo]], trainer: Trainer, seed: int) -> None:
        self.trainer, self.rng, self.meanings = trainer, np.random.default_rng(seed), Meanings(trainer.params.labels)
        self.supply, self.truth = [], []
        for photos in crops.values():
            for photo, side in zip(photos, deal(photos, 2, seed), strict=True):
                (self.truth if side else self.supply).append(photo)
        self.supply = [self.supply[n] for n in self.rng.permutation(len(self.supply))]
        self.true_labels = {photo.digest: photo.label for photo in self.supply}
        self.crop, self.next_crop = (list(crops)[(seed + step) % len(crops)] for step in (0, 1))
        labels = sorted({photo.label for photo in crops[self.crop]})
        self.later = self.rng.choice([label for label in labels if label != HEALTHY]) if len(labels) > 2 else ""
        self.kinds = {(self.crop, label) for label in labels if label != self.later}
        self.batches, self.renamed, self.photos = 0, "", []
        self._add(self._first_batch(self.kinds))
        if self.rng.random() < 0.3:
            self._add([replace(photo, split="test") for photo in self._take(self.kinds, 4)])
        self.champion = self.best = self.last = trainer.train(self.photos)
        self.champions = [self.champion]

    def _take(self, kinds: set[tuple[str, str]], count: int) -> list[Photo]:
        taken = [photo for photo in self.supply if (photo.crop, photo.label) in kinds][:count]
        self.supply = [photo for photo in self.supply if photo not in taken]
        return taken

    def _first_batch(self, kinds: set[tuple[str, str]]) -> list[Photo]:
        each = int(self.rng.integers(5, 12))
        return [photo for kind in sorted(kinds) for photo in self._take({kind}, each)]

    def _spoilt(self, batch: list[Photo], event: str) -> list[Photo]:
        labels = [photo.label for photo in batch]
        if event == "swapped" and len(set(labels)) > 1:
            (one, _), (other, _) = Counter(labels).most_common(2)
            labels = [{one: other, other: one}.get(label, label) for label in labels]
        elif event in ("shuffled", "careless"):
            chosen = self.rng.random(len(batch)) < (1 if event == "shuffled" else 0.4)
            labels = np.where(chosen, self.rng.permutation(labels), labels).tolist()
        return [replace(photo, labels=(label,)) for photo, label in zip(batch, labels, strict=True)]

    def _spoilt_by_crop(self) -> list[Photo]:
        return [photo for photos in by_crop(self.photos).values() for photo in self._spoilt(photos, "careless")]

    def _as_named(self, photos: Sequence[Photo]) -> list[Photo]:
        return [replace(one, labels=(one.label + RENAMED,)) if one.label == self.renamed else one for one in photos]

    def _answers(self, bundle: Bundle, batch: Sequence[Photo] = ()) -> ModelAnswers:
        return answers_of(bundle, self._as_named([*self.photos, *batch]), self.meanings, self.trainer.ask)

    def _add(self, batch: Sequence[Photo]) -> None:
        self.batches += 1
        self.photos += [replace(photo, batch=self.batches) for photo in batch]

    def _true_score(self, crop: str, model: CropModel) -> float:
        photos = [photo for photo in self.truth if photo.crop == crop and (crop, photo.label) in self.kinds]
        return macro_f1(photos, [label.removesuffix(RENAMED) for label in self.trainer.diagnose(model, photos)])

    def _trial(self, crop: str, model: CropModel, promoted: bool) -> Trial:
        score = self._true_score(crop, model)
        earlier = [self._true_score(crop, one.crops[crop]) for one in self.champions if crop in one.crops]
        return Trial(promoted, score - earlier[-1], score - max(earlier))

    def _batch_for(self, event: str) -> list[Photo]:
        batch, new = self._take(self.kinds, int(self.rng.integers(10, 25))), set()
        if event == "new class" and self.later:
            new = {(self.crop, self.later)}
        elif event == "new crop":
            new = {(photo.crop, photo.label) for photo in self.supply if photo.crop == self.next_crop}
        elif event == "rename" and not self.renamed:
            self.renamed = max(label for _, label in self.kinds if label != HEALTHY)
        batch += self._first_batch(new - self.kinds)
        self.kinds |= new
        return self._spoilt(batch, event)

    def _receive(self, event: str) -> bool | None:
        """Half of the batches come by the inbox. Of those that wait there, a person adds the right ones."""
        batch, held = self._batch_for(event), None
        if self.rng.random() < 0.5:
            named = self._as_named
            held = bool(contradiction(named(batch), named(self.photos), self._answers(self.champion, batch)))
        if not held or all(photo.label == self.true_labels[photo.digest] for photo in batch):
            self._add(batch)
        return held

    def night(self) -> Night:
        params, held = self.trainer.params.promotion, None
        event = self.rng.choice(list(EVENTS), p=np.divide(list(EVENTS.values()), sum(EVENTS.values())))
        if any(photo.label != self.true_labels[photo.digest] for photo in self.photos) and self.rng.random() < 0.4:
            event = "corrections"
            self.photos = [replace(photo, labels=(self.true_labels[photo.digest],)) for photo in self.photos]
        elif event == "wrong corrections":
            self.photos = self._spoilt_by_crop()
        else:
            held = self._receive(event)
        aside = choose_gate(self.photos, set(self.champion.trained_on), params.gate_share)
        self.photos = [replace(photo, split="gate") if photo.name in aside else photo for photo in self.photos]
        photos = self._as_named(self.photos)
        challenger = self.trainer.train(photos, int(self.rng.integers(20, 300)) if event == "bad setting" else None)
        ruling = judge(photos, *map(self._answers, (self.champion, challenger, self.best)), params)
        trials = {
            crop: self._trial(crop, challenger.crops[crop], crop in ruling.promoted)
            for crop in sorted(self.champion.crops.keys() & self.last.crops.keys() & challenger.crops.keys())
            if challenger.crops[crop].predictor != self.last.crops[crop].predictor
        }
        self.champion, self.best, self.last = bundle_of(ruling.champion), bundle_of(ruling.best), challenger
        self.champions.append(self.champion)
        return Night(str(event), held, trials, ruling.reason)


def simulate(photos: Sequence[Photo], measured: dict[str, Measured], params: Params, seeds: range) -> list[list[Night]]:
    seasons = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            station = Station(by_crop(photos), Trainer(measured, params, Path(folder)), seed)
            seasons.append([station.night() for _ in range(NIGHTS)])
    return seasons


def _trials_by_crop(seasons: Sequence[Sequence[Night]]) -> Iterator[list[Trial]]:
    for season in seasons:
        for crop in sorted({crop for night in season for crop in night.trials}):
            yield [night.trials[crop] for night in season if crop in night.trials]


def tally(seasons: Sequence[Sequence[Night]]) -> dict[str, tuple[int, int]]:
    """Each as a count, and out of how many."""
    nights = [night for season in seasons for night in season]
    trials = [trial for night in nights for trial in night.trials.values()]
    events = {
        "promoted": [trial.promoted for trial in trials],
        "5 points worse, promoted": [trial.promoted for trial in trials if trial.over_best <= -0.05],
        "10 points better, promoted at once": [trial.promoted for trial in trials if trial.over_champion >= 0.1],
        "10 points better, promoted within two batches": [
            any(later.promoted for later in series[number : number + 3])
            for series in _trials_by_crop(seasons)
            for number, trial in enumerate(series[:-2])
            if trial.over_champion >= 0.1
        ],
    }
    for night in nights:
        if night.held is not None:
            kind = night.event if night.event in ("swapped", "shuffled", "careless") else "right"
            events.setdefault(f"{kind} batches held in the inbox", []).append(night.held)
    return {name: (sum(found), len(found)) for name, found in events.items()}


def measure_sets(bench: Bench, params: Params) -> tuple[list[Photo], dict[str, Measured]]:
    """Each real set as a crop of its own, with one view of each photo."""
    cache, sets, photos, measured = bench.cache, bench.sets(), [], {}
    whole, small = (backbone_job(cache, part.backbone).result() for part in (params.classifier, params.patches))
    for crop in ("coffee", "blackgram", "potato", "strawberry", "tomato"):
        for photo in read_catalog(sets[crop][0], params).photos:
            size_wh = photo.picture.size_wh
            stored = StoredPhoto(photo.picture, jpeg_scale(whole.size / min(size_wh)), cache)
            features = stored.measure(crop_features, whole, frame_box(size_wh, False)[None])[0, 0].astype(np.float32)
            measured[photo.digest] = Measured(features, description_job(cache, photo, small).result().appearance)
            photos.append(Photo(f"{crop}/{photo.name}", photo.picture, photo.labels[:1], crop=crop, unit=photo.unit))
    return photos, measured


def gate(bench: Bench) -> dict[str, tuple[int, int]]:
    """The gate's rules were chosen on seeds below 2,000."""
    params = parse_params(params_text("standard", [COFFEE]))
    return tally(simulate(*measure_sets(bench, params), params, range(2000, 2050)))
