"""Every file is used or named, two readings stop the reader, and a bad record costs only its own photo."""

import json

import cv2
import pytest

from leafscout.diagnosis.inputs import new_photos
from leafscout.lifecycle.intake import add_batch
from leafscout.lifecycle.workspace import Workspace
from leafscout.photos.problems import Problem, summarise
from tests.making import box_mask, catalog, labelme, leafscout, messages, params, save, texture, write
from tests.photos.layouts import coco, cvat, cvat_box, studio_box, studio_choice, studio_task, voc, yolo_row

BOX = (12, 20, 48, 60)
BLANK_IS_HEALTHY = "labels.unlabelled=healthy"


def laid_out(folder, photos, files=None):
    for name in photos.split():
        save(folder / name)
    for name, content in (files or {}).items():
        (save if name.endswith(".png") else write)(folder / name, content)
    return folder


def labels_in(folder, *settings):
    return {photo.name: photo.label for photo in catalog(folder, *settings).photos}


def outlined(name, **more):
    return labelme((name, "rectangle", [BOX[:2], BOX[2:]]), **more)


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ("healthy/100CANON rust/101_FUJI", "healthy rust"),
        ("healthy rust rust/copy", "healthy rust rust"),
        ("healthy/2026-06-01 rust/20260608", "healthy rust"),
        ("diseased/rust diseased/scab healthy", "rust scab healthy"),
        ("Tomato___Late_blight Tomato___healthy", "tomato_late_blight healthy"),
        ("-1 1 not_healthy unhealthy", "-1 1 not_healthy unhealthy"),
        ("test_images train_images", " "),
    ],
)
def test_a_folder_is_a_label_only_if_it_can_be_one(tmp_path, folders, expected):
    found = catalog(laid_out(tmp_path, " ".join(f"{folder}/a.jpg" for folder in folders.split())))
    assert [(photo.label, photo.field) for photo in found.photos] == [(label, "") for label in expected.split(" ")]
    assert "error" not in messages(found)


def test_shapes_that_name_the_disease_outrank_a_folder_that_does_not(tmp_path):
    files = {"diseased/a.json": outlined("rust"), "diseased/b.json": outlined("scab")}
    laid_out(tmp_path, "diseased/a.jpg diseased/b.jpg diseased/c.jpg healthy/d.jpg", files)
    assert list(labels_in(tmp_path, BLANK_IS_HEALTHY).values()) == ["rust", "scab", "", "healthy"]


def test_visits_to_one_field_are_one_field(tmp_path):
    laid_out(tmp_path, "north/2026-06-01/rust/a.jpg north/2026-07-01/rust/a.jpg 2025/rust/a.jpg")
    assert [photo.field for photo in catalog(tmp_path).photos] == ["2025", "north", "north"]


def test_a_sets_own_name_labels_none_of_its_photos(tmp_path):
    folder = laid_out(tmp_path / "rust_healthy", "a.jpg b.jpg", {"a.json": outlined("rust")})
    assert labels_in(folder) == {"a.jpg": "rust", "b.jpg": ""}


TWO_READINGS = {
    "plants in labels": ("healthy/p1/a.jpg rust/p1/a.jpg", {}, "labels.folders=label/group", "healthy rust"),
    "a label in a label": ("rust/a.jpg rust/late/a.jpg", {}, "labels.folders=label", "rust rust"),
    "folders beside a label": ("healthy/a.jpg x/mild/a.jpg", {}, "labels.folders=label", "healthy x"),
    "fields in diseases": ("rust/north/a.jpg scab/north/a.jpg", {}, "labels.folders=label/field", "rust scab"),
    "batches": ("batch1/a.jpg", {"batch1/a.png": box_mask()}, "labels.folders=skip", "diseased"),
    "folder or shape": (
        "healthy/a.jpg north/a.jpg",
        {"north/a.json": outlined("rust")},
        "labels.folders=field",
        "healthy rust",
    ),
    "diseases or a part": ("rust/a.jpg", {"rust/a.json": outlined("halo")}, "labels.folders=label", "rust"),
    "a typo": ("helthy/a.jpg rust/a.jpg", {}, "labels.map={helthy: healthy}", "healthy rust"),
    "a synonym": ("normal_leaf/a.jpg rust/a.jpg", {}, "labels.map={normal_leaf: normal_leaf}", "normal_leaf rust"),
    "no class list": ("a.jpg", {"a.txt": yolo_row(0, BOX)}, "labels.map={0: healthy}", "healthy"),
    "two tags": (
        "a.jpg",
        {"a.json": labelme(flags={"sunny": True, "rust": True})},
        "labels.map={sunny: ignore}",
        "rust",
    ),
    "two questions": (
        "a.jpg",
        {"all.json": [studio_task("a.jpg", studio_choice("q1", "sunny"), studio_choice("q2", "rust"))]},
        "labels.question=q2",
        "rust",
    ),
    "one odd question": (
        "a.jpg",
        {"all.json": [studio_task("a.jpg", studio_choice("weather", "sunny"), studio_box("lesion", BOX))]},
        "labels.question=none",
        "lesion",
    ),
    "two masks": (
        "original_images/a.jpeg",
        {"binary_mask/a.png": box_mask(), "probabilistic_mask/a.png": box_mask(value=170) + box_mask((0, 0, 9, 9), 85)},
        "labels.exclude=[probabilistic_mask]",
        "diseased",
    ),
    "black on white": ("rust/a.jpg", {"rust/a.png": ~box_mask((8, 8, 90, 60))}, "masks.symptom=0", "rust"),
}


@pytest.mark.parametrize("case", TWO_READINGS)
def test_two_readings_stop_the_reader_until_the_setting_that_it_names_decides(tmp_path, case):
    photos, files, setting, expected = TWO_READINGS[case]
    (error,) = (one for one in catalog(laid_out(tmp_path, photos, files)).problems if one.severity == "error")
    assert f"`{setting.partition('=')[0]}`" in error.message
    decided = catalog(tmp_path, setting)
    assert ([photo.label for photo in decided.photos], "error" in messages(decided)) == (expected.split(), False)


def test_a_pattern_of_folders_does_not_misread_a_batch_that_is_laid_out_otherwise(tmp_path):
    found = catalog(laid_out(tmp_path, "north/healthy/a.jpg north/rust/a.jpg"), "labels.folders=label/field")
    assert "error: `labels.folders` is label/field, which does not fit north/healthy" in messages(found)


def with_bad_record(**changes):
    document = coco([("a.jpg", "rust", BOX), ("b.jpg", "rust", BOX)])
    document["annotations"][0] |= changes
    return document


BAD_RECORDS = {
    "no category": {"all.json": with_bad_record(category_id=None)},
    "no box": {"all.json": with_bad_record(bbox=[1, 2])},
    "cvat": {"all.xml": cvat({"a.jpg": cvat_box("rust", "abcd"), "b.jpg": cvat_box("rust", BOX)})},
    "skeleton": {"all.xml": cvat({"a.jpg": '<skeleton label="rust"/>', "b.jpg": cvat_box("rust", BOX)})},
    "studio": {"all.json": [studio_task("a.jpg", {"value": {"x": 1}}), studio_task("b.jpg", studio_box("rust", BOX))]},
    "pose": {"a.txt": "0 .8 .8 .1 .1 .82 .78", "b.txt": yolo_row(0, BOX), "obj.names": "rust"},
    "visible keypoints": {"a.txt": "0 .5 .5 .4 .4 .5 .5 2 .4 .4 1", "b.txt": yolo_row(0, BOX), "obj.names": "rust"},
    "prediction": {"a.txt": "0 .5 .5 .1 .1 .87", "b.txt": yolo_row(0, BOX), "obj.names": "rust"},
    "two that differ": {"a.json": outlined("rust"), "a.xml": voc("scab", BOX), "b.json": outlined("rust")},
    "cut short": {"more.json": json.dumps(coco([("a.jpg", "rust", BOX)]))[:60], "b.json": outlined("rust")},
    "via": {"via.json": {"a.jpg9": {"filename": "a.jpg", "regions": []}}, "b.json": outlined("rust")},
    "json-min": {"min.json": [{"image": "a.jpg", "id": 1, "choice": "rust"}], "b.json": outlined("rust")},
    "unknown format": {"other.json": [{"file": "a.jpg", "class": "rust"}], "b.json": outlined("rust")},
    "another table": {"_classes.csv": "id, rust\na, 1", "b.json": outlined("rust")},
    "a list of labels": {"train.txt": "a.jpg 1", "b.json": outlined("rust")},
    "a remark": {"a.json": labelme(flags={"needs review": True}), "b.json": outlined("rust")},
    "an array": {"masks/a.npy": "", "b.json": outlined("rust")},
    "skipped": {
        "a.json": {"data": {"image": "a.jpg"}, "annotations": [{"was_cancelled": True}]},
        "b.json": outlined("rust"),
    },
    "two opinions": {
        "all.json": [
            {"data": {"image": "a.jpg"}, "annotations": [{"result": [studio_box("rust", BOX)]}, {"result": []}]}
        ],
        "b.json": outlined("rust"),
    },
    "brush export": {"task-1-annotation-1-by-1-tag-rust-0.png": box_mask(), "b.json": outlined("rust")},
}


@pytest.mark.parametrize("case", BAD_RECORDS)
def test_a_bad_record_costs_its_own_photo_which_is_never_healthy_even_later(tmp_path, case):
    folder = laid_out(tmp_path / "in", "a.jpg b.jpg", BAD_RECORDS[case])
    found = catalog(folder, BLANK_IS_HEALTHY)
    assert {photo.name: photo.label for photo in found.photos if photo.label} == {"b.jpg": "rust"}
    assert any(problem.file == "a.jpg" for problem in found.problems)
    assert not any(word in messages(found) for word in ("error:", "Error", "object of", "NoneType", "`labels.unl"))
    (tmp_path / "workspace").mkdir()
    add_batch(workspace := Workspace(tmp_path / "workspace"), catalog(folder), params())
    assert "healthy" not in labels_in(workspace.raw, BLANK_IS_HEALTHY).values()


def test_files_that_are_about_something_else_cast_no_doubt(tmp_path):
    files = {"weather.csv": "day,rain\n1,0", "README.txt": "Taken in June", "b.xmp": "", "a.json": outlined("rust")}
    assert labels_in(laid_out(tmp_path, "a.jpg b.jpg", files), BLANK_IS_HEALTHY) == {
        "a.jpg": "rust",
        "b.jpg": "healthy",
    }


def test_an_orphan_labels_no_namesake_in_another_folder(tmp_path):
    files = {f"north/{name}.xml": voc("rust", BOX) for name in "ab"}
    laid_out(tmp_path, "north/a.jpg south/b.jpg south/c.jpg", files)
    assert labels_in(tmp_path, BLANK_IS_HEALTHY) == {"north/a.jpg": "rust", "south/b.jpg": "", "south/c.jpg": "healthy"}


def test_cocos_layout_pairs_each_file_with_its_own_split(tmp_path):
    files = {
        f"annotations/instances_{split}2017.json": coco([("a.jpg", label, BOX)])
        for split, label in {"train": "rust", "val": "healthy"}.items()
    }
    laid_out(tmp_path, "train2017/a.jpg val2017/a.jpg", files)
    assert labels_in(tmp_path) == {"train2017/a.jpg": "rust", "val2017/a.jpg": "healthy"}
    assert labels_in(tmp_path / "annotations/instances_train2017.json", BLANK_IS_HEALTHY) == {"train2017/a.jpg": "rust"}


@pytest.mark.parametrize("name", ["a.jpg", "0a1b2c3d-a.jpg"])
def test_label_studios_uploads_are_found_with_or_without_their_prefix(tmp_path, name):
    task = studio_task("/data/upload/1/0a1b2c3d-a.jpg", studio_box("rust", BOX))
    assert labels_in(laid_out(tmp_path, f"images/{name}", {"project.json": [task]})) == {f"images/{name}": "rust"}


@pytest.mark.parametrize(
    "files",
    [
        {"ImageSets/Main/test.txt": "Test1\n", "ImageSets/Main/rust_train.txt": "a 1\nTest1 -1"},
        {"test.txt": "data/later/Test1.jpg\n", "train.txt": "data/images/a.jpg"},
        {"data.yaml": "train: images\ntest: ../later\nnames: [rust]"},
    ],
)
def test_an_exports_list_of_test_photos_pins_them(tmp_path, files):
    rows = {"images/a.txt": yolo_row(0, BOX), "later/Test1.txt": yolo_row(0, BOX), "classes.txt": "rust"}
    found = catalog(laid_out(tmp_path, "images/a.jpg later/Test1.jpg", files | rows))
    assert ([(photo.label, photo.split) for photo in found.photos], found.problems) == (
        [("rust", ""), ("rust", "test")],
        [],
    )


@pytest.mark.parametrize("name", ["labels/labels.txt", "meta/_darknet.labels", "leaves.yaml"])
def test_a_class_list_is_found_under_any_usual_name_or_as_the_path(tmp_path, name):
    names = "names: [Healthy Leaf, rust]" if name.endswith("yaml") else "Healthy Leaf\nrust\n"
    laid_out(tmp_path, "images/a.jpg", {"labels/a.txt": yolo_row(0, BOX), name: names})
    for path in (tmp_path, tmp_path / name) if "meta" not in name else (tmp_path,):
        assert [(photo.label, photo.regions) for photo in catalog(path).photos] == [("healthy", ())]


def test_an_answer_about_a_region_names_it_and_a_bare_lesion_makes_no_class(tmp_path):
    tasks = [
        studio_task("a.jpg", studio_box("lesion", BOX), studio_choice("label", "rust", id="r1")),
        studio_task("b.jpg", studio_choice("choice", "healthy")),
        studio_task("c.jpg", studio_box("lesion", BOX)),
    ]
    found = catalog(laid_out(tmp_path, "a.jpg b.jpg c.jpg", {"project.json": tasks}), BLANK_IS_HEALTHY)
    assert [photo.label for photo in found.photos] == ["rust", "healthy"]
    assert "left out: c.jpg: has a symptom marked" in messages(found)


def test_a_tags_attribute_or_a_taxonomy_names_the_disease_and_a_remark_does_not(tmp_path):
    tag = '<tag label="diagnosis"><attribute name="disease">sharp eyespot</attribute></tag>'
    taxonomy = {"type": "taxonomy", "from_name": "t", "value": {"taxonomy": [["fungal", "scab"]]}}
    tagged = laid_out(
        tmp_path / "cvat", "a.jpg b.jpg", {"all.xml": cvat({"a.jpg": tag, "b.jpg": '<tag label="Blurry"/>'})}
    )
    assert labels_in(tagged) == {"a.jpg": "sharp_eyespot", "b.jpg": ""}
    assert labels_in(laid_out(tmp_path / "studio", "a.jpg", {"all.json": [studio_task("a.jpg", taxonomy)]})) == {
        "a.jpg": "scab"
    }


def test_variants_and_bands_of_one_shot_are_one_plant(tmp_path):
    laid_out(tmp_path, "train/rust/a_jpg.rf.01.jpg valid/rust/a_jpg.rf.02.jpg train/rust/b_jpg.rf.03.jpg")
    laid_out(tmp_path, "scab/DJI_0001_D.JPG")
    for number, name in enumerate(["DJI_0001_MS_G", "DJI_0002_MS_G", "DJI_0002_MS_NIR"]):
        save(tmp_path / "scab" / f"{name}.TIF", texture(number)[..., 0].astype("uint16") * 200)
    found = catalog(tmp_path)
    units = [photo.unit for photo in found.photos]
    assert [units.index(unit) for unit in units] == [0, 1, 1, 3, 4, 3]
    assert "DJI_0001_MS_G.TIF: not read: one band" in messages(found)


def test_diagnosis_gives_each_image_a_row_or_names_it(tmp_path, capsys):
    laid_out(tmp_path, "a.jpg a.png b.avif c.jpg labels/d.jpg .e.jpg", {"c.png": box_mask(), "c.NEF": "", "f.NEF": ""})
    save(tmp_path / "g.jfif", format="JPEG")
    assert [photo.name for photo in new_photos(tmp_path)] == [
        "a.jpg",
        "a.png",
        "b.avif",
        "c.jpg",
        "f.NEF",
        "g.jfif",
        "labels/d.jpg",
    ]
    named = capsys.readouterr().err
    assert all(f"{name}: not read" in named for name in (".e.jpg", "c.png", "c.NEF"))


def test_like_problems_take_one_line_and_errors_come_first():
    missing = [Problem("left out", f"{n}.jpg", f"is 9x{n}, but its mask {n}.png is 4x4") for n in range(1000)]
    lines = summarise([Problem("warning", "", "w"), *missing, Problem("error", "", "e")]).splitlines()
    assert (lines[0], lines[2], len(lines)) == ("error: e", "warning: w", 3)
    assert "(1000 in all; also 1.jpg, 2.jpg" in lines[1]


def test_check_says_where_it_took_the_labels_fields_and_splits_from(tmp_path):
    files = {f"{field}/a.json": outlined("rust") for field in ("north", "south/test")}
    output = leafscout(laid_out(tmp_path, "north/a.jpg south/test/a.jpg", files), "check", ".", status=1)
    assert "Took labels from the annotations; fields from the folders; and test photos from the folders." in output


def test_a_tag_that_contradicts_its_folder_or_its_shapes_costs_the_photo(tmp_path):
    files = {"healthy/a.json": labelme(flags={"rust": True}), "b.json": outlined("rust", flags={"scab": True})}
    found = catalog(laid_out(tmp_path, "healthy/a.jpg b.jpg rust/c.jpg", files))
    assert "b.jpg: contradiction: tagged scab, but its shapes mark rust" in messages(found)
    assert ([photo.name for photo in found.photos], messages(found).count("contradiction")) == (["rust/c.jpg"], 2)


def test_a_dot_in_a_name_is_no_extension(tmp_path):
    assert labels_in(laid_out(tmp_path, "plot.jpg", {"plot.2.json": outlined("rust")})) == {"plot.jpg": ""}


@pytest.mark.parametrize("folder", ["label_0", "to_label", "ground truth plots"])
def test_a_photo_is_no_mask_for_its_folders_name(tmp_path, folder):
    laid_out(tmp_path, "rust/a.jpg", {f"{folder}/a.png": texture(0)})
    assert len(catalog(tmp_path).photos) == 2


@pytest.mark.parametrize("name", ["out2/a.jpg", "out2/a.png"])
@pytest.mark.parametrize("mask", [box_mask(value=(160, 0, 0)), cv2.GaussianBlur(box_mask(), (31, 31), 8)])
def test_a_soft_or_lossy_mask_is_no_photo_whatever_its_folder(tmp_path, name, mask):
    save(laid_out(tmp_path, "img/a.jpg") / name, mask)
    assert name not in labels_in(tmp_path)


@pytest.mark.parametrize("text", ["healthy\nrust", "healthy, rust", "1: rust\n0: healthy"])
def test_any_list_of_classes_can_be_given_as_the_path(tmp_path, text):
    laid_out(tmp_path, "a.jpg", {"a.txt": yolo_row(1, BOX), "krankheiten.txt": text})
    assert labels_in(tmp_path / "krankheiten.txt") == {"a.jpg": "rust"}


def test_a_disease_that_a_mask_only_ever_shows_beside_another_is_kept_in_data_raw(tmp_path):
    mask = box_mask(BOX, 1) + box_mask((70, 10, 80, 20), 2)
    files = {"a_mask.png": mask, "_classes.csv": '"Class";"Pixel Value"\nbackground;0\nrust;1\nminer;2'}
    (tmp_path / "workspace").mkdir()
    add_batch(
        workspace := Workspace(tmp_path / "workspace"), catalog(laid_out(tmp_path / "in", "a.jpg", files)), params()
    )
    found = catalog(workspace.raw)
    assert ([photo.labels for photo in found.photos], found.problems) == ([("rust", "miner")], [])
