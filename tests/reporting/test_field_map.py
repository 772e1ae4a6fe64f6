import json
import shutil

import numpy as np
import pytest
from PIL import Image

from leafscout.diagnosis.results import Diagnosis
from leafscout.photos.metadata import read_capture
from leafscout.reporting import field_map
from leafscout.reporting.visits import with_visits
from tests.making import run, save


def row(latitude, longitude, diagnosis="healthy", taken="2026-06-01T09:00:00"):
    return Diagnosis(
        photo="",
        model="",
        needs_review=False,
        review_reason=None,
        crop=None,
        diagnosis=diagnosis,
        taken=taken,
        latitude=latitude,
        longitude=longitude,
    )


def zones(rows):
    return field_map.zones(field_map.plots(with_visits(rows), 10), 10)


@pytest.mark.parametrize(("north", "east", "expected"), [("N", "E", (33.5, 70.25)), ("S", "W", (-33.5, -70.25))])
def test_both_hemispheres(tmp_path, north, east, expected):
    exif = Image.Exif()
    exif[0x8825] = {1: north, 2: (33, 30, 0), 3: east, 4: (70, 15, 0)}
    capture = read_capture(Image.open(save(tmp_path / "a.jpg", exif=exif)))
    assert (capture.latitude, capture.longitude) == expected


@pytest.mark.parametrize(("latitude", "longitude"), [(16.4, 80.6), (-33.5, -70.25), (60.1, -0.0001), (-0.0001, 35)])
def test_cells_are_ten_metres_hold_their_photos_and_are_unknown_between(latitude, longitude):
    rows = [row(latitude, longitude, "rust"), row(latitude, longitude), row(latitude + 0.0004, longitude + 0.0004)]
    features = zones(rows)["features"]
    (sick,) = (feature for feature in features if feature["properties"]["status"] == "diseased")
    low, high = np.array(sick["geometry"]["coordinates"][0])[[0, 2]]
    assert (low <= (longitude, latitude)).all()
    assert (high >= (longitude, latitude)).all()
    assert (high - low) * 111_200 * (np.cos(np.radians(latitude)), 1) == pytest.approx((10, 10), rel=0.01)
    assert sorted(f["properties"]["incidence"] for f in features if f["properties"]["photos"]) == [0, 0.5]
    assert {(p["status"], p["incidence"]) for f in features if not (p := f["properties"])["photos"]} == {
        ("unknown", None)
    }


def test_visits_and_distant_sites_are_not_merged():
    rows = [row(10, 10, taken=f"2026-06-{day:02}T09:00:00") for day in (1, 3, 22)] + [
        row(10, 10, taken=None),
        row(-40, 170),
    ]
    found = [(p["site"], p["visit"], p["photos"]) for f in zones(rows)["features"] if (p := f["properties"])]
    assert found == [(1, "2026-06-01", 2), (1, "2026-06-22", 1), (1, "undated", 1), (2, "2026-06-01", 1)]


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="GDAL is not installed")
def test_gdal_opens_the_files(tmp_path):
    rows = [row(-33.5, -70.25, "<script>"), row(-33.5002, -70.25)]
    for name, collection, kind in (
        ("zones", zones(rows), "Polygon"),
        ("map", field_map.points(with_visits(rows)), "Point"),
    ):
        (tmp_path / f"{name}.geojson").write_text(json.dumps(collection))
        report = run(tmp_path, "ogrinfo", "-al", "-so", f"{name}.geojson")
        assert f"Geometry: {kind}\nFeature Count: {len(collection['features'])}" in report


def test_the_empty_cells_of_all_sites_and_visits_are_bounded_together():
    """Each of the large site's visits would fit by itself."""
    days = [f"2026-{month:02}-01T09:00:00" for month in range(1, 9)]
    large = [row(10 + step, 10 + step, taken=day) for day in days for step in (0, 0.0025, 0.005, 0.0075)]
    found = [feature["properties"] for feature in zones([*large, row(20, 20), row(20.0004, 20)])["features"]]
    assert sum(cell["photos"] for cell in found) == 34
    assert {cell["site"] for cell in found if cell["status"] == "unknown"} == {2}
