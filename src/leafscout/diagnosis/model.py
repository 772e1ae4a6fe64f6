"""A bundle in use: what `leafscout.load` returns, and what the commands and the served model call."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from leafscout.bundle import CropModel, Method, bundle_digest, open_bundle
from leafscout.console import progress
from leafscout.diagnosis.decision import Verdict, decide, threshold_for
from leafscout.diagnosis.evidence import Evidence, decode_scale, gather
from leafscout.diagnosis.inputs import photos_named
from leafscout.diagnosis.looks import looking_at
from leafscout.diagnosis.novelty import appearance, novelty
from leafscout.errors import LeafscoutError
from leafscout.photos.decoding import opened, pixels_of, upright_size
from leafscout.photos.listing import Entry
from leafscout.photos.metadata import Capture, read_capture
from leafscout.photos.names import canonical

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
COLUMNS = (
    *("photo", "diagnosis", "confidence", "disease_score", "method", "model", "error"),
    *("needs_review", "review_reason", "other_diseases", "novelty", "crop", "taken", "latitude", "longitude"),
)
CLOSE_CALL = 0.6  # confidence
AT_ONCE = 3  # photos: while one is decoded, others keep the network busy


@dataclass(frozen=True)
class Request:
    method: str | None = None  # by default, the one that validated best
    crop: str | None = None  # for photos whose table names none
    sensitivity: float | None = None


@dataclass(frozen=True)
class Finding:
    """All that was learnt of one readable photo."""

    method: Method
    threshold: float
    verdict: Verdict
    evidence: Evidence
    appearance: np.ndarray
    novelty: float
    capture: Capture
    size_wh: tuple[int, int]
    pixels: np.ndarray = field(repr=False)  # perhaps reduced

    @property
    def doubts(self) -> list[str]:
        reasons = {"unlike the training photos": self.novelty > 1, "close call": self.verdict.confidence < CLOSE_CALL}
        return [reason for reason, holds in reasons.items() if holds]


class Model:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.bundle = folder, open_bundle(folder)
        self.name = f"{name} {bundle_digest(folder)}"

    def crop_model(self, crop: str | None) -> CropModel:
        crops = {canonical(name): model for name, model in self.bundle.crops.items()}
        if "" in crops or (not crop and len(crops) == 1):
            return next(iter(crops.values()))
        if canonical(crop or "") not in crops:
            asked = f"no crop `{crop}`" if crop else "several crops"
            raise LeafscoutError(f"this model has {asked}: give --crop or a `crop` column, one of {', '.join(crops)}")
        return crops[canonical(crop)]

    def method(self, request: Request, crop: str = "") -> Method:
        model = self.crop_model(crop or request.crop)
        if (name := request.method or model.default) not in model.methods:
            raise LeafscoutError(f"this model has no method `{name}`; it has {', '.join(model.methods)}")
        return model.methods[name]

    def _find(self, entry: Entry, request: Request) -> Finding:
        method, gallery = self.method(request, entry.crop), self.crop_model(entry.crop or request.crop).gallery
        threshold = method.rule.threshold
        if request.sensitivity is not None:
            threshold = threshold_for(method.rule, request.sensitivity)[0]
        with opened(entry.path) as image:
            size_wh, capture = upright_size(image), read_capture(image)
            pixels = pixels_of(image, decode_scale(method, size_wh))
        look = looking_at(pixels, size_wh)
        evidence, looks = gather(method, look, size_wh), appearance(gallery.backbone, look, size_wh)
        verdict = decide(method, evidence, threshold)
        return Finding(method, threshold, verdict, evidence, looks, novelty(gallery, looks), capture, size_wh, pixels)

    def examine(
        self, entries: Sequence[Entry], request: Request, use: Callable[[int, Finding], T]
    ) -> Iterator[tuple[dict[str, Any], T | None]]:
        """Each photo's row, in order, with what `use` makes of its number and finding. Few are in memory at once."""
        if not all(entry.crop for entry in entries):
            self.method(request)  # a request that no photo could meet fails at once

        def work(number: int, entry: Entry) -> tuple[dict[str, Any], T | None]:
            row = dict.fromkeys(COLUMNS) | {"photo": entry.name, "model": self.name, "crop": entry.crop or request.crop}
            try:
                found = self._find(entry, request)
            except LeafscoutError as error:
                return row | {"error": str(error), "needs_review": True, "review_reason": "not diagnosed"}, None
            row |= {
                "diagnosis": found.verdict.diagnosis,
                "confidence": round(found.verdict.confidence, 4),
                "disease_score": round(found.verdict.disease_score, 6),
                "method": found.method.name,
                "needs_review": bool(found.doubts),
                "review_reason": "; ".join(found.doubts) or None,
                "other_diseases": ";".join(found.verdict.also) or None,
                "novelty": round(found.novelty, 2),
                "taken": found.capture.taken or None,
                "latitude": found.capture.latitude,
                "longitude": found.capture.longitude,
            }
            return row, use(number, found)

        def in_order(pool: ThreadPoolExecutor) -> Iterator[tuple[dict[str, Any], T | None]]:
            running: deque[Future] = deque()
            for number, entry in enumerate(entries):
                running.append(pool.submit(work, number, entry))
                if len(running) > 2 * AT_ONCE:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

        # BLAS's idle threads would spin on the cores that the network needs.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(AT_ONCE) as pool:
            yield from progress(in_order(pool), "Diagnosing", len(entries))

    def diagnose(
        self,
        paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        method: str | None = None,
        crop: str | None = None,
        sensitivity: float | None = None,
    ) -> "pd.DataFrame":
        """A row for each photo, as in diagnoses.csv. A path is a photo, a folder or a table."""
        import pandas as pd

        entries = photos_named([paths] if isinstance(paths, str | os.PathLike) else list(paths))
        rows = self.examine(entries, Request(method, crop, sensitivity), lambda *_: None)
        return pd.DataFrame([row for row, _ in rows], columns=COLUMNS)
