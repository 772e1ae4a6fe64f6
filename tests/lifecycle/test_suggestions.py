import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from leafscout.lifecycle.suggestions import rank


def test_it_takes_a_typical_photo_of_each_doubtful_kind_before_a_second_or_a_freak():
    rng, kinds = np.random.default_rng(0), np.repeat([0, 1, 2, 3, 4], [30, 30, 30, 100, 1])
    places = 5 * np.eye(40)[kinds] + rng.normal(0, 0.3, (len(kinds), 40))
    doubts = np.array([0.5, 0.45, 0.4, 0.01, 0.9])[kinds] + rng.uniform(0, 0.01, len(kinds))
    assert sorted(kinds[rank(doubts, places, 3)]) == [0, 1, 2]


@given(st.integers(1, 12), st.integers(1, 20))
def test_no_photo_is_chosen_twice_even_among_copies(photos, count):
    chosen = rank(np.zeros(photos), np.ones((photos, 4), np.float32), count)
    assert len(set(chosen)) == len(chosen) == min(photos, count)
