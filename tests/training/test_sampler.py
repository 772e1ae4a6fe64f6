import cv2
import numpy as np
import pandas as pd
import pytest

from leafscout.photos.cutting import cut_rotated
from leafscout.photos.geometry import Placement
from leafscout.training.examples.patch_sampler import extract_patches, gives_patches
from leafscout.training.examples.shards import read_targets, unpack
from tests.making import box_mask, catalog, params, record, save, texture

SIZE = (900, 600)


def rotate_then_crop(pixels, view, size):
    """The paper's steps, literally."""
    x, y, side, _, angle = view
    rotation = cv2.getRotationMatrix2D((x - 0.5, y - 0.5), np.degrees(angle), 1)
    rotated = cv2.warpAffine(pixels, rotation, pixels.shape[1::-1])
    patch = cv2.getRectSubPix(rotated, (round(side), round(side)), (x - 0.5, y - 0.5))
    return cv2.resize(patch, (size, size), interpolation=cv2.INTER_AREA)


@pytest.fixture
def photo(tmp_path):
    mask = box_mask((300, 200, 380, 260), size_wh=SIZE)
    save(tmp_path / "in" / "rust" / "a.png", np.dstack([mask, texture(0, SIZE)[..., 1:]]))
    save(tmp_path / "in" / "rust" / "a_mask.png", mask)
    return catalog(tmp_path / "in").photos[0]


def shard_of(photo, seed=0):
    sampling = params("patches.sampling.per_photo=100").patches.sampling
    return extract_patches(photo, sampling, 64, seed, photo.picture.file.path.parents[2])


def test_patches_and_labels_match_a_literal_rotate_then_crop(photo):
    table, pixels = pd.read_parquet(shard_of(photo).path), cv2.imread(str(photo.picture.file.path))[..., ::-1].copy()
    assert len(table) == 100
    assert table.angle.min() < -2.5 < 2.5 < table.angle.max()
    assert 35 <= (table.label == "rust").sum() < 70
    for row, view in zip(table.itertuples(), table[list(Placement._fields)].to_numpy(), strict=True):
        literal = rotate_then_crop(pixels, view, 64)
        assert np.abs(unpack(row.image).astype(int) - literal).mean() < 2.5
        if not 0 < literal[..., 0].sum() < 500:  # a sliver at the edge may round either way
            assert (row.label == "rust") == literal[..., 0].any()


def test_cells_are_labelled_where_the_symptom_is(photo):
    shard = shard_of(photo)
    red = np.array(
        [
            cv2.resize(unpack(image)[..., 0], (4, 4), interpolation=cv2.INTER_AREA).ravel()
            for image in pd.read_parquet(shard.path).image
        ]
    )
    cells = read_targets(shard, cells=True)
    assert red[cells == "healthy"].max() < 5 < red[cells == "rust"].min()
    assert (cells[red > 60] == "rust").all()


def test_patches_depend_on_the_photo_and_the_seed_alone(photo):
    first = shard_of(photo)
    assert shard_of(photo) == first != shard_of(photo, seed=1)


def test_fine_stripes_do_not_alias():
    stripes = np.broadcast_to((np.arange(2000) % 2 * 255).astype(np.uint8)[None, :, None], (2000, 2000, 3)).copy()
    views = [Placement(1000, 1000, side, side, 0.3) for side in (300, 410, 500)]
    assert max(patch.std() for patch in cut_rotated(stripes, (2000, 2000), views, 64)) < 8


def test_a_diseased_photo_without_a_mask_gives_no_patches(photo):
    assert [gives_patches(p) for p in (photo, record("a", "healthy"), record("b", "rust"))] == [True, True, False]
