import sys

import pandas as pd
import pytest

from leafscout import __version__
from leafscout.training.methods import METHODS
from tests.making import leafscout, run

pytestmark = pytest.mark.slow


def test_a_kit_installs_by_itself_and_gives_the_workspaces_diagnoses(trained, unseen, tmp_path):
    leafscout(trained, "export", tmp_path / "made")
    assert "not empty" in leafscout(trained, "export", tmp_path / "made", status=1)
    kit = (tmp_path / "made").rename(tmp_path / "moved")
    run(tmp_path, "uv", "venv", "--python", sys.executable, "venv")
    run(tmp_path, "uv", "pip", "install", "--python", "venv", kit)
    assert sum(path.lstat().st_size for path in (tmp_path / "venv").rglob("*")) < 550e6
    assert "libGL" not in run(tmp_path, "ldd", *tmp_path.glob("venv/lib/*/site-packages/cv2/*.so"))

    def scout(*arguments, status=0):
        """With nothing on the path, git included."""
        return run(tmp_path, tmp_path / "venv/bin/leafscout", *arguments, status=status, PATH="")

    assert scout("--version") == f"leafscout {__version__} (kit)\n"
    assert "--model" in scout("diagnose", unseen, "--out", "out", status=1)
    for method in METHODS:
        scout("diagnose", unseen, "--model", kit, "--out", "theirs", "--method", method.name)
        leafscout(trained, "diagnose", unseen, "--out", tmp_path / "ours", "--method", method.name, "--no-report")
        theirs, ours = (pd.read_csv(tmp_path / name / "diagnoses.csv") for name in ("theirs", "ours"))
        pd.testing.assert_frame_equal(theirs.drop(columns="model"), ours.drop(columns="model"))
        assert ours.error.isna().all()
    assert (tmp_path / "theirs" / "index.html").exists()
    script = "import sys, leafscout; print(leafscout.load(sys.argv[1]).rows(sys.argv[2])[0].diagnosis)"
    assert run(tmp_path, tmp_path / "venv/bin/python", "-c", script, kit, unseen / "north/rust/1_0.jpg") == "rust\n"
