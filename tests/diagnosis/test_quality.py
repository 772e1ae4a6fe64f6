import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscout.diagnosis.quality import faults, quality_of
from leafscout.lifecycle.demo import canopy
from leafscout.training.quality_limits import least_quality
from tests.making import texture

SIDE = 256
*TRAINING, NEW = (canopy("north", "rust", np.random.default_rng(seed))[0] for seed in range(5))


def judged(pixels, training=TRAINING):
    least = least_quality([quality_of(one, one.shape[1::-1], SIDE) for one in training], SIDE)
    return faults(quality_of(pixels, pixels.shape[1::-1], SIDE), least)


def browned(pixels):
    return pixels[..., 1:2] // np.uint8([1, 2, 3])


def with_noise(pixels):
    return (pixels + np.random.default_rng(0).normal(0, 1, pixels.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("pixels", "found"),
    [
        (NEW, []),
        (np.rot90(NEW).copy(), []),
        (cv2.GaussianBlur(NEW, (0, 0), 0.7), []),
        ((NEW * 0.7).astype(np.uint8), []),
        (cv2.GaussianBlur(NEW, (0, 0), 6), ["too blurred"]),
        (with_noise(cv2.GaussianBlur(NEW, (0, 0), 6)), ["too blurred"]),
        (cv2.blur(NEW, (41, 1)), ["too blurred"]),
        (NEW // 5, ["too dark"]),
        (NEW * 0, ["too dark"]),
        (cv2.resize(NEW, (150, 100)), ["too small"]),
        (browned(NEW), ["no plant was found"]),
        (NEW * 0 + 255, ["no plant was found"]),
    ],
)
def test_what_is_wrong_with_a_photo(pixels, found):
    assert judged(pixels) == found


def test_crisp_and_bright_lab_photos_do_not_make_a_field_photo_fail():
    lab = [np.random.default_rng(seed).integers((150, 230, 0), 256, (256, 256, 3), np.uint8) for seed in range(4)]
    assert judged(NEW, lab) == []


def test_a_crop_that_is_not_green_is_not_taken_for_no_plant():
    brown = [browned(one) for one in (*TRAINING, NEW)]
    assert judged(brown[-1], brown[:-1]) == []


@given(st.integers(1, 600), st.integers(1, 600))
def test_any_shape_has_a_quality(width, height):
    assert np.isfinite(quality_of(texture(0, (width, height)), (width, height), SIDE)).all()
