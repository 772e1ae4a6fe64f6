"""Scores of severity and counts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscout.diagnosis.amounts import Amount, Reading
from leafscout.photos.record import Region
from leafscout.training.validation.agreement import Point, agreement_of, concordance
from leafscout.training.validation.truths import Compared, compare
from tests.making import record


def scores_of(true, measured, units=None):
    photos = {str(n): record(str(n), "rust", units and units[n]) for n in range(len(true))}
    points = [Point(str(n), *pair) for n, pair in enumerate(zip(true, measured, strict=True))]
    return {key[2:]: value for key, value in concordance(points, photos, "x").items()}


def test_a_rater_who_doubles_everything_is_precise_and_not_accurate():
    scores = scores_of([1, 2, 3, 4], [2, 4, 6, 8])
    assert (scores["precision"], scores["ccc"], scores["accuracy"], scores["bias"]) == (1, 0.4, 0.4, 2.5)
    assert scores["upper_limit"] == pytest.approx(2.5 + 1.96 * np.std([1, 2, 3, 4], ddof=1), abs=1e-3)


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 100)), min_size=1, max_size=12))
def test_concordance_is_precision_times_accuracy_or_is_left_out(pairs):
    true, measured = zip(*pairs, strict=True)
    scores = scores_of(true, measured)
    assert ("ccc" in scores) == (len(set(true)) > 1)
    assert np.isfinite(list(scores.values())).all()
    if "precision" in scores:
        assert scores["precision"] == pytest.approx(np.corrcoef(true, measured)[0, 1], abs=1e-4)
        assert scores["ccc"] == pytest.approx(scores["precision"] * scores["accuracy"], abs=2e-4)


@pytest.mark.parametrize("plants", [8, 30])
def test_intervals_hold_the_truth_with_skewed_severities_and_several_photos_of_a_plant(plants):
    rng = np.random.default_rng(0)

    def sample(count):
        true = rng.gamma(1.5, 4, count)
        measured = true * rng.normal(0.9, 0.15, count) + rng.normal(0, 0.5, count)
        return np.repeat(true, 3), np.repeat(measured, 3) + rng.normal(0, 0.2, 3 * count)

    true, measured = sample(200_000)
    ccc = 2 * np.cov(true, measured)[0, 1] / (true.var() + measured.var() + (true - measured).mean() ** 2)
    units = [f"plant {n // 3}" for n in range(3 * plants)]
    trials = [scores_of(*sample(plants), units) for _ in range(200)]
    for name, value in {"ccc": ccc, "bias": (measured - true).mean()}.items():
        assert np.mean([one[f"{name}_low"] <= value <= one[f"{name}_high"] for one in trials]) >= 0.9


def test_each_insect_answers_for_one_find():
    photo = record("a", "fly", regions=tuple(Region("fly", (x, 10, x + 10, 20)) for x in (10, 16, 60)))
    found = np.array([(x - 2, 13, x + 2, 17) for x in (18, 12, 13, 100)], float)
    compared = compare(photo, Amount(found))
    scores = agreement_of({"a": compared}, None, {"a": photo}).scores
    assert (compared.matched, scores["count_f1"], scores["count_bias"]) == (2, round(4 / 7, 4), 1)
    assert not any(key.startswith(("severity", "iou")) for key in scores)


def test_a_missed_photo_counts_as_no_disease_and_other_bases_are_not_pooled():
    photos = {name: record(name, "rust") for name in "ab"}
    right = Compared(Reading(2, 10), "plant", 10, 2, 2, 0.1, 0.1, 0.1)
    scores = agreement_of({"a": right, "b": right.cleared()}, "plant", photos).scores
    assert (scores["severity_bias"], scores["iou"], scores["count_bias"]) == (-5, 0.5, -1)
    assert "severity_bias" not in agreement_of({"a": right}, "frame", photos).scores
