"""A table's dates, places, ratings and own columns."""

import datetime

import openpyxl
import pytest

from leafscout.diagnosis.inputs import new_photos
from leafscout.diagnosis.results import Diagnosis
from leafscout.errors import LeafscoutError
from leafscout.photos.metadata import Capture
from leafscout.photos.table_cells import rated_severity
from leafscout.photos.tables import read_table
from tests.making import catalog, messages, save, write


def listed(folder, header, *rows):
    lines = [f"photo;{header}", *(f"{number}.jpg;{row}" for number, row in enumerate(rows))]
    return new_photos(write(folder / "trial.csv", "\n".join(lines)))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2026-06-03"], "2026-06-03T00:00:00"),
        (["2026:06:03 09:30:00"], "2026-06-03T09:30:00"),
        (["2026-06-03T23:30:00-05:00"], "2026-06-03T23:30:00"),
        (["3-Jun-2026"], "2026-06-03T00:00:00"),
        (["3.6.2026"], "2026-06-03T00:00:00"),
        (["03/06/2026", "17/06/2026"], "2026-06-03T00:00:00"),
        (["6/3/2026 2:05 PM", "6/17/2026"], "2026-06-03T14:05:00"),
        (["NA"], ""),
    ],
)
def test_dates_as_people_write_them(tmp_path, cells, first):
    assert listed(tmp_path, "Taken", *cells)[0].stated.taken == first


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("taken", ["03/06/2026", "10/06/2026"], "row 2: `taken` is `03/06/2026`.*day or the month"),
        ("taken", ["13/06/2026", "06/13/2026"], "day or the month"),
        ("taken", ["2026-02-30"], "no date"),
        ("taken", ["46176"], "no date"),
        ("latitude;longitude", ["95;2"], "`latitude` is `95`"),
        ("latitude;longitude", ["nan?;2"], "`latitude` is"),
        ("latitude;longitude", ["42;"], "give both"),
    ],
)
def test_a_cell_that_could_mislead_is_refused_by_its_row(tmp_path, header, cells, cause):
    with pytest.raises(LeafscoutError, match=cause):
        listed(tmp_path, header, *cells)


def test_the_table_overrules_exif_only_where_it_says_something(tmp_path):
    placed, blank, no_fix = listed(tmp_path, "latitude;longitude;taken", "42,8;-2,6;", ";;2026-06-03", "0;0;")
    exif = Capture("camera", "2012-01-01T00:00:00", 1.0, 2.0)
    assert placed.stated.over(exif) == Capture("camera", exif.taken, 42.8, -2.6)
    assert blank.stated.over(exif) == Capture("camera", "2026-06-03T00:00:00", 1.0, 2.0)
    assert no_fix.stated.over(exif) == exif


def test_own_columns_are_carried_and_never_pass_for_the_models(tmp_path):
    (photo,) = listed(tmp_path, "Row;Variety;severity;table_severity;note;note;;field", "7;Ébano;12;x;a;b;lost;north")
    cells = Diagnosis.failed("unreadable", photo, "model", None).cells
    assert (cells["severity"], cells["photo"]) == (None, "0.jpg")
    own = {"Row": "7", "Variety": "Ébano", "table_table_severity": "12", "table_severity": "x", "field": "north"}
    assert cells.items() >= (own | {"note": "a", "note 7": "b"}).items()


def test_a_photo_in_two_plots_shows_both(tmp_path):
    (photo,) = new_photos(write(tmp_path / "t.csv", "photo,plot,variety\na.jpg,1,X\na.jpg,2,X"))
    assert photo.carried == {"plot": "1; 2", "variety": "X"}


def test_a_workbook_gives_its_dates_and_percents_as_it_shows_them(tmp_path):
    book = openpyxl.Workbook()
    for row in (["photo", "taken", "severity"], ["a.jpg", datetime.date(2026, 6, 3), 0.125], ["a.jpg", None, 7.5]):
        book.active.append(row)
    book.active["C2"].number_format, book.active["C3"].number_format = "0.0%", '0.0"%"'
    book.save(path := tmp_path / "t.xlsx")
    assert new_photos(path)[0].stated.taken == "2026-06-03T00:00:00"
    assert rated_severity(read_table(path, [])) == 10


def test_rated_photos_without_labels_never_become_healthy(tmp_path):
    save(tmp_path / "a.jpg")
    found = catalog(write(tmp_path / "t.csv", "photo,severity\na.jpg,40"), "labels.unlabelled=healthy")
    assert (found.photos[0].labels, "error: t.csv: has no `label` column" in messages(found)) == ((), True)
