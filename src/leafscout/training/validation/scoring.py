"""Runs a predictor on a labelled photo, through the code that `diagnose` uses."""

import functools
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np

from leafscout.diagnosis.evidence import Evidence
from leafscout.diagnosis.features import Measurement
from leafscout.diagnosis.predictors.base import Predictor
from leafscout.photos.decoding import decode
from leafscout.photos.geometry import Size
from leafscout.photos.record import Photo, Picture
from leafscout.training.cache import Cache, Job

P = ParamSpec("P")
T = TypeVar("T")


@functools.lru_cache(maxsize=2)
def _decoded(picture: Picture, scale: float) -> np.ndarray:
    """Kept, since a predictor takes several measurements of one photo in a row."""
    return decode(picture.file.path, scale)


def measure_photo(picture: Picture, scale: float, measurement: Measurement[..., Any], *given: Any, **named: Any) -> Any:
    """Features come back as float16, which halves what the cache holds."""
    result = measurement(_decoded(picture, scale), picture.size_wh, *given, **named)
    is_features = isinstance(result, np.ndarray) and result.dtype == np.float32
    return result.astype(np.float16) if is_features else result


@dataclass(frozen=True)
class StoredPhoto:
    """A photo that is decoded only when a measurement of it is not in the cache."""

    picture: Picture
    scale: float
    cache: Cache | None  # None to keep nothing

    @property
    def size_wh(self) -> Size:
        return self.picture.size_wh

    def job(self, name: str, measurement: Measurement[P, T], /, *arguments: P.args, **named: P.kwargs) -> Job[T]:
        assert self.cache
        return self.cache.job(name, measure_photo, self.picture, self.scale, measurement, *arguments, **named)

    def measure(self, measurement: Measurement[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        if self.cache is None:
            return measure_photo(self.picture, self.scale, measurement, *arguments, **named)
        return self.job("", measurement, *arguments, **named).result()


def evidence_of(predictor: Predictor, photo: Photo, cache: Cache | None) -> Evidence:
    scale = predictor.decode_scale(photo.picture.size_wh)
    return predictor.gather(StoredPhoto(photo.picture, scale, cache))
