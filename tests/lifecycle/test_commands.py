"""`init`, `add` and `remove` when they are cut short, or meet other work."""

import os
import shutil

import pytest

from leafscout.lifecycle.demo import write_demo
from leafscout.lifecycle.intake import add_batch
from leafscout.lifecycle.workspace import Workspace
from tests.making import catalog, leafscout, params, run, save, started, wait_for, workspace, write

pytestmark = pytest.mark.slow


def is_tracked(root):
    return "up to date" in run(root, "dvc", "status", "data/raw.dvc")


def test_removed_photos_leave_the_table_and_can_be_put_back(tmp_path):
    root = workspace(tmp_path, "w")
    before = catalog(root / "data" / "raw").photos
    assert "nothing was removed" in leafscout(root, "remove", "north/rust/0_0.jpg", "typo.jpg", status=1)
    shutil.copy(tmp_path / "photos/north/healthy/0_2.jpg", tmp_path / "copy.jpg")
    output = leafscout(root, "remove", "north/rust/0_0.jpg", "data/raw/north/rust/0_1.jpg", tmp_path / "copy.jpg")
    after = catalog(root / "data" / "raw")
    gone = {photo.name for photo in before} - {photo.name for photo in after.photos}
    assert (gone, after.problems) == ({"north/rust/0_0.jpg", "north/rust/0_1.jpg", "north/healthy/0_2.jpg"}, [])
    assert (len(list(root.glob("data/raw/masks/**/*.png"))), is_tracked(root)) == (9, True)
    assert (tmp_path / "copy.jpg").exists()
    leafscout(root, "add", output.split("leafscout add ")[1].strip())
    assert set(catalog(root / "data" / "raw").photos) == set(before)


def test_add_changes_nothing_while_the_catalog_stage_reads(tmp_path):
    root = workspace(tmp_path, "w")
    write(root / "stages" / "catalog.py", "import pathlib, time\npathlib.Path('reading').touch()\ntime.sleep(200)")
    batch = save(tmp_path / "more" / "rust" / "a.jpg").parents[1]
    with started(root, "dvc", "repro", "catalog"):
        wait_for((root / "reading").exists)
        assert "DVC is reading data/raw" in leafscout(root, "add", batch, status=1)
    assert "1 photos added" in leafscout(root, "add", batch)


def test_add_finishes_one_that_was_cut_short_and_clears_what_a_kill_left(tmp_path):
    root = workspace(tmp_path, "w")
    batch = save(tmp_path / "more" / "rust" / "a.jpg").parents[1]
    add_batch(Workspace(root), catalog(batch), params())
    dead = run(root, "python", "-c", "import os; print(os.getpid())").strip()
    drafts = [write(root / "data" / f"._leafscout-{process}-0" / "half", "") for process in (dead, os.getpid())]
    assert not is_tracked(root)
    assert "0 photos added" in leafscout(root, "add", batch)
    assert (is_tracked(root), [path.exists() for path in drafts]) == (True, [False, True])


def test_an_init_that_was_killed_can_be_run_again_among_the_photos(tmp_path):
    write_demo(root := tmp_path / "p", each=3, fields=["north"])
    (root / "photos.csv").unlink()
    with started(root, "leafscout", "init", ".", "--data", "."):
        wait_for((root / "data" / "raw" / "photos.csv").exists)
    assert "run it again" in leafscout(root, "add", "north", status=1)
    assert "same --data" in leafscout(root, "init", ".", status=1)
    assert "holds 9 photos" in leafscout(root, "init", ".", "--data", ".")
    table = (root / "data" / "raw" / "photos.csv").read_text()
    added, _, *passed_over = leafscout(root, "add", ".").splitlines()
    assert (added, len(passed_over)) == ("0 photos added, 0 corrected.", 2)  # hidden folders, and the workspace's own
    assert (root / "data" / "raw" / "photos.csv").read_text() == table
