"""The gate's rules, on made-up diagnoses; and whole seasons through it, on generated features."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.season_models import Measured, bundle_of
from benchmarks.seasons import simulate, tally
from leafscout.diagnosis.bundle import CropModel
from leafscout.diagnosis.predictors.classifier import ClassifierPredictor
from leafscout.lifecycle.gate.answers import Answer, answers_of
from leafscout.lifecycle.gate.contradiction import contradiction
from leafscout.lifecycle.gate.gate_set import choose_gate
from leafscout.lifecycle.gate.verdict import judge
from leafscout.photos.names import Meanings
from leafscout.training.context import by_crop
from tests.making import params, record

DEFAULTS = params(preset="standard")


def photos_of(prefix="", batch=1, crop="", split="", **counts):
    """Each is named after its true label, as `rust 3` is."""
    return [
        record(f"{prefix}{label} {n}", label, batch=batch, crop=crop, split=split)
        for label, count in counts.items()
        for n in range(count)
    ]


def wrong(label, said, count, prefix="", start=0):
    return {f"{prefix}{label} {n}": said for n in range(start, start + count)}


def relabelled(photos, **names):
    return [replace(photo, labels=(names.get(photo.label, photo.label),)) for photo in photos]


def model(train, mistakes=(), others=()):
    """It gives every photo of `train` and `others` its label, but for `mistakes`: diagnoses by the photo's name."""
    said = {photo.digest: dict(mistakes).get(photo.name, photo.label) for photo in [*train, *others]}
    crops = {}
    for crop, photos in by_crop(train).items():
        taught = {photo.digest: photo.label for photo in photos if not photo.split}
        predictor = ClassifierPredictor(labels=tuple(sorted(set(taught.values()))), whole=said, centre_crop=False)
        crops[crop] = CropModel({"m": predictor}, "m", None, taught, {digest: said[digest] for digest in taught})
    return bundle_of(crops)


def answers(bundle, photos, *settings, familiar=True):
    def ask(crop_model, asked):
        return [Answer(crop_model.predictor.whole[photo.digest], familiar) for photo in asked]

    return answers_of(bundle, photos, Meanings(params(*settings).labels if settings else DEFAULTS.labels), ask)


def ruling(photos, champion, challenger, best=None):
    return judge(
        photos, *(answers(one, photos) for one in (champion, challenger, best or champion)), DEFAULTS.promotion
    )


OLD, NEW = photos_of(healthy=60, rust=60), photos_of("new ", 2, healthy=40, rust=40)
ALARMIST = wrong("healthy", "rust", 60) | wrong("healthy", "rust", 40, "new ")


@pytest.mark.parametrize(
    ("champion", "challenger", "promoted", "reason"),
    [
        ({}, wrong("healthy", "rust", 1), True, "0.995 against 1.000"),
        ({}, wrong("healthy", "rust", 5), False, "loses more"),
        ({}, wrong("rust", "healthy", 1), False, "misses more"),
        (ALARMIST, wrong("rust", "healthy", 1), True, "0.995 against 0.333"),
        (wrong("healthy", "rust", 25), wrong("healthy", "rust", 25, start=25), False, "cannot rule out"),
        (
            wrong("healthy", "rust", 8, "new ") | wrong("rust", "healthy", 8, "new "),
            wrong("healthy", "rust", 9),
            False,
            "worse on the earlier training",
        ),
        (wrong("healthy", "rust", 9), wrong("rust", "healthy", 5), False, "misses more `rust`"),
    ],
    ids=range(7),
)
def test_a_challenger_with_more_photos(champion, challenger, promoted, reason):
    found = ruling(OLD + NEW, model(OLD, champion, NEW), model(OLD + NEW, challenger))
    assert (bool(found.promoted), reason in found.reason) == (promoted, True), found.reason


def test_a_new_class_is_welcome_but_hides_no_missed_disease_in_an_old_one():
    miner = photos_of(batch=2, miner=30)
    champion = model(OLD, wrong("miner", "healthy", 30), miner)
    assert ruling(OLD + miner, champion, model(OLD + miner, wrong("rust", "miner", 3))).promoted
    found = ruling(OLD + miner, champion, model(OLD + miner, wrong("rust", "healthy", 3)))
    assert (found.promoted, "misses more `rust`" in found.reason) == ([], True)


def test_each_crop_is_judged_by_itself_and_none_may_be_lost():
    beans, peas = (
        photos_of("b ", crop="beans", healthy=200, rust=200),
        photos_of("p ", crop="peas", healthy=20, rust=20),
    )
    champion = model(beans + peas, wrong("healthy", "rust", 60, "b "))
    challenger = model(beans + peas, wrong("healthy", "rust", 6, "p "))
    found = ruling(beans + peas, champion, challenger)
    assert found.promoted == ["beans"]
    assert found.champion == {"beans": challenger.crops["beans"], "peas": champion.crops["peas"]}
    for photos in (beans, beans + peas[:2]):
        found = ruling(photos, champion, model(beans))
        assert (found.promoted, found.reason) == ([], "It has no model for peas.")
    assert ruling(beans + peas, model(beans), model(beans + peas)).promoted == ["beans", "peas"]


def test_a_lost_label_waits_for_a_person():
    assert ruling(OLD, model(OLD + photos_of(miner=9)), model(OLD)).reason == "It no longer knows miner."


def test_small_losses_do_not_add_up():
    photos = OLD + NEW
    champion = best = model(photos)
    passed = []
    for count in range(1, 6):
        found = ruling(photos, champion, model(photos, wrong("healthy", "rust", count)), best)
        champion, best = bundle_of(found.champion), bundle_of(found.best)
        passed.append(bool(found.promoted))
    assert passed == [True, False, False, False, False]
    assert (
        "short of the best champion"
        in ruling(photos, champion, model(photos, wrong("healthy", "rust", 2)), best).reason
    )


def test_a_correction_takes_effect_at_a_small_station_where_a_mere_change_does_not():
    photos = photos_of(healthy=8, rust=6)
    mislabelled = relabelled(photos[:1], healthy="rust") + photos[1:]
    assert ruling(photos, model(mislabelled), model(photos)).promoted
    assert "too few" in ruling(photos, model(photos, wrong("rust", "healthy", 0), NEW), model(photos)).reason


def test_corrections_that_the_champion_disputes_take_a_clear_lead():
    photos = relabelled(OLD[:12], healthy="rust") + OLD[12:]
    halfway = model(photos, wrong("healthy", "healthy", 10))
    assert "sides with the old one in 12" in ruling(photos, model(OLD), halfway).reason
    assert ruling(photos, model(OLD), model(photos)).promoted


def test_a_renamed_class_is_still_compared():
    photos = relabelled(OLD, rust="roya")
    assert ruling(photos, model(OLD), model(photos)).reason.startswith(
        "On 120 photos its macro F1 is 1.000 against 1.000"
    )
    assert not ruling(photos, model(OLD), model(photos, wrong("rust", "healthy", 9))).promoted


def test_the_first_releases_bundle_is_renamed_by_the_map_and_asked_about_new_photos_only():
    bundle = model(OLD, others=NEW)
    bundle = replace(bundle, crops={"": replace(bundle.crops[""], taught={}, out_of_fold={})})
    found = answers(bundle, relabelled(OLD + NEW, rust="roya"), "labels.map={rust: roya}")[""]
    assert found.said == {photo.digest: photo.label for photo in relabelled(NEW, rust="roya")}


def doubt(batch, mistakes=(), familiar=True, known=OLD, trained=OLD):
    champion = model(trained, mistakes, NEW + photos_of("pin ", healthy=2, rust=2))
    return contradiction(batch, known, answers(champion, known + batch, familiar=familiar))


SWAPPED = relabelled(NEW, healthy="rust", rust="healthy")


def test_swapped_shuffled_and_misfiled_batches_are_doubted():
    assert "`healthy` and `rust` look swapped" in doubt(SWAPPED[35:45], familiar=False)
    assert "only 40 of its 80 plants" in doubt(SWAPPED[::2] + NEW[1::2])
    assert "only 0 of its 6 `rust` plants" in doubt(SWAPPED[:6] + NEW[6:40])


def test_hard_photos_a_new_field_and_a_new_label_are_not():
    assert not doubt(NEW, wrong("rust", "healthy", 8, "new "))
    assert not doubt(NEW, wrong("rust", "healthy", 40, "new "), familiar=False)
    assert not doubt(relabelled(NEW, rust="miner"))
    assert not doubt(SWAPPED[39:41])


def test_a_champion_that_is_shown_wrong_doubts_nothing():
    """It learnt swapped labels. They have been corrected since, or four pinned photos disagree with it."""
    swapped, pins = relabelled(OLD, healthy="rust", rust="healthy"), photos_of("pin ", split="test", healthy=2, rust=2)
    mistakes = {photo.name: photo.label for photo in relabelled(NEW + pins, healthy="rust", rust="healthy")}
    assert doubt(NEW, mistakes, known=swapped, trained=swapped)
    assert not doubt(NEW, mistakes, known=OLD, trained=swapped)
    assert not doubt(NEW, mistakes, known=swapped + pins, trained=swapped)
    assert ruling(OLD + pins, model(swapped, mistakes, pins), model(OLD + pins)).promoted


def test_a_swapped_batch_does_not_judge_the_model_that_learnt_it():
    old = photos_of(healthy=15, rust=15)
    found = ruling(old + SWAPPED, model(old, others=NEW), model(old + SWAPPED, wrong("healthy", "rust", 5)))
    assert (found.promoted, "On 30 photos" in found.reason, "look swapped" in found.reason) == ([], True, True)


@pytest.mark.parametrize(("mistakes", "promoted"), [(1, False), (12, True)])
def test_a_model_that_learnt_a_doubted_batch_needs_a_clear_lead(mistakes, promoted):
    found = ruling(OLD + SWAPPED, model(OLD, wrong("healthy", "rust", mistakes), NEW), model(OLD + SWAPPED))
    assert (bool(found.promoted), "no clear lead" in found.reason) == (promoted, not promoted)


def test_the_gate_set_takes_whole_new_plants_once():
    old = [record(f"o{n}", "rust") for n in range(20)]
    new = [record(f"n{n}", ["healthy", "rust"][n // 20], f"plant{n // 2}", batch=2) for n in range(40)]
    chosen = choose_gate([*old, *new, record("copy", "rust", "o1", batch=2)], set(), 0.2)
    assert sorted(photo.label for photo in new if photo.name in chosen) == ["healthy"] * 4 + ["rust"] * 4
    assert (len({photo.unit for photo in new if photo.name in chosen}), len(chosen)) == (4, 8)
    assert not choose_gate([*new, record("g", "rust", batch=2, split="gate")], set(), 0.2)


@pytest.mark.parametrize(("pins", "chosen"), [(2, 16), (30, 0)])
def test_it_grows_unless_enough_is_pinned(pins, chosen):
    assert (
        len(choose_gate(OLD + NEW + photos_of("pin ", 2, split="test", healthy=pins, rust=pins), set(), 0.2)) == chosen
    )


@pytest.mark.slow
def test_two_hundred_nights():
    rng, photos, measured = np.random.default_rng(0), [], {}
    for crop in ("beans", "peas"):
        centres = dict(zip(("healthy", "rust", "miner"), rng.normal(0, 0.2, (3, 400)), strict=True))
        photos += (members := photos_of(crop, crop=crop, **dict.fromkeys(centres, 200)))
        for photo in members:
            features = centres[photo.label] + rng.normal(size=400)
            measured[photo.digest] = Measured(features, features[:20])
    found = tally(simulate(photos, measured, DEFAULTS, range(25)))
    worse, better = found["5 points worse, promoted"], found["10 points better, promoted within two batches"]
    assert (worse[0], worse[1] >= 20) == (0, True), found
    assert (better[0] >= 0.9 * better[1], better[1] >= 10) == (True, True), found
    held, right = found["right batches held in the inbox"]
    assert held <= 0.05 * right, found  # each batch faces a few tests, with a false alarm in fifty each
