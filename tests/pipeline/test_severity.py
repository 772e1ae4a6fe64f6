"""Severity, counts and a trial's results, through the commands."""

import json
import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

import leafscout as library
from leafscout.diagnosis.engine import engine
from leafscout.diagnosis.features import DecodedPhoto
from leafscout.diagnosis.head import _forward
from leafscout.diagnosis.results import BEYOND_RANGE
from leafscout.lifecycle.demo import HEIGHT, LESION, WIDTH, canopy, write_trial
from leafscout.photos.decoding import decode, resized
from leafscout.training.examples.pixel_sampler import _maps, features_at
from tests.making import labelme, leafscout, run, save, write

pytestmark = pytest.mark.slow


def test_held_out_agreement_reaches_the_report_and_dvc(trained):
    amounts = json.loads((trained / "reports" / "metrics.json").read_text())["amounts"]
    assert (amounts["severity_of"], amounts["severity_photos"]) == ("plant", 24)
    assert amounts["severity_ccc"] > 0.95
    assert min(amounts["iou"], amounts["count_f1"]) > 0.8
    points = pd.read_csv(trained / "reports" / "tables" / "severity.csv")
    assert points.photo.str.startswith("south/").all()
    assert (points.measured - points.true).mean() == pytest.approx(amounts["severity_bias"], abs=1e-3)
    assert "measured against true" in (trained / "reports" / "index.html").read_text()
    assert "severity_ccc" in leafscout(trained, "compare")


@pytest.mark.parametrize("method", ["patches", "classifier", "lesions"])
def test_whichever_method_names_the_disease_the_masks_and_figures_agree(trained, unseen, tmp_path, method):
    leafscout(trained, "diagnose", unseen, "--out", tmp_path, "--method", method, "--no-report")
    for row in pd.read_csv(tmp_path / "diagnoses.csv").itertuples():
        mask, true = (cv2.imread(str(path), 0) for path in (tmp_path / row.mask, unseen / row.annotation))
        assert (mask.shape, row.severity_of) == (true.shape, "plant")
        assert 100 * (mask == 255).sum() / (mask > 0).sum() == pytest.approx(row.severity, rel=0.05)
        assert ((mask > 0) == (true > 0)).mean() > 0.85
        if row.diagnosis == "healthy":
            assert (row.severity, row.lesions) == (0, 0)
        else:
            assert row.severity == pytest.approx(100 * (true == LESION).sum() / (true > 0).sum(), rel=0.25, abs=0.1)


def test_a_trial_is_summarised_and_scored_against_its_raters(trained, tmp_path):
    write_trial(tmp_path / "photos")
    table, out = tmp_path / "photos" / "trial.csv", tmp_path / "out"
    table.write_text(table.read_text().replace("resistant", "=<b>resistant"))
    assert "it has" in leafscout(trained, "diagnose", table, "--out", out, "--by", "block", status=1)
    leafscout(trained, "diagnose", table, "--out", out, "--by", "plot,Variety")
    rows, summary = pd.read_csv(out / "diagnoses.csv"), pd.read_csv(out / "summary.csv")
    assert (rows.latitude.notna().all(), rows.visit.nunique(), len(summary)) == (True, 3, 12)
    assert summary.severity_with_doubtful.tolist() == pytest.approx(
        rows.groupby(["plot", "visit"]).severity.mean().tolist(), abs=1e-3
    )
    areas = summary.groupby("variety").audpc
    assert areas.min()["susceptible"] > 2 * areas.max()["'=<b>resistant"]
    page = (out / "index.html").read_text()
    assert ("Disease progress" in page, "<b>resistant" in page) == (True, False)
    shown = list(map(float, re.findall(r"([\d.]+)% of plant", page)))
    assert (len(shown), shown) == ((rows.diagnosis != "healthy").sum(), sorted(shown, reverse=True))
    assert (
        json.loads(leafscout(trained, "evaluate", table, "--json").partition("\n}")[0] + "}")["raters"]["severity_ccc"]
        > 0.95
    )

    leafscout(trained, "diagnose", table, "--out", out, "--no-report")
    assert not (out / "summary.csv").exists()
    write(out / "summary.csv", "my own")
    assert "summary.csv" in leafscout(trained, "diagnose", table, "--out", out, "--by", "plot", status=1)
    leafscout(trained, "diagnose", table, "--out", out, "--no-report")
    assert (out / "summary.csv").read_text() == "my own"


def test_a_photo_worse_than_any_in_training_is_flagged(trained):
    pixels, _ = canopy("north", "rust", np.random.default_rng(0), lesions=14)
    (row,) = library.load(trained).rows(pixels)
    assert BEYOND_RANGE in row.review_reason
    assert row.lesions >= 10


def test_the_shipped_graph_gives_what_the_head_was_trained_on(trained, unseen):
    measurer = library.load(trained).bundle.crops[""].measurer
    tiles = np.array([resized(decode(unseen / "north/rust/1_0.jpg"), (96, 96))])
    (shipped,) = engine(measurer.tiles.backbone, measurer.head)(tiles)
    features = features_at(_maps(tiles, measurer.tiles), *np.indices((1, 48, 48)).reshape(3, -1))
    trained_on = _forward(measurer.head, features)[-1].T.reshape(shipped.shape)
    assert np.abs(shipped - trained_on).mean() < 0.05 * trained_on.std()


def test_one_pass_for_two_methods_changes_neither(trained, unseen):
    methods = library.load(trained).bundle.crops[""].methods
    patches, lesions = methods["patches"], replace(methods["lesions"], tiles=methods["patches"].tiling)
    assert methods["lesions"].tiles.backbone == patches.network.backbone
    photo = DecodedPhoto(decode(unseen / "north/rust/1_0.jpg"), (WIDTH, HEIGHT))
    blind = replace(lesions.alongside(photo, patches), pixels=None)
    assert patches.gather(blind).scores == pytest.approx(patches.gather(photo).scores, abs=0.02)
    assert lesions.gather(blind).amount.reading.severity == pytest.approx(
        lesions.gather(photo).amount.reading.severity, rel=0.02
    )


def _dotted(folder, count, seed):
    """Infested photos only, with a point on each spot."""
    rng, counts = np.random.default_rng(seed), []
    for number in range(count):
        pixels, _ = canopy("north", "healthy", rng)
        spots = rng.permutation(np.indices((9, 6)).reshape(2, -1).T)[: rng.integers(3, 30)] * 80 + rng.integers(
            30, 70, 2
        )
        for spot in spots.tolist():
            cv2.circle(pixels, spot, 3, (250, 250, 240), -1)
        save(folder / "whitefly" / f"{seed}_{number:02}.jpg", pixels, quality=92)
        shapes = [("whitefly", "point", [spot]) for spot in spots.tolist()]
        write(folder / "whitefly" / f"{seed}_{number:02}.json", labelme(*shapes, size_wh=(WIDTH, HEIGHT)))
        counts.append(len(spots))
    return counts


def test_infested_photos_with_points_alone_train_count_and_pass_the_gate(tmp_path):
    _dotted(tmp_path / "photos", 10, seed=0)
    settings = [
        "--set",
        "validation.inner_fits=2",
        "--set",
        "validation.share=0.5",
        "--set",
        "promotion.min_diseased=5",
    ]
    leafscout(tmp_path, "init", root := tmp_path / "w", "--data", "photos", "--preset", "quick", *settings)
    log = run(root, "dvc", "repro")
    assert "false alarms on healthy plants are unmeasured" in log
    assert "Do not" not in log
    assert "false alarms on healthy plants are unmeasured" in (root / "reports" / "index.html").read_text()

    counts = _dotted(tmp_path / "new", 5, seed=1)
    save(tmp_path / "clean.jpg", canopy("north", "healthy", np.random.default_rng(9))[0], quality=92)
    rows = library.load(root).diagnose([tmp_path / "new", tmp_path / "clean.jpg"])
    assert rows.lesions.tolist() == pytest.approx([*counts, 0], rel=0.15, abs=0.5)
    assert (rows.diagnosis.tolist()[-2:], rows.severity.isna().all()) == (["whitefly", "healthy"], True)

    shutil.copytree(tmp_path / "new", root / "data" / "inbox" / "new")
    assert "the concordance of its counts differs" in " ".join(run(root, "python", "flows/retrain.py").split())
