import cv2
import numpy as np
import pytest
from PIL import Image

from tests.making import box_mask, catalog, messages, save, texture, write

BOX = (10, 20, 40, 50)


def palette(indices, colours=(0, 0, 0, 128, 0, 0, 0, 128, 0)):
    image = Image.fromarray(indices)
    image.putpalette(colours)
    return image


def with_masks(folder, masks, *settings):
    for name, mask in masks.items():
        save(folder / f"{name}.jpg")
        save(folder / f"{name}_mask.png", mask)
    return catalog(folder, *settings)


@pytest.mark.parametrize(
    "mask",
    [
        box_mask(),
        box_mask(value=1),
        box_mask() > 0,
        box_mask().astype(np.uint16) * 200,
        box_mask(value=(255, 0, 0)),
        box_mask(value=(0, 0, 0, 255)),
        palette(box_mask(value=1)),
        box_mask((5, 10, 20, 25), size_wh=(60, 40)),
    ],
    ids=["grey", "ones", "binary", "16-bit", "rgb", "alpha", "palette", "half size"],
)
def test_two_values_need_no_setting(tmp_path, mask):
    assert with_masks(tmp_path, {"rust/a": mask}).photos[0].regions[0].xyxy == BOX


def test_healthy_masks_show_that_white_is_the_background(tmp_path):
    found = with_masks(tmp_path, {"rust/a": ~box_mask(), "healthy/b": ~box_mask(value=0)})
    assert [[region.xyxy for region in photo.regions] for photo in found.photos] == [[], [BOX]]


def test_meaning_is_decided_over_the_whole_set(tmp_path):
    """Alone, the healthy mask's two values would make the leaf a symptom."""
    leaf = box_mask((0, 0, 100, 70), (0, 176, 0))
    masks = {"healthy/a": leaf, "rust/b": np.where(box_mask()[..., None], np.uint8([255, 0, 0]), leaf)}
    assert all(part in messages(with_masks(tmp_path, masks)) for part in ("[0,176,0]", "[255,0,0]", "masks.symptom"))
    for setting in ("masks.symptom=[255,0,0]", "labels.map={'255,0,0': symptom}"):
        assert [len(photo.regions) for photo in catalog(tmp_path, setting).photos] == [0, 1]
    assert "no mask has" in messages(catalog(tmp_path, "masks.symptom=7"))


def test_values_name_diseases_through_the_mapping_or_vocs_class_list(tmp_path):
    indices = box_mask(value=1) + box_mask((60, 0, 120, 80), 2)
    save(tmp_path / "JPEGImages" / "a.jpg")
    save(tmp_path / "SegmentationClass" / "a.png", palette(indices))
    assert catalog(tmp_path, "labels.map={1: rust, 2: ignore}").photos[0].labels == ("rust",)
    write(tmp_path / "class_names.txt", "_background_\nrust\nminer")
    assert catalog(tmp_path).photos[0].labels == ("miner", "rust")


def test_a_ring_keeps_its_hole(tmp_path):
    ring = box_mask() - box_mask((20, 30, 30, 40))
    assert np.array_equal(with_masks(tmp_path, {"rust/a": ring}).photos[0].symptom_map(), ring // 255)


def test_one_pixel_survives_the_reduction_of_a_large_mask(tmp_path):
    save(tmp_path / "rust" / "a.jpg", np.zeros((2000, 5000, 3), np.uint8))
    save(tmp_path / "rust" / "a.png", box_mask((4001, 1001, 4002, 1002), size_wh=(5000, 2000)))
    assert np.allclose(catalog(tmp_path).photos[0].regions[0].xyxy, (4001, 1001, 4002, 1002), atol=3)


def test_contradictions_and_misfits_are_all_named_at_once(tmp_path):
    empty = box_mask(value=0)
    masks = {
        "healthy/fine": empty,
        "healthy/spots": box_mask(),
        "rust/bare": empty,
        "rust/square": box_mask(size_wh=(80, 80)),
    }
    save(tmp_path / "healthy" / "plain.jpg")
    found = with_masks(tmp_path, masks)
    assert [(photo.name, photo.label) for photo in found.photos] == [
        ("healthy/fine.jpg", "healthy"),
        ("healthy/plain.jpg", "healthy"),
    ]
    for line in ("spots.jpg: contradiction", "bare.jpg: contradiction", "square.jpg: is 120x80, but its mask is 80x80"):
        assert line in messages(found)


@pytest.mark.parametrize("colour", [255, (255, 0, 0)])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_the_shades_of_jpeg_or_of_smoothing_change_no_area(tmp_path, suffix, colour):
    save(tmp_path / "rust" / "a.jpg")
    mask = box_mask(value=colour)
    save(tmp_path / "rust" / f"a_mask.{suffix}", cv2.GaussianBlur(mask, (5, 5), 1) if suffix == "png" else mask)
    assert np.count_nonzero(catalog(tmp_path).photos[0].symptom_map()) == pytest.approx(900, rel=0.03)


def test_a_jpeg_of_class_numbers_is_refused(tmp_path):
    save(tmp_path / "a.jpg")
    save(tmp_path / "a_mask.jpg", box_mask(value=2))
    found = catalog(tmp_path, "labels.unlabelled=healthy")
    assert (found.photos, "save masks as PNG" in messages(found)) == ([], True)


def test_one_inverted_mask_among_others_is_left_out(tmp_path):
    found = with_masks(tmp_path, {"rust/a": box_mask(), "rust/b": box_mask(), "rust/c": ~box_mask()})
    assert (len(found.photos), "c.jpg: its mask looks inverted" in messages(found)) == (2, True)


def test_yolos_class_list_does_not_name_a_binary_masks_values(tmp_path):
    write(tmp_path / "classes.txt", "rust\nscab")
    (photo,) = with_masks(tmp_path, {"a": box_mask(value=1)}).photos
    assert (photo.labels, photo.regions[0].xyxy) == (("diseased",), BOX)


def test_a_leaf_cut_out_on_black_is_a_photo(tmp_path):
    save(tmp_path / "rust" / "a.png", texture(0) * box_mask(value=(1, 1, 1)))
    assert [photo.label for photo in catalog(tmp_path).photos] == ["rust"]
