"""What labels say of how much disease there is."""

import numpy as np
import pytest

from leafscout.errors import LeafscoutError
from leafscout.training.methods.lesion_scale import basis_of, window_for
from leafscout.training.plan import make_plan
from leafscout.training.validation.truths import true_reading
from tests.making import box_mask, catalog, labelme, messages, params, save, texture, write

LEAF, LESION = (0, 0, 60, 80), (10, 20, 40, 36)  # 4800 and 480 pixels of 9600


def outline(name, xyxy):
    x0, y0, x1, y1 = xyxy
    return name, "polygon", [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def drawn(folder, *shapes, settings=()):
    save(folder / "rust" / "a.jpg")
    write(folder / "rust" / "a.json", labelme(*shapes))
    (photo,) = catalog(folder, *settings).photos
    return photo


def masked(folder, *settings):
    mask = box_mask(LEAF, (0, 176, 0))
    mask[box_mask(LESION) > 0] = 255, 0, 0
    save(folder / "rust" / "a.jpg")
    save(folder / "rust" / "a_mask.png", mask)
    return catalog(folder, *settings)


@pytest.mark.parametrize(
    ("settings", "basis", "severity"),
    [
        (["masks.symptom=[255,0,0]"], "frame", 5),
        (["masks.symptom=[255,0,0]", "masks.plant=[0,176,0]"], "plant", 10),
        (["labels.map={'255,0,0': symptom, '0,176,0': plant}"], "plant", 10),
    ],
)
def test_a_mask_gives_a_percent_of_the_plant_where_it_is_named(tmp_path, settings, basis, severity):
    (photo,) = masked(tmp_path, *settings).photos
    assert (photo.labels, basis_of([photo])) == (("rust",), basis)
    assert true_reading(photo, basis).severity == pytest.approx(severity)


def test_a_plant_value_that_cannot_be_right_is_refused(tmp_path):
    assert "values are [0,176,0]" in messages(
        masked(tmp_path, "masks.symptom=[255,0,0]", "masks.plant=[0,167,0]")
    ).replace("0, [", "[")
    with pytest.raises(LeafscoutError, match="must differ"):
        params("masks.symptom=1", "masks.plant=1")


@pytest.mark.parametrize(
    ("shapes", "basis", "severity", "lesions"),
    [
        ([outline("rust", LESION)], "frame", 5, 1),
        ([outline("Leaf", LEAF), outline("rust", LESION)], "plant", 10, 1),
        ([outline("rust", LESION), outline("plant", LEAF), outline("soil", (0, 40, 60, 80))], "plant", 20, 1),
        ([outline("leaf", LEAF), outline("rust", LESION), outline("ignore", (0, 40, 60, 80))], "plant", 20, 1),
        ([("leaf", "rectangle", [(0, 0), (60, 80)]), outline("rust", LESION)], "frame", 5, 1),
        ([outline("leaf", LEAF), ("rust", "rectangle", [(10, 20), (40, 36)])], None, None, 1),
        ([("rust", "point", [(10, 20)]), ("rust", "point", [(50, 20)])], None, None, 2),
    ],
)
def test_only_outlines_give_a_severity(tmp_path, shapes, basis, severity, lesions):
    photo = drawn(tmp_path, *shapes)
    reading = true_reading(photo, basis_of([photo]))
    assert (basis_of([photo]), reading.severity, reading.lesions) == (basis, pytest.approx(severity), lesions)


def test_reducing_a_large_mask_does_not_swell_its_lesions(tmp_path):
    mask, rng = np.zeros((3000, 4500), np.uint8), np.random.default_rng(0)
    for x, y in rng.integers(0, 2900, (300, 2)):
        mask[y : y + 13, x : x + 13] = 255
    save(tmp_path / "rust" / "a.jpg", texture(0, (4500, 3000)))
    save(tmp_path / "rust" / "a_mask.png", mask)
    (photo,) = catalog(tmp_path).photos
    assert true_reading(photo, "frame").severity == pytest.approx(100 * (mask > 0).mean(), rel=0.03)


@pytest.mark.parametrize(("side", "window"), [(400, 1), (54, 0.513), (12, 0.2)])
def test_smaller_symptoms_get_a_finer_scale(tmp_path, side, window):
    save(tmp_path / "rust" / "a.jpg", texture(0, (4500, 3000)))
    write(tmp_path / "rust" / "a.json", labelme(outline("rust", (9, 9, 9 + side, 9 + side)), size_wh=(4500, 3000)))
    assert window_for(catalog(tmp_path).photos, params(preset="standard").lesions) == window


def test_one_disease_alone_trains_where_it_is_marked(tmp_path):
    for name in "abc":
        save(tmp_path / "rust" / f"{name}.jpg")
    assert "One disease alone will do" in str(make_plan(catalog(tmp_path).photos, params()).problems)
    for name in "abc":
        save(tmp_path / "rust" / f"{name}_mask.png", box_mask())
    plan = make_plan(catalog(tmp_path).photos, params())
    assert ([name for name, reason in plan.skipped[""].items() if not reason], plan.problems) == (["lesions"], [])
    assert "error: `methods` asks for" in str(
        make_plan(catalog(tmp_path).photos, params("methods=[patches]")).problems[0]
    )
