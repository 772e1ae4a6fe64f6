"""A bundle in use: what `leafscout.load` returns, and what the commands and the served model call."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from leafscout.console import progress
from leafscout.diagnosis.bundle import CropModel, bundle_digest, open_bundle
from leafscout.diagnosis.decision import threshold_for
from leafscout.diagnosis.familiarity import scaled, unfamiliarity
from leafscout.diagnosis.features import DecodedPhoto
from leafscout.diagnosis.inputs import Given, NewPhoto, new_photos
from leafscout.diagnosis.marking import WIDTH
from leafscout.diagnosis.novelty import appearance, novelty, placed
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.quality import faults, quality_of
from leafscout.diagnosis.results import COLUMNS, Diagnosis, Finding, carried_columns
from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import opened, pixels_of, upright_size
from leafscout.photos.geometry import Size
from leafscout.photos.metadata import Capture, read_capture
from leafscout.photos.record import HEALTHY

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
AT_ONCE = 3  # photos: while one is decoded, others keep the network busy


@dataclass(frozen=True)
class Request:
    method: str | None = None  # by default, the one that validated best
    crop: str | None = None  # for photos whose table names none
    sensitivity: float | None = None


def _decoded(photo: NewPhoto, scale_for: Callable[[Size], float]) -> tuple[DecodedPhoto, Capture]:
    with opened(photo.source) as image:
        size_wh, capture = upright_size(image), read_capture(image)
        return DecodedPhoto(pixels_of(image, scale_for(size_wh)), size_wh), capture


def _likeness(model: CropModel, photo: DecodedPhoto, diagnosis: str) -> tuple[np.ndarray, float]:
    """The photo's features, in units that suit distances, and its novelty."""
    if not model.familiarity:
        features = appearance(model.gallery.backbone, photo)
        return placed(model.gallery, features), novelty(model.gallery, features)
    features = model.familiarity.viewer.features(photo).mean(0)
    return scaled(model.familiarity, features), unfamiliarity(model.familiarity, features, diagnosis)


def _faults(model: CropModel, photo: DecodedPhoto) -> list[str]:
    return faults(photo.measure(quality_of, model.quality.side), model.quality.least) if model.quality else []


class Model:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.bundle = open_bundle(folder, exact=os.environ.get("LEAFSCOUT_PRECISION", "").lower() == "f32")
        self.name = f"{name} {bundle_digest(folder)}"

    def crop_model(self, crop: str | None) -> CropModel:
        crops = self.bundle.crops
        if not crop and len(crops) == 1:
            return next(iter(crops.values()))
        name = self.bundle.crop_named(crop or "")
        if name is None:
            asked = f"no crop `{crop}`" if crop else "several crops"
            raise LeafscoutError(f"this model has {asked}: give --crop or a `crop` column, one of {', '.join(crops)}")
        return crops[name]

    def predictor(self, request: Request, crop: str = "") -> Predictor:
        model = self.crop_model(crop or request.crop)
        name = request.method or model.default
        if name not in model.methods:
            raise LeafscoutError(f"this model has no method `{name}`; it has {', '.join(model.methods)}")
        return model.methods[name]

    def _find(self, photo: NewPhoto, request: Request) -> Finding:
        predictor = self.predictor(request, photo.crop)
        model = self.crop_model(photo.crop or request.crop)
        measurer, threshold = model.measurer, predictor.rule.threshold
        if request.sensitivity is not None:
            threshold, _ = threshold_for(predictor.rule, request.sensitivity)
        decoded, capture = _decoded(photo, predictor.decode_scale)
        if measurer:
            decoded = measurer.alongside(decoded, predictor)
        own_scale = predictor.decode_scale(decoded.size_wh)
        by_scale = {own_scale: decoded}

        def decoded_for(scale_for: Callable[[Size], float]) -> DecodedPhoto:
            """Each method sees the photo at the size that it was validated on."""
            scale = scale_for(decoded.size_wh)
            if scale not in by_scale:
                by_scale[scale] = _decoded(photo, scale_for)[0]
            return by_scale[scale]

        evidence = predictor.gather(decoded)
        verdict = predictor.decide(evidence, threshold)
        amount, second_opinion = evidence.amount, None
        if measurer and not amount:
            measured = measurer.gather(decoded_for(measurer.decode_scale))
            amount, second_opinion = measured.amount, measurer.decide(measured)
        if amount and verdict.diagnosis == HEALTHY:
            amount = amount.cleared()
        viewed = decoded
        if model.familiarity and model.familiarity.viewer.decode_scale(decoded.size_wh) > own_scale:
            viewed = decoded_for(model.familiarity.viewer.decode_scale)
        features, unlikeness = _likeness(model, viewed, verdict.diagnosis)
        return Finding(
            photo=decoded,
            evidence=evidence,
            threshold=threshold,
            verdict=verdict,
            predictor=predictor,
            appearance=features,
            novelty=unlikeness,
            faults=_faults(model, decoded),
            capture=photo.stated.over(capture),
            amount=amount,
            measurer=measurer,
            second_opinion=second_opinion,
        )

    def examine(
        self, photos: Sequence[NewPhoto], request: Request, use: Callable[[int, Finding], T]
    ) -> Iterator[tuple[Diagnosis, T | None]]:
        """Each photo's row, in order, with what `use` makes of its number and finding. Few are in memory at once."""
        if not all(photo.crop for photo in photos):
            self.predictor(request)  # a request that no photo could meet fails at once

        def work(number: int, photo: NewPhoto) -> tuple[Diagnosis, T | None]:
            crop = photo.crop or request.crop
            try:
                found = self._find(photo, request)
            except LeafscoutError as error:
                return Diagnosis.failed(str(error), photo, self.name, crop), None
            return Diagnosis.of(found, photo, self.name, crop), use(number, found)

        def in_order(pool: ThreadPoolExecutor) -> Iterator[tuple[Diagnosis, T | None]]:
            running: deque[Future] = deque()
            for number, photo in enumerate(photos):
                running.append(pool.submit(work, number, photo))
                if len(running) > 2 * AT_ONCE:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

        # BLAS's idle threads would spin on the cores that the network needs.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(AT_ONCE) as pool:
            yield from progress(in_order(pool), "Diagnosing", len(photos))

    def rows(
        self,
        paths: Given | Iterable[Given],
        method: str | None = None,
        crop: str | None = None,
        sensitivity: float | None = None,
    ) -> list[Diagnosis]:
        """A row for each photo. Give paths of photos, folders or tables; files' bytes; PIL images; or RGB arrays."""
        examined = self.examine(new_photos(paths), Request(method, crop, sensitivity), lambda *_: None)
        return [row for row, _ in examined]

    def diagnose(
        self,
        paths: Given | Iterable[Given],
        method: str | None = None,
        crop: str | None = None,
        sensitivity: float | None = None,
    ) -> "pd.DataFrame":
        """The same rows as a table, with the columns of diagnoses.csv."""
        try:
            import pandas as pd
        except ModuleNotFoundError:
            raise LeafscoutError("a kit comes without pandas: install it, or call `rows` instead") from None
        rows = self.rows(paths, method, crop, sensitivity)
        return pd.DataFrame([row.cells for row in rows], columns=[*COLUMNS, *carried_columns(rows)])

    def mark(
        self,
        photo: Given,
        method: str | None = None,
        crop: str | None = None,
        sensitivity: float | None = None,
        width: int = WIDTH,
    ) -> Image.Image:
        """One photo with its evidence drawn on it, as the diagnosis page shows it. `width` is of its longer side."""
        photos = new_photos(photo)
        if len(photos) != 1:
            raise LeafscoutError(f"`mark` takes one photo, and was given {len(photos)}")
        canvas, _ = self._find(photos[0], Request(method, crop, sensitivity)).marked(width)
        return Image.fromarray(canvas)
