"""Has a stored model diagnose photos for the gate. Each answer is cached, so a champion meets a photo only once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from leafscout.diagnosis.bundle import CropModel, open_bundle
from leafscout.diagnosis.novelty import Gallery, novelty
from leafscout.diagnosis.predictors.base import Measurer, Predictor
from leafscout.lifecycle.gate.answers import Answer, ModelAnswers, answers_of
from leafscout.photos.names import Meanings
from leafscout.photos.record import Photo, Picture
from leafscout.training.cache import Cache
from leafscout.training.context import TrainingContext
from leafscout.training.gallery import description_job
from leafscout.training.validation.scoring import evidence_of


def gate_answer(
    cache: Cache, predictor: Predictor, measurer: Measurer | None, gallery: Gallery, picture: Picture
) -> Answer:
    photo = Photo("", picture)
    evidence = evidence_of(predictor, photo, None)
    amount = evidence.amount or (evidence_of(measurer, photo, None).amount if measurer else None)
    appearance = description_job(cache, photo, gallery.backbone).result().appearance
    is_familiar = novelty(gallery, appearance) <= 1
    return Answer(predictor.decide(evidence).diagnosis, is_familiar, amount.reading if amount else None)


def _ask(context: TrainingContext, model: CropModel, photos: Sequence[Photo]) -> list[Answer]:
    cache = context.cache
    jobs = [
        cache.job(photo.name, gate_answer, cache, model.predictor, model.measurer, model.gallery, photo.picture)
        for photo in photos
    ]
    context.drive("Diagnosing photos for the gate", jobs, 2)
    return [job.result() for job in jobs]


def ask_model(context: TrainingContext, folder: Path, batch: Sequence[Photo] = ()) -> ModelAnswers:
    """About the workspace's photos, and a batch that is not among them yet."""
    meanings = Meanings(context.params.labels)
    return answers_of(open_bundle(folder), [*context.photos, *batch], meanings, partial(_ask, context))
