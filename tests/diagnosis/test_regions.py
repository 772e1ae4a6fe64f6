import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscout.diagnosis.networks import Detector, Graph
from leafscout.diagnosis.predictors.two_stage import Voting, crop_scale, region_vote
from leafscout.diagnosis.regions import Regions, detector_frame, merge_tiles
from leafscout.photos.geometry import grid
from leafscout.training.networks.yolo.augmentation import quarter_turned
from leafscout.training.networks.yolo.dataset import teaches_detector, write_tiles
from tests.making import box_mask, catalog, params, record, save

TILES = grid((1000, 700), 256, params().detector.overlap)


def seen_by_tiles(*lesions):
    """What a perfect detector would report in each tile."""
    found = []
    for tile in TILES:
        pieces = np.clip(lesions, np.tile(tile[:2], 2), np.tile(tile[2:], 2))
        pieces = pieces[(pieces[:, 2:] > pieces[:, :2]).all(1)]
        found.append(Regions(pieces, np.full(len(pieces), 0.9), np.zeros(len(pieces), int)))
    return found


@given(st.integers(0, 990), st.integers(0, 690), st.integers(10, 600), st.integers(10, 600))
def test_a_lesion_anywhere_is_found_once_and_whole(x, y, width, height):
    lesion = (x, y, min(1000, x + width), min(700, y + height))
    assert merge_tiles(seen_by_tiles(lesion), TILES).xyxy.tolist() == [list(lesion)]


def test_a_panorama_keeps_its_height():
    assert [detector_frame((width, 1000), 512, False)[1] for width in (2000, 10_000)] == [(512, 256), (2560, 256)]


def test_nested_boxes_on_one_lesion_count_once():
    assert len(merge_tiles(seen_by_tiles((20, 20, 60, 60), (25, 25, 45, 45)), TILES)) == 1


def test_neighbours_on_a_tiles_edge_stay_apart():
    assert len(merge_tiles(seen_by_tiles((230, 10, 280, 40), (230, 45, 280, 80)), TILES)) == 2


@pytest.mark.parametrize(
    ("vote", "opinions", "winner"),
    [
        ("majority", [(0.1, 0.5, 0.4), (0.1, 0.5, 0.4), (0, 0, 1)], 1),
        ("majority", [(0.1, 0.5, 0.4), (0, 0.1, 0.9)], 2),  # a tie goes to the higher mean probability
        ("weighted", [(0.1, 0.5, 0.4), (0.1, 0.5, 0.4), (0, 0, 1)], 2),
        ("majority", [(1, 0, 0), (1, 0, 0), (0.1, 0.9, 0)], 0),
        ("strongest", [(1, 0, 0), (1, 0, 0), (0.1, 0.9, 0)], 1),
    ],
)
def test_the_region_vote(vote, opinions, winner):
    assert region_vote(np.array(opinions, float), np.ones(len(opinions)), vote).argmax() == winner


@pytest.mark.parametrize(
    ("size_wh", "long_side", "scale"),
    [((6000, 4000), 1792, 0.5), ((3648, 5472), 1792, 0.5), ((4000, 3000), 1792, 1), ((6000, 4000), 4096, 1)],
)
def test_a_large_photo_is_decoded_at_half_size_unless_the_detector_needs_more(size_wh, long_side, scale):
    detector = Detector(Graph(None, None, 256), (), long_side, False, 0.1, 0)
    assert crop_scale(detector, Voting(0.35, True, 4), 320, size_wh) == scale


@pytest.mark.parametrize("turns", range(4))
def test_boxes_turn_with_the_image(turns):
    image, boxes = quarter_turned(
        box_mask((10, 20, 40, 30), size_wh=(100, 100)), np.array([[0.25, 0.25, 0.3, 0.1]]), turns
    )
    centre, extent = boxes.reshape(2, 2) * 100
    assert np.array_equal(
        image, box_mask(np.r_[centre - extent / 2, centre + extent / 2].round().astype(int), size_wh=(100, 100))
    )


def test_exported_tiles_have_their_boxes_on_the_lesion(tmp_path):
    from leafscout.photos.decoding import decode

    mask = box_mask((1500, 700, 1560, 780), size_wh=(3000, 2000))
    save(tmp_path / "rust" / "a.jpg", mask)
    save(tmp_path / "rust" / "a.png", mask)
    count = write_tiles(tmp_path / "out", catalog(tmp_path).photos, ["rust"], 1500, params().detector, 0)
    boxed = [path for path in (tmp_path / "out" / "labels").iterdir() if path.stat().st_size]
    assert count > len(boxed) >= count // 2
    for path in boxed:
        rows, columns = np.nonzero(decode(tmp_path / "out" / "images" / f"{path.stem}.jpg")[..., 0] > 128)
        assert np.allclose(np.loadtxt(path)[1:3] * 128, (columns.mean(), rows.mean()), atol=2)


def test_a_diseased_photo_without_boxes_is_never_background():
    photos = record("a", "rust"), record("b", "healthy")
    assert [teaches_detector(p, backgrounds) for backgrounds in (True, False) for p in photos] == [
        False,
        True,
        False,
        False,
    ]
