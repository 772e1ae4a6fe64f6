"""A bundle in use: what `leafscout.load` returns, and what the commands and the served model call."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PIL import Image
from threadpoolctl import threadpool_limits

from leafscout.console import progress
from leafscout.diagnosis.bundle import CropModel, bundle_digest, open_bundle
from leafscout.diagnosis.decision import threshold_for
from leafscout.diagnosis.features import DecodedPhoto
from leafscout.diagnosis.inputs import Given, NewPhoto, new_photos
from leafscout.diagnosis.marking import WIDTH
from leafscout.diagnosis.novelty import appearance, novelty
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.results import COLUMNS, Diagnosis, Finding
from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import opened, pixels_of, upright_size
from leafscout.photos.metadata import read_capture

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
AT_ONCE = 3  # photos: while one is decoded, others keep the network busy


@dataclass(frozen=True)
class Request:
    method: str | None = None  # by default, the one that validated best
    crop: str | None = None  # for photos whose table names none
    sensitivity: float | None = None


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
        gallery = self.crop_model(photo.crop or request.crop).gallery
        threshold = predictor.rule.threshold
        if request.sensitivity is not None:
            threshold, _ = threshold_for(predictor.rule, request.sensitivity)
        with opened(photo.source) as image:
            size_wh, capture = upright_size(image), read_capture(image)
            decoded = DecodedPhoto(pixels_of(image, predictor.decode_scale(size_wh)), size_wh)
        evidence = predictor.gather(decoded)
        features = appearance(gallery.backbone, decoded)
        verdict = predictor.decide(evidence, threshold)
        return Finding(decoded, evidence, threshold, verdict, predictor, features, novelty(gallery, features), capture)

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
                return Diagnosis.failed(str(error), photo.name, self.name, crop), None
            return Diagnosis.of(found, photo.name, self.name, crop), use(number, found)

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
        return pd.DataFrame([vars(row) for row in self.rows(paths, method, crop, sensitivity)], columns=COLUMNS)

    def mark(
        self,
        photo: Given,
        method: str | None = None,
        crop: str | None = None,
        sensitivity: float | None = None,
        width: int = WIDTH,
    ) -> Image.Image:
        """One photo with its heat map or boxes, as the diagnosis page shows it. `width` is of its longer side."""
        photos = new_photos(photo)
        if len(photos) != 1:
            raise LeafscoutError(f"`mark` takes one photo, and was given {len(photos)}")
        canvas, _ = self._find(photos[0], Request(method, crop, sensitivity)).marked(width)
        return Image.fromarray(canvas)
