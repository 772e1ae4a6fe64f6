"""A trained model, through each way of using it."""

import base64
import io
import json
import re
import shutil
from dataclasses import replace

import httpx
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from PIL import Image

import leafscout as library
from leafscout.diagnosis.marking import PREDICTED
from leafscout.diagnosis.storage import store
from leafscout.errors import LeafscoutError
from leafscout.lifecycle.stages import open_context
from leafscout.lifecycle.workspace import Workspace
from leafscout.photos.decoding import decode
from leafscout.reporting.survey_folder import survey_folder
from leafscout.training.methods import METHODS
from leafscout.training.report import write_training_report
from leafscout.training.results import read_results
from leafscout.training.tables import print_scores
from tests.making import catalog, free_port, leafscout, run, save, started, texture, wait_for, write
from tests.photos.test_decoding import save_turned

pytestmark = pytest.mark.slow
SHOWN = ["diagnosis", "confidence", "disease_score"]


@pytest.mark.parametrize("method", [method.name for method in METHODS])
def test_the_command_and_the_library_agree_without_a_framework(trained, unseen, tmp_path, method):
    log = leafscout(trained, "diagnose", unseen, "--out", tmp_path, "--method", method, PYTHONPROFILEIMPORTTIME="1")
    assert "Model: models/" in log
    assert {"openvino", "cv2"} <= (imported := set(re.findall(r"\| +(\w+)\n", log)))
    assert imported.isdisjoint({"tensorflow", "keras", "torch", "ultralytics", "mlflow", "prefect"})
    rows = pd.read_csv(tmp_path / "diagnoses.csv")
    assert list(rows.columns[:7]) == ["photo", "diagnosis", "confidence", "disease_score", "method", "model", "error"]
    pd.testing.assert_frame_equal(rows[SHOWN], library.load(trained).diagnose(unseen, method)[SHOWN])
    assert (rows.diagnosis == pd.read_csv(unseen / "photos.csv").label).mean() >= 0.5
    assert len(json.loads((tmp_path / "map.geojson").read_text())["features"]) == 12
    assert len(list(tmp_path.glob("leafscout_pictures/*.jpg"))) == 24


def test_photos_in_memory_get_the_diagnosis_of_their_file(trained, unseen, tmp_path):
    model, pixels = library.load(trained), decode(unseen / "north/rust/1_0.jpg")
    path = save_turned(tmp_path / "turned.png", pixels, 6)
    image = Image.open(path)
    rows = model.diagnose([path, path.read_bytes(), image, image, pixels])
    assert rows.photo.tolist() == [path.as_posix(), "1", "2", "3", "4"]
    assert (len(rows[SHOWN].drop_duplicates()), rows.diagnosis[0]) == (1, "rust")
    assert model.diagnose(pixels).disease_score.tolist() == [rows.disease_score[0]]
    assert len(model.diagnose(np.array([pixels, pixels]))) == 2
    assert model.diagnose(io.BytesIO(path.read_bytes())).diagnosis.tolist() == ["rust"]
    with Image.open(path) as closed:
        pass
    assert "closed" in model.diagnose(closed).error[0]
    faults = model.diagnose([pixels / 255, pixels[..., 0], pixels[:0], b""]).error
    assert faults.str.extract("(RGB uint8|no pixels|empty)")[0].tolist() == [
        "RGB uint8",
        "RGB uint8",
        "no pixels",
        "empty",
    ]
    with pytest.raises(LeafscoutError, match="cannot diagnose a NoneType"):
        model.diagnose([None])


def test_the_marked_picture_shows_the_lesion_and_leaves_the_callers_image_whole(trained, unseen):
    model, photo = library.load(trained), next(p for p in catalog(unseen).photos if p.label == "rust")
    image = Image.open(photo.picture.file.path)
    marked = np.array(model.mark(image, "patches", width=768), int)
    assert image.size == photo.picture.size_wh == marked.shape[1::-1]
    distance = np.abs(marked - PREDICTED).sum(-1) / np.abs(np.array(image, int) - PREDICTED).sum(-1)
    tinted = distance < 0.7
    assert tinted[photo.symptom_map() > 0].mean() > 0.5 > 0.1 > tinted.mean()


def test_the_environment_can_turn_bf16_off(trained, monkeypatch):
    def exact():
        predictor = library.load(trained).bundle.crops[""].methods["two_stage"]
        return {predictor.detector.graph.exact, predictor.network.backbone.exact, predictor.whole.backbone.exact}

    assert exact() == {False}
    monkeypatch.setenv("LEAFSCOUT_PRECISION", "f32")
    assert exact() == {True}


def test_a_version_is_fetched_without_pointing_mlflow_at_this_workspace(trained):
    script = (
        "import os, leafscout; print(leafscout.load('1').name); import mlflow; "
        "assert 'MLFLOW_TRACKING_URI' not in os.environ and not mlflow.is_tracking_uri_set()"
    )
    assert "version 1 " in run(trained, "python", "-c", script)


def test_bad_photos_get_a_row_and_odd_shapes_are_seen_to_their_last_corner(trained, unseen, tmp_path):
    photos = catalog(unseen).photos
    sick, x, y = next((p, *map(int, p.regions[0].xyxy[:2])) for p in photos if p.label == "rust")
    panorama = np.tile(decode(photos[0].picture.file.path), (1, 7, 1))
    save(tmp_path / "in" / "a_clean.png", panorama)
    panorama[-36:, -36:] = decode(sick.picture.file.path)[y : y + 36, x : x + 36]
    save(tmp_path / "in" / "b_corner.png", panorama)
    save(tmp_path / "in" / "c_tiny.png", texture(0, (9, 7)))
    (tmp_path / "in" / "d_cut.jpg").write_bytes(sick.picture.file.path.read_bytes()[:20_000])
    leafscout(trained, "diagnose", tmp_path / "in", "--out", tmp_path / "out", "--method", "patches", status=1)
    rows = pd.read_csv(tmp_path / "out" / "diagnoses.csv")
    assert rows.diagnosis[:2].tolist() == ["healthy", "rust"]
    assert rows.diagnosis.isna().tolist() == rows.error.notna().tolist() == [False, False, False, True]
    assert rows.review_reason[2].startswith("too small; unlike")


def test_diagnose_replaces_its_own_results_and_no_other_file(trained, unseen, tmp_path):
    def diagnose(photos, out, *options, status=0):
        return leafscout(trained, "diagnose", photos, "--out", out, "--method", "classifier", *options, status=status)

    report = (trained / "reports" / "index.html").read_bytes()
    assert "holds index.html" in diagnose(unseen, trained / "reports", status=1)
    assert (trained / "reports" / "index.html").read_bytes() == report
    assert "holds map.geojson" in diagnose(unseen, write(tmp_path / "gis" / "map.geojson", "{}").parent, status=1)

    def pictures():
        return set(re.findall(r'src="(leafscout_pictures/[^"]+)"', (out / "index.html").read_text()))

    diagnose(unseen / "north", out := tmp_path / "out")
    first = pictures()
    with FileLock(out / ".leafscout.lock"):
        assert "another `diagnose`" in diagnose(unseen / "south", out, status=1)
    with pytest.raises(KeyboardInterrupt), survey_folder(out, page=True, summary=False) as draft:  # noqa: PT012
        write(draft / "diagnoses.csv", "half")
        raise KeyboardInterrupt
    assert (len(pd.read_csv(out / "diagnoses.csv")), all((out / name).exists() for name in first)) == (6, True)
    diagnose(unseen / "south", out)
    assert pictures().isdisjoint(first)

    pd.read_csv(out / "diagnoses.csv").assign(checked="yes").to_csv(out / "diagnoses.csv", index=False)
    assert "holds diagnoses.csv" in diagnose(unseen, out, "--no-report", status=1)


def test_any_file_name_gets_a_row(trained, unseen, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("caf\udce9.jpg", "two\nlines.jpg", "back\\slash.jpg", " space.jpg"):
        shutil.copy(unseen / "north/rust/1_0.jpg", tmp_path / "in" / name)
    leafscout(trained, "diagnose", tmp_path / "in", "--out", tmp_path)
    rows = pd.read_csv(tmp_path / "diagnoses.csv")
    assert rows.photo.tolist() == [" space.jpg", "back\\slash.jpg", "caf%E9.jpg", "two%0Alines.jpg"]
    assert (rows.diagnosis == "rust").all()


def test_a_model_that_does_no_better_than_guessing_is_not_recommended(trained, tmp_path, capsys):
    context = open_context(Workspace(trained))
    results = read_results(trained / "reports" / "results.json")
    crop = results.crops[""]
    (tmp_path / "models").symlink_to(trained / "models")
    for macro_f1, advice in ((0.9, "The default method"), (0.3, "Do not use")):
        crop.lead.scores["macro_f1"] = macro_f1
        store(tmp_path / "reports" / "results.json", results)
        write_training_report(replace(context, layout=Workspace(tmp_path)), [])
        assert f"<h2>{advice}" in (tmp_path / "reports" / "index.html").read_text()
    print_scores(results)
    assert "no better than guessing" in capsys.readouterr().out


def test_a_higher_sensitivity_states_its_cost(trained, unseen, tmp_path):
    options = "diagnose", unseen, "--out", tmp_path, "--no-report", "--method", "classifier", "--sensitivity"
    assert "false alarms on" in leafscout(trained, *options, "1")
    assert "between 0 and 1" in leafscout(trained, *options, "98", status=1)
    manifest = shutil.copytree(trained / "models", tmp_path / "strict") / "bundle.json"
    manifest.write_text(re.sub(r'"threshold": [^,]+', '"threshold": 0.99999', manifest.read_text()))
    model = library.load(manifest.parent)
    few, many = ((model.diagnose(unseen, "classifier", sensitivity=s).diagnosis != "healthy").sum() for s in (None, 1))
    assert few < many


def test_evaluate_leaves_out_copies_of_training_photos(trained, unseen, tmp_path):
    shutil.copytree(unseen, tmp_path / "in", ignore=shutil.ignore_patterns("*.csv"))
    save(tmp_path / "in/north/rust/flipped.jpg", decode(trained / "data/raw/north/rust/0_0.jpg")[::-1])
    output = leafscout(trained, "evaluate", tmp_path / "in", "--json")
    result = json.loads(output[: output.rindex("\n}") + 2])
    assert (result["trained_on"], result["scores"]["photos"]) == (["north/rust/flipped.jpg"], 12)
    assert (list(result["by_field"]), result["synthetic"]) == (["north", "south"], True)


def test_suggestions_stay_unlabelled_until_corrected(trained, unseen, tmp_path):
    shutil.copytree(unseen, tmp_path / "in", ignore=shutil.ignore_patterns("*.csv"))
    leafscout(trained, "suggest", tmp_path / "in", "--out", out := tmp_path / "out", "--count", "8")
    assert [photo.label for photo in catalog(out).photos] == [""] * 8
    for path in out.glob("*.json"):
        path.write_text(path.read_text().replace('"model_labelled": true', '"model_labelled": false'))
    assert [photo.label for photo in catalog(out).photos] == pd.read_csv(out / "suggestions.csv").guess.tolist()
    assert "not empty" in leafscout(trained, "suggest", tmp_path / "in", "--out", out, status=1)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_pages_keep_names_as_text_and_fit_a_phone(trained, unseen, tmp_path):
    names = ["<script>document.title=1<.jpg", "=1+1.jpg", "<img src=x>" + "long" * 40 + ".jpg"]
    (tmp_path / "in").mkdir()
    for name, photo in zip(names, unseen.rglob("*.jpg"), strict=False):
        shutil.copy(photo, tmp_path / "in" / name)
    leafscout(trained, "diagnose", tmp_path / "in", "--out", tmp_path)
    assert "'=1+1.jpg" in (tmp_path / "diagnoses.csv").read_text()
    shutil.copy(trained / "reports" / "index.html", tmp_path / "training.html")
    facts = (
        "[d.documentElement.scrollWidth, d.scripts.length, d.images.length, "
        "[...d.images].filter(i => i.complete && !i.naturalWidth).length, d.body.textContent.includes('<script>')]"
    )
    for page in ("index.html", "training.html"):
        probe = (
            f'<iframe width=390 src={page} onload="d = this.contentDocument; document.title = JSON.stringify({facts})">'
        )
        (tmp_path / "probe.html").write_text(probe + "</iframe>")
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
        options = ["--headless", "--no-sandbox", "--allow-file-access-from-files", f"--user-data-dir={tmp_path}/user"]
        dom = run(tmp_path, "chromium", *options, *quiet, "--dump-dom", (tmp_path / "probe.html").as_uri())
        width, scripts, images, broken, named = json.loads(re.search("<title>(.*)</title>", dom)[1])
        assert width <= 390
        assert (scripts, images >= 6, broken, named) == (0, True, 0, page == "index.html")


def test_a_damaged_or_newer_bundle_says_so(trained, unseen, tmp_path):
    copy = shutil.copytree(trained / "models", tmp_path / "models")
    for path in copy.glob("*.npz"):
        path.write_bytes(b"x")
    assert library.load(copy).diagnose(unseen).error.str.contains("damaged").all()
    (copy / "bundle.json").write_text('{"format": 99}')
    with pytest.raises(LeafscoutError, match="upgrade"):
        library.load(copy)


def test_mlflow_has_one_version_and_a_run_for_each_fold(trained):
    import mlflow

    run(trained, "python", "stages/publish.py")
    client = mlflow.MlflowClient(f"sqlite:///{trained / 'mlflow.db'}")
    (version,) = client.search_model_versions("name = 'leafscout'")
    parent = client.get_run(version.run_id)
    children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{version.run_id}'")
    assert not client.get_registered_model("leafscout").aliases
    assert {"data_hash", "mlflow.source.git.commit"} <= parent.data.tags.keys()
    assert parent.data.params["patches.sampling.per_photo"] == "40"
    assert sum(child.data.params["scheme"] == "k_fold" for child in children) == 3
    assert all("macro_f1" in one.data.metrics for one in (parent, *children))
    assert sum("severity_ccc" in one.data.metrics for one in (parent, *children)) == 2  # and the default's hold-out


def test_the_served_model_agrees_and_outlives_a_bad_photo(trained, unseen):
    paths, port = sorted(unseen.rglob("*.jpg")), free_port()
    command = "mlflow", "models", "serve", "-m", "models:/leafscout/1", "--env-manager", "local", "--port", port
    with started(trained, *command, MLFLOW_TRACKING_URI="sqlite:///mlflow.db"):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/ping").is_success)

        def ask(contents):
            records = [{"photo": base64.b64encode(content).decode()} for content in contents]
            reply = httpx.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": records}, timeout=60)
            assert "NaN" not in reply.text
            return pd.DataFrame(reply.json()["predictions"])

        assert "unreadable" in ask([b"no photo"]).error[0]
        served = ask(path.read_bytes() for path in paths)
    pd.testing.assert_frame_equal(served[SHOWN], library.load(trained).diagnose(paths)[SHOWN])
