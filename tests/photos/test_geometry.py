import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from leafscout.photos import geometry

SIZES = st.tuples(st.integers(20, 6000), st.integers(20, 6000)).filter(lambda size: max(size) <= 30 * min(size))


def test_the_papers_photo_has_126_windows_of_800_pixels():
    boxes = geometry.window_boxes((6000, 4000), 0.2, 380)
    assert len(boxes) == 126
    assert np.allclose(boxes[[0, 1, -1]], [(0, 0, 800, 800), (400, 0, 1200, 800), (5200, 3200, 6000, 4000)])


@given(SIZES, st.floats(0.1, 1), st.sampled_from([0, 0.05, 0.5]))
@example((94, 301), 0.796875, 0)
def test_windows_cover_every_pixel_and_stay_inside(size_wh, window, overlap):
    scaled, boxes = geometry.window_grid(size_wh, window, 64, overlap)
    covered = np.zeros(scaled[::-1], bool)
    for x0, y0, x1, y1 in boxes:
        assert covered[y0:y1, x0:x1].shape == (64, 64)
        covered[y0:y1, x0:x1] = True
    assert covered.all()


@given(SIZES, st.sampled_from(["anywhere", "inscribed", "corner"]), st.integers(0, 10**6))
def test_a_patch_has_no_blank_pixel(size_wh, placement, seed):
    near = np.zeros(2) if placement == "corner" else None
    x, y, side, _, angle = geometry.sample_patch(
        size_wh, (0.15, 0.25), placement == "inscribed", np.random.default_rng(seed), near
    )
    corners = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) * side / 2 @ geometry.rotation(angle).T + (x, y)
    assert 0.15 <= side / min(size_wh) <= 0.25
    assert (corners >= -1e-6).all()
    assert (corners <= np.add(size_wh, 1e-6)).all()


@given(SIZES, st.floats(0, 1), st.floats(0, 1), st.floats(1, 9000))
def test_a_square_about_a_region_is_inside_the_photo_and_holds_its_centre(size_wh, x, y, side):
    centre = np.multiply(size_wh, (x, y))
    low, high = geometry.squares_inside(centre[None], np.array([side]), size_wh).reshape(2, 2)
    assert np.allclose(high - low, min(side, *size_wh))
    assert (np.array([low, size_wh - high, centre - low, high - centre]) >= -1e-6).all()
