"""The gate's rules for severity and counts, on made-up measurements."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.season_models import bundle_of
from leafscout.diagnosis.amounts import Reading
from leafscout.diagnosis.bundle import CropModel
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.diagnosis.predictors.lesions import LesionPredictor
from leafscout.lifecycle.gate.answers import Answer, answers_of
from leafscout.lifecycle.gate.verdict import judge
from leafscout.photos.names import Meanings
from leafscout.photos.record import SOUND, Region
from tests.making import params, record

DEFAULTS = params(preset="standard")


def leaves(prefix, count, batch=1, factor=1):
    """Each is named after its true severity, and its mask shows `factor` times that."""
    photos = []
    for severity in range(1, count + 1):
        tissues = np.where(np.arange(100) < factor * severity, 1, SOUND).astype(np.uint8).reshape(10, 10)
        marks = {"tissues": cv2.imencode(".png", tissues)[1].tobytes(), "regions": (Region("rust", (0, 0, 9, 9)),)}
        photos.append(record(f"{prefix} {severity}", "rust", batch=batch, is_outlined=True, shows_plant=True, **marks))
    return photos


def model(train, factor=1, noise=0.3, basis="plant", names_with=None, seed=0):
    """It reads `factor` times the true severity."""
    rng = np.random.default_rng(seed)

    def read(photo):
        true = 0 if photo.label == "healthy" else int(photo.name.split()[1])
        return Reading(1, abs(factor * true + rng.normal(0, noise)))

    fields = {"tiles": None, "head": read, "side": 1, "most": None}
    methods = {"lesions": LesionPredictor(labels=("healthy", "rust"), severity_of=basis, **fields)}
    if names_with:
        methods["classifier"] = ClassifierPredictor(labels=("healthy", "rust"), whole=names_with, centre_crop=False)
    taught = {photo.digest: photo.label for photo in train}
    readings = {photo.digest: read(photo) for photo in train}
    return bundle_of({"": CropModel(methods, min(methods), None, taught, taught, readings)})


def ruling(photos, champion, challenger, best=None):
    def ask(crop, asked):
        return [Answer(photo.label, True, crop.measurer and crop.measurer.head(photo)) for photo in asked]

    models = (champion, challenger, best or champion)
    return judge(
        photos, *(answers_of(one, photos, Meanings(DEFAULTS.labels), ask) for one in models), DEFAULTS.promotion
    )


OLD, NEW = leaves("old", 20), leaves("new", 15, batch=2)
HEALTHY = [record(f"healthy {n}", "healthy") for n in range(20)]


@pytest.mark.parametrize(
    ("champion", "challenger", "promoted", "reason"),
    [
        ({}, {"seed": 1}, True, "concordance of its severity differs"),
        ({"factor": 0.7}, {}, True, "differs by +0.2"),
        ({}, {"factor": 0.8}, False, "loses more than 0.02 of concordance"),
        ({}, {"noise": 3}, False, "loses more"),
        ({}, {"basis": "frame"}, False, "no longer gives severity as a percent of the plant"),
        ({"basis": "frame"}, {}, True, ""),
    ],
)
def test_models_of_one_disease_are_compared_on_severity(champion, challenger, promoted, reason):
    found = ruling(OLD + NEW, model(OLD, **champion), model(OLD + NEW, **challenger))
    assert (bool(found.promoted), reason in found.reason) == (promoted, True), found.reason


@pytest.mark.parametrize("names_with", ["the champion's classifier", "another"])
def test_right_diagnoses_do_not_excuse_a_clearly_worse_severity(names_with):
    photos, champion = OLD + HEALTHY + NEW, model(OLD + HEALTHY, names_with="the champion's classifier")
    assert ruling(photos, champion, model(photos, names_with=names_with)).promoted
    assert "clearly worse at severity" in ruling(photos, champion, model(photos, 0.7, names_with=names_with)).reason


def test_a_large_batch_with_swollen_masks_does_not_vouch_for_itself():
    photos = OLD + leaves("new", 45, batch=2, factor=2)
    found = ruling(photos, model(OLD), model(photos, factor=1.8))
    assert (found.promoted, "on the earlier training photos" in found.reason) == ([], True)


def test_small_losses_cannot_add_up():
    best, champion, challenger = (model(OLD, factor, noise=0) for factor in (1, 0.92, 0.89))
    assert ruling(OLD, champion, challenger).promoted
    assert "best champion so far" in ruling(OLD, champion, challenger, best).reason


def test_a_model_that_measures_may_replace_one_that_does_not_but_not_the_reverse():
    photos = OLD + HEALTHY
    measuring = model(photos, names_with="one classifier")
    crop = measuring.crops[""]
    plain = bundle_of({"": replace(crop, methods={"classifier": crop.predictor}, readings={})})
    assert ruling(photos, plain, measuring).promoted
    assert "no longer gives severity" in ruling(photos, measuring, plain).reason
