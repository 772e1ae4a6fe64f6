from leafscout.training.methods.familiarity import STRAY_FENCE, Scored, _far_out, _limits
from tests.making import record

OLD = [Scored(record(f"old{n}", "rust", field="old"), 0, n / 400, 1, n / 400) for n in range(400)]
NEW = [Scored(record(f"new{n}", "rust", field="new"), 0, 5 + n / 10, 1, 5 + n / 10) for n in range(10)]


def test_a_stray_is_left_out_but_not_a_small_new_field():
    stray = Scored(record("wheat", "rust", field="old"), 0, 5, 1, 5)
    assert _far_out([*OLD, *NEW, stray], STRAY_FENCE) == {stray.photo}


def test_the_limit_makes_room_for_a_small_new_field():
    lead_weight, (limit,) = _limits(OLD + NEW, ["rust"])
    assert sum(one.distance - lead_weight * one.lead > limit for one in NEW) <= 2
