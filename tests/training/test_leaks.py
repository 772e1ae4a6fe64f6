"""Copies, splits and confounds."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from leafscout.lifecycle.demo import canopy
from leafscout.photos.record import Region
from leafscout.training.context import Plan, TrainingContext
from leafscout.training.methods import METHODS
from leafscout.training.plan import make_plan
from leafscout.training.validation import splits
from leafscout.training.validation.inner import shown_to
from tests.making import catalog, messages, params, record, save, texture, write

VALIDATION = params().validation
ROWS = st.tuples(st.sampled_from(["healthy", "rust"]), st.integers(0, 12), st.sampled_from("ab"), st.integers(0, 9))


def test_copies_share_a_unit_and_conflicts_are_named(tmp_path):
    rng = np.random.default_rng(0)
    pixels, other = (canopy("north", "rust", rng)[0] for _ in range(2))
    small = cv2.resize(pixels, (300, 200), interpolation=cv2.INTER_AREA)
    for name, copy in {"a": pixels, "small": small, "flipped": pixels[:, ::-1], "z": other}.items():
        save(tmp_path / "north" / "rust" / f"{name}.jpg", copy, quality=60)
    save(tmp_path / "south" / "healthy" / "turned.png", np.rot90(pixels))
    found = catalog(tmp_path)
    units = {photo.name.split("/")[-1]: photo.unit for photo in found.photos}
    assert [name for name, unit in units.items() if unit != units["a.jpg"]] == ["z.jpg"]
    assert "another label (healthy and rust), field (north and south)" in messages(found)


def test_different_leaves_of_one_shape_on_white_are_not_copies(tmp_path):
    leaf = cv2.ellipse(np.zeros((200, 400, 1), np.uint8), (200, 100), (160, 70), 0, 0, 360, 1, -1)
    for seed in range(8):
        save(
            tmp_path / "rust" / f"{seed}.jpg",
            np.where(leaf, texture(seed, (400, 200)) // 5 + np.uint8([30, 90, 20]), 255),
        )
    assert len({photo.unit for photo in catalog(tmp_path).photos}) == 8


def test_groups_and_fields_ignore_letter_case(tmp_path):
    save(tmp_path / "a.jpg")
    save(tmp_path / "b.jpg")
    write(tmp_path / "photos.csv", "photo,label,field,group\na.jpg,rust,North,P1\nb.jpg,rust,north ,p1")
    assert len({(photo.field, photo.unit) for photo in catalog(tmp_path).photos}) == 1


@given(st.lists(ROWS, min_size=4, max_size=40))
def test_no_split_trains_on_a_held_out_or_pinned_unit(rows):
    photos = [
        record(str(n), label, str(unit), field=field, split={0: "test", 1: "gate"}.get(pin, ""))
        for n, (label, unit, field, pin) in enumerate(rows)
    ]
    train, pinned = splits.trainable(photos), {photo.unit for photo in photos if photo.split}
    dealt = splits.k_fold(train, 3, 0)
    assert sorted(photo.name for split in dealt for photo in split.test) == sorted(photo.name for photo in train)
    for split in [*dealt, *splits.leave_one_out(train), *splits.hold_outs(photos, VALIDATION, 0)[1]]:
        allowed = {photo.unit for photo in split.train}
        assert allowed.isdisjoint(pinned | {photo.unit for photo in split.test})
        inner = splits.inner_splits(split.train, 3, 0)
        for column, part in enumerate(inner, 1):
            assert {photo.unit for photo in part.train + part.test} == allowed
            shown = {p.unit for p, row in zip(split.train, shown_to(split.train, inner), strict=True) if row[column]}
            assert shown == allowed - {photo.unit for photo in part.test}


@given(st.integers(0, 200), st.integers(10, 50))
def test_a_sample_is_bounded_and_keeps_both_labels(pairs, most):
    photos = [record(str(n), ["healthy", "rust"][n % 2]) for n in range(2 * pairs + 2)]
    sample = splits.sample_of(photos, most, 0)
    assert min(len(photos), most // 2) <= len(sample) <= most
    assert {photo.label for photo in sample} == {"healthy", "rust"}


def test_a_photo_without_a_field_trains_no_cross_field_fold():
    photos = [record(str(n), ["healthy", "rust"][n % 2], field=["north", "south", ""][n % 3]) for n in range(24)]
    found = splits.hold_outs(photos, VALIDATION, 0).splits
    assert [{photo.field for photo in split.train} for split in found] == [{"south"}, {"north"}]
    assert "8 photos have no field" in str(make_plan(photos, params()).problems)


def test_the_scheme_follows_the_data():
    photos = [record(str(n), ["healthy", "rust"][n % 2]) for n in range(50)]
    fields = [record(str(n), "rust", field="ab"[n % 2]) for n in range(8)]
    pinned = [*photos, record("t", "rust", split="test")]
    assert [splits.patch_folds(p, VALIDATION, 0)[0] for p in (photos[:22], photos, pinned)] == [
        "leave_one_out",
        "k_fold",
        "split",
    ]
    assert [splits.hold_outs(p, VALIDATION, 0)[0] for p in (photos, fields, pinned)] == [
        "within_field",
        "cross_field",
        "split",
    ]


def test_in_one_field_every_photo_is_scored_by_each_method_that_fits_cheaply():
    photos = [record(str(n), ["healthy", "rust"][n % 2]) for n in range(24)]
    context = TrainingContext(params(), photos, Plan({"": {}}, []), None, None, None)
    scored = {one.name: sum(len(split.test) for split in one.hold_outs(context, "").splits) for one in METHODS}
    assert scored == {"patches": 24, "two_stage": 6, "classifier": 24, "detector": 6, "lesions": 24}


def test_a_field_that_is_asked_for_is_held_out_or_the_plan_fails():
    photos = [record(str(n), ["healthy", "rust"][n % 2], field="south" * (n < 8)) for n in range(24)]
    assert "error: `validation.fields` holds out south" in str(
        make_plan(photos, params("validation.fields=[south]")).problems[0]
    )


def test_validation_can_wait_for_several_batches():
    photos = [record(str(n), ["healthy", "rust"][n % 2], batch=1 + n // 8) for n in range(40)]
    every, plan = params("validation.every=3"), Plan({"": {}}, [])
    contexts = (TrainingContext(every, photos[: 8 * n], plan, None, None, None) for n in range(1, 6))
    assert [len(context.validated("")) // 8 for context in contexts] == [1, 1, 1, 4, 4]


def test_too_little_data_says_what_is_needed():
    photos = [record(str(n), ["healthy", "rust"][n % 2]) for n in range(6)]
    assert "3 or more separate photos" in str(make_plan(photos[:5], params()).problems[0])
    plan = make_plan(photos, params())
    assert (plan.skipped[""]["classifier"], plan.problems) == ("", [])
    assert "masks" in plan.skipped[""]["patches"]
    assert "error: `methods` asks for `detector`" in str(make_plan(photos, params("methods=[detector]")).problems[0])


def test_a_confound_is_found_in_what_each_method_really_trains_on():
    """Rust is in both fields, but only the north's has boxes."""
    boxes = (Region("rust", (0, 0, 9, 9)),)
    photos = [record(f"h{n}", "healthy", field=["north", "south"][n % 2]) for n in range(8)]
    photos += [record(f"n{n}", "rust", field="north", regions=boxes) for n in range(4)]
    photos += [record(f"s{n}", "rust", field="south") for n in range(4)]
    (warning,) = (str(problem) for problem in make_plan(photos, params()).problems if "may learn" in problem.message)
    assert "what detector, lesions would train on, all `rust` photos come from the field north" in warning
