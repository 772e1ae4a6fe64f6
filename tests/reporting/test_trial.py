"""Results by plot."""

import pytest
from scipy import stats

from leafscout.diagnosis.inputs import NewPhoto
from leafscout.diagnosis.results import BEYOND_RANGE, Diagnosis
from leafscout.errors import LeafscoutError
from leafscout.reporting import trial
from leafscout.reporting.visits import with_visits


def photo(severity, day=1, doubt=None, **carried):
    return {
        "diagnosis": "rust" if severity else "healthy",
        "needs_review": bool(doubt),
        "review_reason": doubt,
        "taken": day and f"2026-06-{day:02}T09:00:00",
        "severity": severity,
        "carried": {"plot": "A"} | carried,
    }


def summary(*photos, by=("plot",)):
    rows = [Diagnosis(photo=str(number), model="", crop=None, **one) for number, one in enumerate(photos)]
    return trial.summary_rows(trial.groups_of(with_visits(rows, [trial.subject_of(row, by) for row in rows]), by))


def test_photos_of_one_plant_count_as_one_plant():
    (row,) = summary(*(photo(value, group="1") for value in (0, 30, 30)), photo(0, group="2"))
    assert (row["photos"], row["plants"], row["incidence"], row["severity"]) == (4, 2, 0.5, 10)


def test_plant_numbers_may_start_again_in_each_plot():
    (row,) = summary(*(photo(5, plot=plot, plant="1", variety="X") for plot in "AB"), by=["variety"])
    assert row["plants"] == 2


def test_audpc_is_the_area_of_the_trapezoids_and_undated_photos_add_none():
    rows = summary(photo(2, 1), photo(10, 8), photo(40, 22), photo(99, None))
    assert [row["visit"] for row in rows] == ["2026-06-01", "2026-06-08", "2026-06-22", "undated"]
    assert {(row["audpc"], row["audpc_days"], row["audpc_of"]) for row in rows} == {(6 * 7 + 25 * 14, 21, "severity")}
    assert summary(photo(2))[0]["audpc"] is None


def test_a_plot_that_is_seen_again_within_a_week_has_two_visits_and_a_slow_round_has_one():
    assert [row["audpc"] for row in summary(photo(2, 1), photo(10, 5))] == [24, 24]
    assert [row["visit"] for row in summary(photo(2, 1), photo(3, 2), photo(10, 5, plot="B"))] == ["2026-06-01"] * 2


def test_a_doubtful_photo_is_left_out_but_the_worst_plants_are_not():
    (row,) = summary(photo(10), photo(0, doubt="unlike the training photos"), photo(50, doubt=BEYOND_RANGE))
    assert (row["photos"], row["in_doubt"], row["beyond_range"], row["plants"]) == (3, 2, 1, 2)
    assert (row["severity"], row["incidence"], row["severity_with_doubtful"]) == (30, 1, 20)
    (row,) = summary(photo(10), photo(50, doubt=f"unlike the training photos; {BEYOND_RANGE}"))
    assert (row["severity"], row["beyond_range"]) == (30, 1)
    (row,) = summary(photo(0, doubt="close call"))
    assert (row["severity"], row["incidence"]) == (None, None)


def test_spellings_of_a_name_are_one_group_but_signs_are_not():
    names = ["10", "2", "2.0", "n+", "N+", "N-", "1.1", "1.10"]
    rows = summary(*(photo(1, plot=name) for name in names))
    assert [(row["plot"], row["photos"]) for row in rows] == [
        ("1.1", 1),
        ("1.10", 1),
        ("2", 2),
        ("10", 1),
        ("n+", 2),
        ("N-", 1),
    ]


@pytest.mark.parametrize("count", [2, 3, 7, 9, 15, 60])
def test_intervals_are_students_and_wilsons(count):
    values = [50 + number % 3 for number in range(count)]
    assert trial.mean_of(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=0.005)
    wilson = stats.binomtest(1, count).proportion_ci(method="wilson")
    assert trial.share_of([True] + [False] * (count - 1))[1:] == pytest.approx(wilson, abs=1e-4)


def test_an_accent_typed_on_a_mac_is_the_same_variety():
    assert len(summary(photo(1, plot="\u00c9bano"), photo(1, plot="E\u0301bano\u200b"))) == 1


def test_columns_are_found_in_any_case_and_crops_are_never_pooled():
    photos = [NewPhoto("a", b"", crop, carried={"Plot No": "1", "visit": "2"}) for crop in ("bean", "soy")]
    assert trial.columns_asked("plot_no, visit", photos) == ["Plot No", "table_visit", "crop"]
    with pytest.raises(LeafscoutError, match=r"`variety`.*it has Plot No"):
        trial.columns_asked("variety", photos)
