"""One station's retraining with the default gate, and what becomes of its champion in the months after."""

import json
import shutil

import mlflow
import pytest

from leafscout.diagnosis.bundle import bundle_digest, open_bundle
from leafscout.diagnosis.model import Model
from leafscout.errors import LeafscoutError
from leafscout.lifecycle.decisions import read_decisions, standing_of
from leafscout.lifecycle.demo import write_demo
from leafscout.lifecycle.gate.merging import merged
from leafscout.lifecycle.store import folder_of
from leafscout.lifecycle.workspace import Workspace
from tests.making import leafscout, run, workspace

pytestmark = pytest.mark.slow
WITHOUT_PREFECT = """
import pathlib, leafscout
from leafscout.pipeline import Pipeline, plain_errors
pipeline = Pipeline(pathlib.Path.cwd())
with plain_errors():
    pipeline.retrain(lambda flow: flow == pipeline.flows()[-1] and leafscout.train(), print)
"""


def retrain(root, **more):
    return run(root, "python", "-c", WITHOUT_PREFECT, **more)


def batch(folder, seed, **labels):
    """Six photos of each kind, in the folder of the label that it is given."""
    write_demo(made := folder.parent / f".{folder.name}", each=6, seed=seed, fields=["north"])
    for kind, label in labels.items():
        shutil.copytree(made / "north" / kind, folder / label, ignore=shutil.ignore_patterns("*.png"))
    shutil.rmtree(made)
    return folder


def in_use(root, **variables):
    script = "import leafscout; print(leafscout.load().name)"
    return run(root, "python", "-c", script, **variables).strip()


def digests(root):
    return list(dict.fromkeys(decision.model for decision in read_decisions(Workspace(root))))


def shown(uri, name="leafscout"):
    """The champion's digest by MLflow, and the descriptions by digest."""
    client = mlflow.MlflowClient(uri, uri)
    versions = client.search_model_versions(f"name = '{name}'")
    descriptions = {version.tags["bundle"]: version.description for version in versions}
    return client.get_model_version_by_alias(name, "champion").tags["bundle"], descriptions


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Version 1 is from `dvc repro`, 2 has learnt a new disease, and 3 a swapped batch."""
    folder = tmp_path_factory.mktemp("story")
    first = batch(folder / "first", 0, healthy="healthy", rust="rust")
    leafscout(folder, "init", root := folder / "station", "--data", first, "--preset", "quick")
    run(root, "dvc", "repro")
    batch(root / "data/inbox/blight", 1, healthy="healthy", rust="rust", blight="blight")
    batch(root / "data/inbox/swapped", 2, healthy="rust", rust="healthy")
    logs = [retrain(root)]
    leafscout(root, "add", "data/inbox/swapped")
    run(root, "dvc", "remote", "add", "--default", "store", first / "rust" / "0_0.jpg")
    return root, [*logs, retrain(root, status=1)]


@pytest.fixture
def moved(story, tmp_path):
    """A copy elsewhere, while the first folder is gone."""
    root = story[0]
    shutil.copytree(root, tmp_path / "moved", symlinks=True)
    hidden = root.rename(root.with_name("hidden"))
    run(tmp_path / "moved", "dvc", "remote", "modify", "store", "url", tmp_path / "store")
    yield tmp_path / "moved"
    came_back = root.exists()
    shutil.rmtree(root, ignore_errors=True)
    hidden.rename(root)
    assert not came_back


def test_one_challenger_passes_and_one_is_refused_though_the_remote_is_down(story):
    root, (first, second) = story
    assert "Version 1, which was in use as models/, is the first champion" in first
    assert "Left swapped in the inbox: `healthy` and `rust` look swapped" in first
    assert "Version 2 is the champion. On " in first
    assert "Version 3 is not promoted, and version 2 stays the champion" in second
    assert "`dvc push` failed" in second
    _, champion, refused = digests(root)
    assert f"uses the champion, version 2 {champion}, and not models/ ({refused})" in second
    assert in_use(root) == f"champion (version 2) {champion}"
    assert refused in (root / "reports" / "index.html").read_text()
    assert not run(root, "git", "status", "--porcelain")
    assert "up to date" in run(root, "dvc", "status")


def test_a_clone_has_the_champion_or_says_how_to_get_it(moved, tmp_path):
    run(moved, "dvc", "push")
    run(moved, "git", "clone", ".", clone := tmp_path / "clone")
    run(clone, "dvc", "remote", "modify", "store", "url", tmp_path / "store")
    run(clone, "dvc", "pull", "models")
    assert "`dvc pull` fetches the champion" in in_use(clone, status=1)
    run(clone, "dvc", "pull")
    assert in_use(clone) == f"champion {digests(moved)[1]}"


def test_a_moved_workspace_without_its_state_rolls_back_and_every_record_agrees(moved):
    shutil.rmtree(moved / ".leafscout")
    first, second, third = digests(moved)
    assert in_use(moved) == f"champion {second}"
    assert leafscout(moved, "promote", "1") == "Version 1 is the champion. To go back: leafscout promote 2\n"
    assert "nothing to do" in retrain(moved)
    assert in_use(moved) == f"champion (version 1) {first}"
    last = json.loads((moved / ".leafscout" / "decisions.jsonl").read_text().splitlines()[-1])
    assert (last["version"], last["promoted"], last["note"]) == ("1", True, "By hand.")
    assert f"uses the champion, version 1 {first}" in leafscout(moved, "decisions")
    champion, descriptions = shown(f"sqlite:///{moved / 'mlflow.db'}")
    assert [champion] == [digest for digest, text in descriptions.items() if "In use" in text] == [first]
    assert ("macro F1 is" in descriptions[second], "look swapped" in descriptions[third]) == (True, True)


def test_a_new_store_learns_the_champion_and_a_second_workspace_there_keeps_its_own(moved, tmp_path):
    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path / 'shared.db'}"}
    first, second, _ = digests(moved)
    assert in_use(moved, **store) == f"champion {second}"
    retrain(moved, **store)
    assert in_use(moved, **store) == f"champion (version 1) {second}"

    other = workspace(tmp_path, "other")
    shutil.copytree(folder_of(Workspace(moved), first), other / "models")
    assert leafscout(other, "promote", first, **store) == "Version 1 is the champion.\n"
    assert shown(*store.values())[0] == second
    assert shown(*store.values(), f"leafscout-{Workspace(other).identity()}")[0] == first


def test_a_model_that_an_emptied_store_numbers_afresh_goes_by_that_number(moved):
    (moved / "mlflow.db").unlink()
    assert leafscout(moved, "promote", "champion").startswith("Version 1 is the champion")
    assert in_use(moved) == f"champion (version 1) {digests(moved)[1]}"


def test_a_lost_or_garbled_log_is_an_error_and_not_another_model(moved):
    log = Workspace(moved).decisions
    log.write_text(f"<<<<<<< HEAD\n{log.read_text()}")
    with pytest.raises(LeafscoutError, match="merge conflict"):
        standing_of(Workspace(moved))
    log.unlink()
    with pytest.raises(LeafscoutError, match="is missing"):
        standing_of(Workspace(moved))


def test_an_older_version_is_scored_under_todays_names(story, unseen):
    def scores(*more):
        output = leafscout(story[0], "evaluate", unseen, "--model", "1", "--json", *more)
        return json.loads(output[output.index("{") :])["scores"]

    assert scores("--set", "labels.map={rust: roya}")["macro_f1"] == scores()["macro_f1"]


def test_photos_whose_labels_read_two_ways_get_no_score(story, unseen, tmp_path):
    for label in ("healthy", "rust"):
        shutil.copytree(unseen / "north" / label, tmp_path / label / "north")
    assert "`labels.folders`" in leafscout(story[0], "evaluate", tmp_path, status=1)


def test_a_model_that_joins_two_diagnoses_each_crop_as_its_source_does(story, unseen, tmp_path):
    folders = [folder_of(Workspace(story[0]), digest) for digest in digests(story[0])[:2]]
    crops = dict(zip("ab", (open_bundle(folder).crops[""] for folder in folders), strict=True))
    joined = Model(merged(crops, folders, tmp_path / "joined"), "")
    for crop, folder in zip("ab", folders, strict=True):
        assert joined.diagnose(unseen, crop=crop).confidence.equals(Model(folder, "").diagnose(unseen).confidence)
    assert bundle_digest(merged({"": crops["b"]}, folders, tmp_path / "same")) == bundle_digest(folders[1])
