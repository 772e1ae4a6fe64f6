import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leafscout.errors import LeafscoutError
from leafscout.photos.tables import read_table, write_table
from tests.making import catalog, labelme, messages, save, write

CLEAN = "photo,label,field\nsub/é.jpg,gray_mold,Na\nb.jpg,healthy,01\n"
TABLES = {
    "clean": CLEAN.encode(),
    "semicolons and a BOM": CLEAN.replace(",", ";").encode("utf-8-sig"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").replace("sub/", "SUB\\").encode("cp1252"),
    "untidy": "A, b\n\n Photo , LABEL,Field\n,,\nsub/e\u0301.jpg , Gray Mold,Na\n\nb.jpg,Healthy. \u200b,01".encode(),
}
RUST = ("rust", "rectangle", [[1, 1], [9, 9]])


def described(found):
    return [(photo.name, photo.label, photo.field) for photo in found.photos]


@pytest.mark.parametrize("form", [*TABLES, "xlsx"])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    save(tmp_path / "sub" / "é.jpg")
    save(tmp_path / "b.jpg")
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in ["A title", *CLEAN.splitlines()]:
            book.active.append(row.split(","))
        book.save(tmp_path / "photos.xlsx")
    else:
        (tmp_path / "photos.csv").write_bytes(TABLES[form])
    found = catalog(tmp_path)
    assert (described(found), found.problems) == ([("sub/é.jpg", "gray_mold", "Na"), ("b.jpg", "healthy", "01")], [])


@given(st.lists(st.text('ab=+-@,;" é1<', min_size=1).map(str.strip).filter(bool), min_size=1))
def test_written_text_comes_back_and_is_never_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, ("photo", "label"), ({"photo": name, "label": "x"} for name in names))
    assert [row["photo"] for row in read_table(path, [])] == names
    assert not any(row[0][0] in "=+-@" for row in csv.reader(path.read_text().splitlines()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,image,label\na,b,c", "`photo` column"),
        ("photo,label,Label\n", "twice"),
        ("photo,label\na,b,c", "more cells"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, cause):
    with pytest.raises(LeafscoutError, match=cause):
        read_table(write(tmp_path / "t.csv", text), [])


def test_folders_give_fields_and_labels_and_keep_names_apart(tmp_path):
    for name in ("North/Sano/a.jpg", "south/rust/a.jpg", "south/rust/what? & why.JPG"):
        save(tmp_path / name)
    write(tmp_path / "south/rust/a.json", labelme(("lesion", *RUST[1:])))
    write(tmp_path / ".DS_Store", "x")
    write(tmp_path / "south/rust/._a.jpg", "x")
    found = catalog(tmp_path, "labels.healthy=sano")
    assert [(p.label, p.field, len(p.regions)) for p in found.photos] == [
        ("healthy", "North", 0),
        ("rust", "south", 1),
        ("rust", "south", 0),
    ]
    assert not found.problems


def test_a_half_finished_export_is_unlabelled_until_declared_healthy(tmp_path):
    for name in "abc":
        save(tmp_path / f"{name}.jpg")
    write(tmp_path / "a.json", labelme(RUST))
    write(tmp_path / "b.json", labelme())
    write(tmp_path / "gone.json", labelme(RUST))
    found = catalog(tmp_path)
    assert [photo.label for photo in found.photos] == ["rust", "", ""]
    assert "2 photos are unlabelled" in messages(found)
    assert "gone.json: the annotation has no photo" in messages(found)
    assert [p.label for p in catalog(tmp_path, "labels.unlabelled=healthy").photos] == ["rust", "healthy", "healthy"]


def test_a_table_names_what_is_missing_left_out_or_listed_twice(tmp_path):
    for name in "abcd":
        save(tmp_path / f"{name}.jpg")
    write(tmp_path / "photos.csv", "photo,label,split\na.jpg,\nb.jpg,rust\nb.jpg,healthy\nz.jpg,rust\nd.jpg,rust,tset")
    found = catalog(tmp_path)
    assert described(found) == [("a.jpg", "", ""), ("d.jpg", "rust", "")]
    for line in ("b.jpg: is listed again", "c.jpg: is not in photos.csv", "z.jpg: missing", "split `tset` is unknown"):
        assert line in messages(found)


def test_shape_names_that_could_mean_anything_are_not_guessed(tmp_path):
    save(tmp_path / "a.jpg")
    write(tmp_path / "a.json", labelme(RUST, ("stem", *RUST[1:])))
    write(tmp_path / "photos.csv", "photo,label,annotation\na.jpg,rust,a.json")
    assert "error: shapes are named stem" in messages(catalog(tmp_path))
    assert len(catalog(tmp_path, "labels.map={stem: background}").photos[0].regions) == 1


def table_of(folder, text, *settings, photos="a.jpg b.jpg"):
    for name in photos.split():
        save(folder / name)
    (folder / "photos.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return catalog(folder, *settings)


@given(st.text(st.characters(categories=["L"]), min_size=1, max_size=6))
def test_valid_utf8_is_always_utf8(tmp_path_factory, label):
    path = write(tmp_path_factory.mktemp("table") / "t.csv", f"photo,label\na.jpg,{label}")
    assert read_table(path, [])[0]["label"] == label


@pytest.mark.parametrize(("label", "encoding"), [("ржавчина", "cp1251"), ("锈病", "gbk"), ("さび病", "shift_jis")])
def test_another_scripts_encoding_is_refused_and_not_garbled(tmp_path, label, encoding):
    with pytest.raises(LeafscoutError, match="save it as UTF-8"):
        table_of(tmp_path, f"photo,label\na.jpg,{label}".encode(encoding))


def test_numbers_are_labels_whether_or_not_pandas_gave_them_decimals(tmp_path):
    found = table_of(tmp_path, "photo,label\na.jpg,0.0\nb.jpg,-1.0", "labels.map={0: healthy, 1: rust}")
    assert [photo.label for photo in found.photos] == ["healthy", "-1"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"photo","label","field"\n"a.jpg","rust",NA\n"b.jpg","rust","x"', [("rust", ""), ("rust", "x")]),
        ("photo,label,field\na.jpg,NA,NA\nb.jpg,Na,#N/A", [("", ""), ("na", "")]),
        ("photo,label,field\na.jpg,rust,NA\nb.jpg,rust,EU", [("rust", "NA"), ("rust", "EU")]),
    ],
)
def test_a_missing_value_is_no_name_and_is_not_healthy(tmp_path, text, expected):
    found = table_of(tmp_path, text, "labels.unlabelled=healthy")
    assert [(photo.label, photo.field) for photo in found.photos] == expected


def test_a_label_that_joins_two_others_is_named(tmp_path):
    found = table_of(tmp_path, "photo,label\na.jpg,rust\nb.jpg,scab\nc.jpg,scab rust", photos="a.jpg b.jpg c.jpg")
    assert "`scab_rust` joins two other labels" in messages(found)


@pytest.mark.parametrize("cell", ["a", "a.jpg", "C:\\survey\\img\\a.jpg", "/Users/x/img/A.JPG", "img/a"])
def test_an_id_or_another_computers_path_finds_its_photo(tmp_path, cell):
    assert described(table_of(tmp_path, f"image_id,label\n{cell},rust", photos="img/a.jpg")) == [
        ("img/a.jpg", "rust", "")
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,rust", "could mean north/a.jpg or south/a.jpg"),
        ("C:/east/a.jpg,rust", "missing"),
        ("north/a.jpg,scab\na.jpg,rust", "a.jpg: missing"),
    ],
)
def test_a_row_never_takes_a_namesake(tmp_path, rows, cause):
    found = table_of(tmp_path, f"photo,label\n{rows}", photos="north/a.jpg south/a.jpg")
    assert "rust" not in [photo.label for photo in found.photos]
    assert cause in messages(found)


def test_every_sheet_is_read_or_named_and_a_merged_cell_holds_for_its_rows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Sprayed on 3 June"])
    for field in ("north", "south"):
        sheet = book.create_sheet(field)
        for row in (["photo", "label", "field"], [f"{field}/a.jpg", "rust", field], [f"{field}/b.jpg", "scab"]):
            sheet.append(row)
        sheet.merge_cells("C2:C3")
        for name in "ab":
            save(tmp_path / field / f"{name}.jpg")
    book.save(tmp_path / "survey.xlsx")
    found = catalog(tmp_path / "survey.xlsx")
    assert [photo.field for photo in found.photos] == ["north", "north", "south", "south"]
    assert messages(found) == "warning: survey.xlsx, sheet Sheet: not read: it has no `photo` column"
