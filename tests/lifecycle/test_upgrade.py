"""Workspaces that the first release made, with its own code from this repository's history."""

import io
import json

import pandas as pd
import pytest
from filelock import FileLock
from PIL import Image

from leafscout import __version__
from leafscout.installation import TEMPLATE
from leafscout.lifecycle.demo import LESION, write_demo
from leafscout.params_file import parse_yaml, preset_values, read_params
from leafscout.training.methods import METHODS
from tests.making import leafscout, run, workspace

pytestmark = pytest.mark.slow
RELEASE = "22567d1"
RELEASED_METHODS = [method for method in METHODS if method.name != "lesions"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The variables that make a command run that release."""
    folder = tmp_path_factory.mktemp("released")
    run(TEMPLATE, "git", "archive", "--output", folder / "code.tar", RELEASE)
    run(folder, "tar", "-xf", "code.tar")
    return {"PYTHONPATH": str(folder / "src")}


def old_workspace(folder, released, *settings):
    write_demo(folder / "photos", each=4, fields=["north"])
    (folder / "photos" / "labelmap.txt").unlink()  # the release knows no plant
    for path in (folder / "photos").rglob("*_mask.png"):
        Image.open(path).point(lambda value: 255 * (value == LESION)).save(path)
    table = pd.read_csv(folder / "photos" / "photos.csv")
    table.assign(split=["test", "", "", ""] * 3).to_csv(folder / "photos" / "photos.csv", index=False)
    leafscout(
        folder, "init", "w", "--data", "photos", "--preset", "quick", *(f"--set={s}" for s in settings), **released
    )
    assert "leafscout_format" not in (folder / "w" / "dvc.yaml").read_text()
    return folder / "w"


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_it_diagnoses_as_before_and_after_an_upgrade_it_trains(tmp_path, released, unseen):
    root = old_workspace(tmp_path, released, "seed=7", "detector={max_steps: 4, batch: 8}")
    assert "Version 1 is the champion" in run(root, "python", "flows/retrain.py", **released)
    scores = json.loads((root / "reports" / "metrics.json").read_text())

    def diagnoses(method, **variables):
        leafscout(root, "diagnose", unseen, "--out", tmp_path / "out", "--method", method.name, **variables)
        files = contents(tmp_path / "out")
        rows = pd.read_csv(io.BytesIO(files.pop(tmp_path / "out" / "diagnoses.csv")), dtype=str).loc[:, :"visit"]
        rows.loc[rows.needs_review == "True", "confidence"] = ""  # the release let a flagged photo be sure
        return rows.to_csv(), sorted(content for path, content in files.items() if path.suffix in (".csv", ".jpg"))

    before = [diagnoses(method, **released) for method in RELEASED_METHODS]
    assert [diagnoses(method) for method in RELEASED_METHODS] == before

    for command in (["python", "stages/catalog.py"], ["python", "flows/retrain.py"]):
        assert run(root, *command, status=1).startswith("Error: this workspace is from an earlier leafscout")
    kept = contents(root / "data" / "raw", root / ".leafscout" / "versions", root / "models")
    leafscout(root, "upgrade")
    assert contents(root / "data" / "raw", root / ".leafscout" / "versions", root / "models") == kept
    assert not run(root, "git", "status", "--porcelain")

    assert "version 1 " in leafscout(root, "decisions").splitlines()[0]
    # The release kept no out-of-fold diagnoses, so its champion can be compared only on photos that it never saw.
    assert "version 1 stays the champion. There are too few photos" in run(root, "python", "flows/retrain.py")
    leafscout(root, "promote", "1")
    again = json.loads((root / "reports" / "metrics.json").read_text())
    assert again["amounts"]["severity_of"] == "frame"
    assert {again[method.name]["photos"] for method in RELEASED_METHODS} == {3}
    for name in ("patches", "detector"):  # the other two have another head now
        assert again[name]["macro_f1"] == scores[name]["macro_f1"]
    assert diagnoses(METHODS[0]) == before[0]
    assert "macro_f1" in leafscout(root, "compare", "1", "2")
    script = (
        "import sys, mlflow, pandas; photos = pandas.DataFrame({'photo': [open(sys.argv[1], 'rb').read()]}); "
        "print('said', mlflow.pyfunc.load_model('models:/leafscout@champion').predict(photos).diagnosis[0])"
    )
    store = {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    assert "said rust" in run(root, "python", "-c", script, unseen / "north/rust/1_0.jpg", **store)


def test_what_the_user_made_of_it_is_kept_and_a_second_upgrade_changes_nothing(tmp_path, released):
    root = old_workspace(tmp_path, released, "labels.map={Roya: rust}", "validation.folds=3")
    edit(root / "params.yaml", "seed: 0", "seed: 5  # as in the spring trial")
    edit(root / "params.yaml", "    ridge: 1.5\n", "")
    edit(root / "dvc.yaml", "stages:\n", "stages:\n  mine:  # for the lab\n    cmd: echo 1\n")
    edit(root / "dvc.yaml", "    cmd: python stages/detector.py\n", "    cmd: nice python stages/detector.py\n")
    edit(root / "flows" / "tasks.py", "ON_A_CLUSTER = 64", "ON_A_CLUSTER = 8")
    edit(root / ".gitignore", "/dist/\n", "/dist/\n/drafts/\n")
    values = parse_yaml((root / "params.yaml").read_text(), "")

    with FileLock(root / ".leafscout" / "retrain.lock"):
        assert "run is going on" in leafscout(root, "upgrade", status=1)
    output = leafscout(root, "upgrade")
    (copy,) = root.rglob("*.py.before-*")
    assert ("ON_A_CLUSTER = 8" in copy.read_text(), copy.name in output) == (True, True)
    values["classifier"]["training"]["ridge"] = None
    values["classifier"] |= {"zooms": [1.0], "joined_with": None}
    values["two_stage"]["regions"] = "yolo"
    values["labels"] |= {"folders": None, "question": None, "exclude": []}
    values["masks"]["plant"], values["promotion"]["max_ccc_loss"] = None, 0.02
    values["lesions"] = preset_values()["lesions"]
    assert parse_yaml((root / "params.yaml").read_text(), "") == values | {"precision": "auto"}
    assert read_params(root / "params.yaml").seed == 5
    for name, text in {"params.yaml": "spring trial", "dvc.yaml": "for the lab", ".gitignore": "/drafts/"}.items():
        assert text in (root / name).read_text()
    stages, shipped = (parse_yaml((folder / "dvc.yaml").read_text(), "")["stages"] for folder in (root, TEMPLATE))
    shipped["detector"]["cmd"] = "nice python stages/detector.py"
    assert stages == shipped | {"mine": {"cmd": "echo 1"}}
    assert "seed: 0" in run(root, "git", "show", "HEAD:params.yaml")

    before = contents(root)
    assert "up to date" in leafscout(root, "upgrade")
    assert {path.name for path, _ in contents(root).items() ^ before.items()} <= {"index"}  # git's own cache
    assert "will run" in run(root, "dvc", "repro", "catalog")


def test_a_workspace_from_a_later_release_is_left_alone(tmp_path):
    root = workspace(tmp_path, "w")
    assert f"up to date with leafscout {__version__}" in leafscout(root, "upgrade")
    edit(root / "dvc.yaml", "leafscout_format: 2", "leafscout_format: 99")
    assert "format 99" in leafscout(root, "upgrade", status=1)
    assert "format 99" in run(root, "python", "stages/catalog.py", status=1)
