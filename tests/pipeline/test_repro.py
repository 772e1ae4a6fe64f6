"""`dvc repro`, as a user runs it."""

import json
import re
import shutil
import sys

import pandas as pd
import pytest

import leafscout as library
from leafscout.diagnosis.storage import files_of
from leafscout.installation import TEMPLATE
from leafscout.lifecycle.demo import write_demo
from leafscout.lifecycle.stages import open_context
from leafscout.lifecycle.workspace import Workspace
from leafscout.training.methods.detector import MultiClassDetector
from leafscout.training.methods.two_stage import FINDER, TwoStage
from tests.making import leafscout, run, started, wait_for, workspace, write

pytestmark = pytest.mark.slow
LEAST_F1 = {"patches": 0.85, "two_stage": 0.75, "classifier": 0.5, "detector": 0.5, "lesions": 0.85}


def metrics(root):
    return json.loads((root / "reports" / "metrics.json").read_text())


def test_all_methods_learn_and_the_scores_say_what_they_are(trained):
    found = metrics(trained)
    assert (found["synthetic"], found["scheme"], found["patch_study"]["scheme"]) == (True, "cross_field", "k_fold")
    for method, least in LEAST_F1.items():
        assert found[method]["photos"] == 24
        assert found[method]["macro_f1"] >= least
    assert found["patch_study"]["window_accuracy"] > found["patch_study"]["window_accuracy_always_healthy"]
    assert "on synthetic photos" in (log := (trained.parent / "repro.log").read_text())
    assert not re.search("WARNING|Warning|oneDNN|cuda", log)


def test_a_second_repro_runs_nothing_and_dvc_shows_the_results(trained):
    assert "Running stage" not in run(trained, "dvc", "repro")
    assert "patches.macro_f1" in run(trained, "dvc", "metrics", "show")
    assert "index.html" in run(trained, "dvc", "plots", "show", "-o", trained.parent / "plots")
    assert str(trained) not in (trained / "dvc.lock").read_text()


def test_python_trains_a_workspace_or_says_why_not(tmp_path):
    root = workspace(tmp_path, "w", "methods=[classifier]", "precision=f32", "validation.fields=[east]")
    with pytest.raises(library.LeafscoutError, match="names east, which no training photo has"):
        library.train(root)
    (root / "params.yaml").write_text((root / "params.yaml").read_text().replace("[east]", "[]"))
    model = library.train(root)
    assert (model.diagnose(tmp_path / "photos").diagnosis == pd.read_csv(tmp_path / "photos/photos.csv").label).all()
    assert model.bundle.crops[""].methods["classifier"].whole.backbone.exact
    assert "up to date" in run(root, "dvc", "status")
    with pytest.raises(library.LeafscoutError, match="not a leafscout workspace"):
        library.train(tmp_path)


def test_dvc_notices_new_weights_and_a_new_version_of_a_library(tmp_path):
    """The library is only a record of one, which comes first on Python's path."""
    weights = write(tmp_path / "mine.pt", "first")
    root = workspace(tmp_path, "w", "methods=[patches]", f"detector.weights={weights}")

    def install(version):
        shutil.rmtree(tmp_path / "site", ignore_errors=True)
        write(tmp_path / f"site/scipy-{version}.dist-info/METADATA", f"Name: scipy\nVersion: {version}\n")

    def reruns():
        return re.findall(
            r"Running stage '(\w+)'", run(root, "dvc", "repro", "extract", PYTHONPATH=str(tmp_path / "site"))
        )

    install("1.0")
    assert (reruns(), reruns()) == (["catalog", "extract"], [])
    weights.write_text("second")
    assert reruns() == ["catalog", "extract"]
    install("1.1")
    assert (reruns(), reruns()) == (["catalog", "extract"], [])
    assert weights.read_text() == "second"
    assert "up to date" in run(root.rename(tmp_path / "moved"), "dvc", "status", "catalog")


def test_no_photo_of_the_held_out_field_reaches_a_detector_or_the_second_stage(trained):
    """A job is keyed by all that it is given, so its arguments are all that it can learn from."""
    jobs = []
    context = open_context(Workspace(trained), lambda title, given, workers=1: jobs.extend(given))
    for method in (FINDER, MultiClassDetector(), TwoStage()):
        assert method.fit_crop(context, "").fits == method.fitted(context, "").fits
    field_of = {photo.digest: photo.field for photo in context.photos}
    fields = {
        job.name: {field_of[file.digest] for file in files_of(job.arguments) if file.digest in field_of} for job in jobs
    }
    for name in ("regions", "detector", "two_stage", "threshold of regions", "threshold of detector"):
        assert (fields[f"{name} without south"], fields[f"{name} on all photos"]) == ({"north"}, {"north", "south"})
    finders, second = (method.fitted(context, "").fits for method in (FINDER, TwoStage()))
    assert second["south"].predictor.detector.graph == finders["south"].predictor.detector.graph
    assert second["south"].predictor.detector.graph != finders[""].predictor.detector.graph


def test_the_second_stage_is_calibrated_only_on_photos_that_its_detector_did_not_train_on(trained):
    context = open_context(Workspace(trained))
    finder, second = (method.fitted(context, "").fits[""] for method in (FINDER, TwoStage()))
    rule = second.predictor.rule
    assert len(rule.healthy_scores + rule.diseased_scores) == len(finder.inner) == 12
    assert second.inner.keys() == finder.inner.keys()


def test_a_clone_pulls_the_photos_shards_and_model(trained, tmp_path):
    commit = run(trained, "git", "tag", "--list", "leafscout/v1-*").strip()
    run(trained, "dvc", "remote", "add", "--local", "store", tmp_path / "store")
    run(trained, "dvc", "push", "-r", "store")
    run(tmp_path, "git", "clone", "--branch", commit, trained, "clone")
    run(tmp_path / "clone", "dvc", "remote", "add", "--default", "store", tmp_path / "store")
    run(tmp_path / "clone", "dvc", "pull")
    for folder in ("data/raw", "data/patches", "models"):
        assert not run(tmp_path, "diff", "-r", trained / folder, tmp_path / "clone" / folder)


def test_a_kill_loses_no_finished_job_and_a_new_photo_costs_only_itself(tmp_path):
    write_demo(tmp_path / "photos", each=3, fields=["north"])
    for name in ("whole", "cut"):
        leafscout(tmp_path, "init", name, "--data", "photos", "--preset", "quick", "--set", "methods=[patches]")
    run(tmp_path / "whole", "dvc", "repro", "evaluate")
    with started(root := tmp_path / "cut", "dvc", "repro"):
        wait_for(lambda: len(list(root.glob(".leafscout/jobs/fit_patches/*/result.pickle"))) >= 2)
    log = run(root, "dvc", "repro", "evaluate")
    assert re.search(r"Fitting folds on the CPU: \d to do, [2-8] done before", log)
    assert "Embedding" not in log
    assert metrics(root) == metrics(tmp_path / "whole")
    assert len(pd.read_csv(root / "reports" / "tables" / "folds.csv")) == 9

    write_demo(tmp_path / "more", each=1, seed=5, fields=["north"])
    pd.read_csv(tmp_path / "more" / "photos.csv").tail(1).to_csv(tmp_path / "more" / "one.csv", index=False)
    leafscout(root, "add", tmp_path / "more" / "one.csv")
    log = run(root, "dvc", "repro", "patches")
    for step in ("Extracting patches", "Embedding patches", "Embedding windows"):
        assert f"{step}: 1 to do, 9 done before" in log


def test_held_out_photos_change_no_model_threshold_or_choice(tmp_path):
    """Each crop's pinned photos get other labels; only the scores may change."""
    write_demo(tmp_path / "photos", each=5)
    table = pd.read_csv(tmp_path / "photos" / "photos.csv").rename(columns={"field": "crop"})
    held = table.photo.str.endswith("_4.jpg")
    table = table.assign(split=held.map({True: "test", False: ""}), annotation=table.annotation.mask(held))
    table.to_csv(tmp_path / "photos" / "photos.csv", index=False)
    leafscout(
        tmp_path,
        "init",
        root := tmp_path / "w",
        "--data",
        "photos",
        "--preset",
        "quick",
        "--set",
        "methods=[patches, classifier]",
    )
    run(root, "dvc", "repro", "evaluate")
    before, model = metrics(root), (root / "models" / "bundle.json").read_text()
    table[held].assign(label=["rust", "healthy", "blight"] * 2).to_csv(tmp_path / "photos" / "fix.csv", index=False)
    leafscout(root, "add", tmp_path / "photos" / "fix.csv")
    for kind in ("fit_frozen", "fit_patches", "fit_classifier"):
        shutil.rmtree(root / ".leafscout" / "jobs" / kind)
    run(root, "dvc", "repro", "evaluate")
    assert (root / "models" / "bundle.json").read_text() == model
    for crop in ("north", "south"):
        assert metrics(root)["crops"][crop]["patches"]["accuracy"] < before["crops"][crop]["patches"]["accuracy"]
    photo = tmp_path / "photos" / table.photo[0]
    assert "--crop" in leafscout(root, "diagnose", photo, "--out", tmp_path / "out", status=1)
    assert "30 photos" in leafscout(root, "diagnose", tmp_path / "photos", "--out", tmp_path / "out", "--no-report")


def test_the_paper_preset_from_an_installed_wheel(tmp_path):
    """Its settings, on small networks and for a few steps. The wheel shadows the checkout and uses its dependencies."""
    run(TEMPLATE, "uv", "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path)
    run(
        tmp_path,
        "uv",
        "pip",
        "install",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        "site",
        *tmp_path.glob("*.whl"),
    )
    write_demo(tmp_path / "photos", each=4, fields=["north"])
    table = pd.read_csv(tmp_path / "photos" / "photos.csv")
    table.assign(split=["test", "", "", ""] * 3).to_csv(tmp_path / "photos" / "photos.csv", index=False)
    small = "{backbone: {model: B0, size: 64}, training: {epochs: 1, max_steps: 2, batch: 4}}"
    settings = [
        f"patches={small}",
        f"classifier={small}",
        "patches.sampling.per_photo=20",
        "methods=[patches, two_stage]",
    ]
    settings.append("detector={weights: scratch, model: yolo11n, size: 128, epochs: 1}")
    site = {"PYTHONPATH": str(tmp_path / "site")}
    leafscout(
        tmp_path,
        "init",
        root := tmp_path / "w",
        "--data",
        "photos",
        "--preset",
        "paper",
        *(f"--set={s}" for s in settings),
        **site,
    )
    assert (root / "src" / "leafscout").resolve() == tmp_path / "site" / "leafscout"
    run(root, "dvc", "repro", "report", **site)
    chosen = json.loads((root / "reports" / "results.json").read_text())["crops"][""]["settings"]
    assert (chosen["patches"]["threshold"], chosen["two_stage"]["vote"]) == (0.8, "majority")
    for method in chosen:
        leafscout(root, "diagnose", tmp_path / "photos", "--out", tmp_path / method, "--method", method, **site)
        assert pd.read_csv(tmp_path / method / "diagnoses.csv").diagnosis.isin(table.label).all()
