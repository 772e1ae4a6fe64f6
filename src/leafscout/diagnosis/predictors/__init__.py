"""A predictor for each method: its saved form, and how it turns a photo into a diagnosis."""

from typing import Annotated, Any

from pydantic import PlainValidator, TypeAdapter

from leafscout.diagnosis.predictors.base import Predictor
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.diagnosis.predictors.detector import DetectorPredictor
from leafscout.diagnosis.predictors.lesions import LesionPredictor
from leafscout.diagnosis.predictors.patches import PatchPredictor
from leafscout.diagnosis.predictors.two_stage import TwoStagePredictor
from leafscout.errors import LeafscoutError

PREDICTORS: list[type[Predictor]] = [
    PatchPredictor,
    TwoStagePredictor,
    ClassifierPredictor,
    DetectorPredictor,
    LesionPredictor,
]


def _restored(stored: dict[str, Any]) -> Predictor:
    for kind in PREDICTORS:
        if kind.name == stored["name"]:
            return TypeAdapter(kind).validate_python(stored)
    raise LeafscoutError(f"this model has a method `{stored['name']}`, which this leafscout lacks: upgrade it")


StoredPredictor = Annotated[Predictor, PlainValidator(_restored)]
