import base64

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.mask import encode

from leafscout.errors import LeafscoutError
from leafscout.photos.formats import documents
from leafscout.photos.formats.class_lists import ClassLists
from leafscout.photos.formats.detection import read_drawings
from tests.making import box_mask, catalog, labelme, messages, save, write

BOX = (12, 20, 48, 60)
OUTLINE = [12, 20, 48, 20, 48, 60, 12, 60]
RLE = encode(np.asfortranarray(box_mask(BOX, 1)))
PNG = base64.b64encode(cv2.imencode(".png", np.ones((40, 36), np.uint8))[1]).decode()
EDGES = "<xmin>12</xmin><ymin>20</ymin><xmax>48</xmax><ymax>60</ymax>"


def coco(**annotation):
    return {
        "images": [{"id": 3, "file_name": "a.jpg", "width": 120, "height": 80}],
        "categories": [{"id": 1, "name": "rust"}, {"id": 7, "name": "Gray Mold"}],
        "annotations": [{"image_id": 3, "category_id": 7, **annotation}],
    }


def cvat(tag, attributes):
    image = '<image name="a.jpg" width="120" height="80">'
    return f'<annotations>{image}<{tag} label="Gray Mold" {attributes}/></image></annotations>'


def studio(kind, **value):
    result = {"type": kind, "original_width": 120, "original_height": 80, "value": {kind: ["Gray Mold"], **value}}
    return [{"data": {"image": "/data/upload/1/0a1b2c3d-a.jpg"}, "annotations": [{"result": [result]}]}]


EXPORTS = {
    "coco box": {"annotations/all.json": coco(bbox=[12, 20, 36, 40], segmentation=[])},
    "coco polygon": {"all.json": coco(segmentation=[OUTLINE])},
    "coco flat polygon": {"all.json": coco(segmentation=OUTLINE, area=float("nan"))},
    "x-anylabeling": {"a.json": labelme(("Gray Mold", "rotation", np.reshape(OUTLINE, (4, 2)).tolist()))},
    "coco rle": {"all.json": coco(segmentation={"size": [80, 120], "counts": RLE["counts"].decode()})},
    "coco counts": {"all.json": coco(segmentation={"size": [80, 120], "counts": [980, *[40, 40] * 35, 40, 5780]})},
    "voc": {
        "Annotations/a.xml": f"<annotation><object><name>Gray Mold</name><bndbox>{EDGES}</bndbox></object></annotation>"
    },
    "yolo box": {"labels/a.txt": "1 0.25 0.5 0.3 0.5\r\n", "data.yaml": "names: {0: rust, 1: Gray Mold}"},
    "yolo polygon": {"labels/a.txt": "1 .1 .25 .4 .25 .4 .75 .1 .75", "classes.txt": "rust\ngray_mold\n"},
    "cvat box": {"annotations.xml": cvat("box", 'xtl="12" ytl="20" xbr="48" ybr="60"')},
    "cvat turned box": {"annotations.xml": cvat("box", 'xtl="10" ytl="22" xbr="50" ybr="58" rotation="90"')},
    "cvat ellipse": {"annotations.xml": cvat("ellipse", 'cx="30" cy="40" rx="18" ry="20"')},
    "cvat mask": {"annotations.xml": cvat("mask", 'rle="0, 1440" left="12" top="20" width="36" height="40"')},
    "studio box": {"export.json": studio("rectanglelabels", x=10, y=25, width=30, height=50)},
    "studio turned box": {"export.json": studio("rectanglelabels", x=40, y=25, width=100 / 3, height=45, rotation=90)},
    "studio polygon": {"export.json": studio("polygonlabels", points=[[10, 25], [40, 25], [40, 75], [10, 75]])},
    "labelme backwards": {"images/a.json": labelme(("Gray Mold", "rectangle", [[48, 60], [12, 20]]))},
    "labelme line": {"images/a.json": labelme(("Gray Mold", "line", [[12, 20], [48, 60]]))},
    "labelme half size": {"a.json": labelme(("Gray Mold", "rectangle", [[6, 10], [24, 30]]), size_wh=(60, 40))},
    "labelme mask": {
        "a.json": {
            "shapes": [{"label": "Gray Mold", "shape_type": "mask", "points": [[12, 20], [47, 59]], "mask": PNG}]
        }
    },
}


def one_photo(folder, files, *settings):
    save(folder / "images" / "a.jpg")
    for name, content in files.items():
        write(folder / name, content)
    return catalog(folder, *settings)


@pytest.mark.parametrize("name", EXPORTS)
def test_every_format_gives_the_same_region(tmp_path, name):
    found = one_photo(tmp_path, EXPORTS[name])
    (photo,) = found.photos
    assert (photo.labels, [region.xyxy for region in photo.regions], found.problems) == (("gray_mold",), [BOX], [])


@pytest.mark.parametrize(
    "name", ["coco polygon", "coco rle", "coco counts", "cvat mask", "labelme mask", "yolo polygon"]
)
def test_outlines_give_the_same_mask(tmp_path, name):
    assert np.array_equal(one_photo(tmp_path, EXPORTS[name]).photos[0].symptom_map(), box_mask(BOX, 1))


def test_circles_and_points(tmp_path):
    shapes = labelme(("rust", "circle", [[30, 40], [36, 48]]), ("rust", "point", [[100, 10]]))
    (photo,) = one_photo(tmp_path, {"a.json": shapes}).photos
    assert photo.regions[0].xyxy == (20, 30, 40, 50)
    assert photo.symptom_map()[[40, 31, 10], [30, 21, 100]].tolist() == [1, 0, 1]


def test_boxes_over_the_edge_are_clipped(tmp_path):
    yolo = one_photo(tmp_path / "y", {"labels/a.txt": "0 0.93 0.5 0.2 0.5", "classes.txt": "rust"})
    pixels = one_photo(tmp_path / "c", {"all.json": coco(bbox=[-0.4, -0.4, 10.4, 10.4])})
    assert [found.photos[0].regions[0].xyxy for found in (yolo, pixels)] == [(99.6, 20, 120, 60), (0, 0, 10, 10)]


def test_a_self_crossing_polygon_is_filled(tmp_path):
    star = [[60 + 35 * np.sin(n * 0.8 * np.pi), 40 - 35 * np.cos(n * 0.8 * np.pi)] for n in range(5)]
    symptoms = one_photo(tmp_path, {"a.json": labelme(("rust", "polygon", star))}).photos[0].symptom_map()
    assert symptoms[[40, 15, 70], [60, 60, 60]].tolist() == [1, 1, 0]


def test_several_diseases_are_kept_largest_first_and_one_mapping_renames(tmp_path):
    sides = {"miner": 10, "roya": 30, "stem": 70, "blur": 5}
    shapes = labelme(*((name, "polygon", [[0, 0], [side, 0], [side, side]]) for name, side in sides.items()))
    found = one_photo(tmp_path, {"a.json": shapes}, "labels.map={roya: rust, stem: background, blur: ignore}")
    assert found.photos[0].labels == ("rust", "miner")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"shapes": [', "unreadable"),
        ("a.json", "[" * 5000, "200 levels"),
        ("a.xml", "<a>" * 5000, "200 levels"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "unreadable"),
        ("a.txt", "0 30 40 20 20", "fractions"),
        ("a.json", labelme(("rust", "rectangle", [[500, 500], [600, 600]])), "outside the photo"),
        ("a.json", labelme(("rust", "rectangle", [[5, 5], [9, 9]]), size_wh=(80, 80)), "drawn on 80x80"),
    ],
    ids=range(7),
)
def test_a_faulty_annotation_costs_its_photo_and_says_why(tmp_path, name, content, cause):
    found = one_photo(tmp_path, {name: content})
    assert not found.photos
    assert cause in messages(found)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.json").open("wb") as stream:
        stream.truncate(documents.MAX_MEGABYTES * 10**6 + 1)
    with pytest.raises(LeafscoutError, match="over the limit"):
        read_drawings(tmp_path / "a.json", ClassLists())


@given(
    st.sampled_from(sorted(EXPORTS)),
    st.floats(0, 1),
    st.integers(0, 8),
    st.sampled_from(["", "null", "-", "[]", "1e999"]),
)
def test_a_damaged_export_is_read_or_refused_but_never_crashes(tmp_path_factory, name, place, length, filler):
    file, content = next(iter(EXPORTS[name].items()))
    path = write(tmp_path_factory.mktemp("damaged") / file, content)
    text = path.read_text()
    start = int(place * len(text))
    path.write_text(text[:start] + filler + text[start + length :])
    try:
        drawings = read_drawings(path, ClassLists()) or []
    except LeafscoutError:
        return
    assert all(np.isfinite(shape.points).all() for drawing in drawings for shape in drawing.shapes)


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


HOLE = (20, 30, 30, 40)
HOLES = {
    "labelme": labelme(
        ("_background_", "polygon", ring(*HOLE)),
        ("rust", "polygon", ring(*BOX)),
        ("leaf", "polygon", ring(2, 2, 99, 77)),
    ),
    "coco": coco(segmentation=[OUTLINE, np.ravel(ring(*HOLE)).tolist()]),
}


@pytest.mark.parametrize("name", HOLES)
def test_a_hole_is_cut_and_the_leaf_around_a_lesion_cuts_nothing(tmp_path, name):
    (photo,) = one_photo(tmp_path, {"a.json": HOLES[name]}).photos
    assert np.array_equal(photo.symptom_map(), box_mask(BOX, 1) - box_mask(HOLE, 1))


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": labelme(("rust", "points", [[10, 10], [90, 10]]))},
        {"all.xml": cvat("points", 'points="10,10;90,10"')},
    ],
)
def test_separate_points_are_not_joined(tmp_path, files):
    (photo,) = one_photo(tmp_path, files).photos
    assert (len(photo.regions), photo.symptom_map()[10, [10, 50, 90]].tolist()) == (2, [1, 0, 1])


def test_a_box_around_the_whole_frame_is_a_label_and_no_region(tmp_path):
    (photo,) = one_photo(tmp_path, {"labels/a.txt": "0 0.5 0.5 1 1", "classes.txt": "rust"}).photos
    assert (photo.labels, photo.regions) == (("rust",), ())
