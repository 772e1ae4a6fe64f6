"""Wrong labels, unknown diseases, poor photos and two diseases on a plant, through the commands."""

import json

import cv2
import numpy as np
import pandas as pd
import pytest

import leafscout as library
from leafscout.lifecycle.demo import LESION, canopy, write_demo
from leafscout.lifecycle.stages import open_context
from leafscout.lifecycle.workspace import Workspace
from leafscout.training.methods.two_stage import LESIONS, TwoStage
from tests.making import leafscout, run, save, save_mean_colour, texture

pytestmark = pytest.mark.slow
WRONG = {"north/rust/0_0.jpg": "", "south/rust/0_1.jpg": "test", "north/rust/0_2.jpg": "gate"}  # with their splits


def with_both(rng):
    """Rust on the left, and blight on the right."""
    halves = []
    for label in ("rust", "blight"):
        pixels, mask = canopy("north", label, rng, lesions=6 if label == "rust" else 3)
        side = max((np.s_[:, :384], np.s_[:, 384:]), key=lambda side, mask=mask: (mask[side] == LESION).sum())
        halves.append((pixels[side], mask[side]))
    return [np.hstack(parts) for parts in zip(*halves, strict=True)]


@pytest.fixture(scope="module")
def doubting(tmp_path_factory):
    """Three rust photos are labelled healthy, one photo is of no plant, and six have both diseases."""
    folder, rng = tmp_path_factory.mktemp("doubting"), np.random.default_rng(0)
    write_demo(photos := folder / "photos", each=10)
    table = pd.read_csv(photos / "photos.csv").set_index("photo").assign(split="", all_labels="")
    for name, split in WRONG.items():
        (photos / table.annotation[name]).unlink()
        table.loc[name, ["label", "annotation", "split"]] = "healthy", "", split
    save(photos / "stray.jpg", texture(0, (768, 512)))
    table.loc["stray.jpg"] = "healthy", "", "north", "", ""
    for number in range(6):
        for name, pixels in zip((f"both{number}.jpg", f"both{number}_mask.png"), with_both(rng), strict=True):
            save(photos / name, pixels)
        table.loc[f"both{number}.jpg"] = "rust", name, "north", "", "rust;blight"
    table.to_csv(photos / "photos.csv")
    settings = [
        "methods=[two_stage, classifier]",
        "validation.fields=[south]",
        "classifier.zooms=[1, 0.8]",
        "classifier.backbone.size=192",
        f"classifier.joined_with={save_mean_colour(folder / 'mine.xml', [1, 3, 32, 32])}",
    ]
    leafscout(folder, "init", "w", "--data", "photos", "--preset", "quick", *(f"--set={s}" for s in settings))
    run(folder / "w", "dvc", "repro", "report")
    return folder / "w"


def test_wrong_labels_come_first_in_the_table_and_the_report(doubting):
    suspects = pd.read_csv(doubting / "reports" / "tables" / "suspect_labels.csv")
    assert list(suspects.columns) == ["photo", "label", "suggested", "reason"]
    first = suspects.head(5).set_index("photo")
    assert first.suggested[list(WRONG)].tolist() == ["rust"] * 3
    assert first.reason[list(WRONG)].str.contains("pinned|gate").tolist() == [False, True, True]
    assert "unlike nearly every other" in suspects.set_index("photo").reason["stray.jpg"]
    page = (doubting / "reports" / "index.html").read_text()
    assert all(name in page.partition("Labels to check")[2].partition("</section>")[0] for name in WRONG)


def test_a_stray_training_photo_does_not_vouch_for_others_like_it(doubting):
    like_it = np.roll(texture(0, (768, 512)), 40, 1)
    for row in library.load(doubting).rows([like_it, texture(1, (768, 512))]):
        assert "unlike the training photos" in row.review_reason


def test_an_unknown_disease_is_flagged_and_most_known_photos_are_not(doubting):
    rng, model = np.random.default_rng(1), library.load(doubting)
    known = [canopy("north", label, rng)[0] for label in ("healthy", "rust", "blight") * 6]
    mildewed = []
    for pixels in known[::3]:
        spots = np.zeros(pixels.shape[:2], np.uint8)
        for centre in rng.uniform(40, (728, 472), (8, 2)):
            cv2.circle(spots, centre.astype(int).tolist(), 16, 255, -1)
        powder = cv2.GaussianBlur(spots, (0, 0), 4)[..., None] / 255
        mildewed.append((pixels * (1 - powder) + 225 * powder).astype(np.uint8))
    assert model.diagnose(mildewed).needs_review.all()
    assert model.diagnose(known).needs_review.mean() <= 0.25


def test_a_poor_photo_says_what_is_wrong_and_is_never_sure(doubting, tmp_path):
    pixels, _ = canopy("north", "healthy", np.random.default_rng(2))
    poor = {"too blurred": cv2.GaussianBlur(pixels, (0, 0), 6), "too dark": pixels * 0, "too small": pixels[:90, :90]}
    for fault, image in poor.items():
        save(tmp_path / "in" / f"{fault}.jpg", image)
    leafscout(doubting, "diagnose", tmp_path / "in", "--out", tmp_path / "out")
    rows = pd.read_csv(tmp_path / "out" / "diagnoses.csv")
    assert [reason.partition(";")[0] for reason in rows.review_reason] == list(poor)
    assert rows.confidence.max() <= 0.5
    assert "% sure" not in (tmp_path / "out" / "index.html").read_text()
    save(tmp_path / "in" / "clear.jpg", pixels)
    leafscout(doubting, "suggest", tmp_path / "in", "--out", tmp_path / "next")
    assert pd.read_csv(tmp_path / "next" / "suggestions.csv").photo.tolist() == ["clear.jpg"]


def test_both_diseases_are_listed_though_no_mask_says_which_lesion_is_which(doubting):
    rng, model = np.random.default_rng(3), library.load(doubting)
    both = model.diagnose([with_both(rng)[0] for _ in range(6)], "two_stage")
    assert both.other_diseases.notna().sum() >= 5
    single = model.diagnose([canopy("north", label, rng)[0] for label in ("rust", "blight") * 4], "two_stage")
    assert single.other_diseases.notna().sum() <= 1


def test_regions_come_from_lesions_that_never_saw_the_held_out_field_and_no_detector_is_fitted(doubting):
    context = open_context(Workspace(doubting))
    first, second = (method.fitted(context, "").fits for method in (LESIONS, TwoStage()))
    assert second["south"].predictor.detector == first["south"].predictor != first[""].predictor
    south = {photo.digest for photo in context.photos if photo.field == "south"}
    assert second["south"].inner.keys() == first["south"].regions.keys()
    assert south.isdisjoint(second["south"].inner)
    assert not (doubting / ".leafscout" / "jobs" / "fit_detector").exists()
    assert json.loads((doubting / "reports" / "metrics.json").read_text())["two_stage"]["macro_f1"] > 0.85


def test_the_report_draws_the_score_against_the_number_of_photos(doubting):
    curves = pd.read_csv(doubting / "reports" / "tables" / "learning_curves.csv").fillna({"field": "all"})
    assert set(curves.field) == {"all", "north", "south"}
    pooled = curves[curves.field == "all"]
    assert pooled.photos.is_monotonic_increasing
    assert pooled.macro_f1.iloc[-1] > pooled.macro_f1.iloc[0]
    assert curves[curves.field == "south"].photos.iloc[0] == 0
    assert "<b>south</b> as a new field" in (doubting / "reports" / "index.html").read_text()
