import os
import shutil

import pytest

from leafscout import jobs
from leafscout.files import File, replacing
from leafscout.jobs import Job, run_here, trim_cache

CALLS = []


def length(file):
    CALLS.append(file)
    if not (text := file.path.read_text()):
        raise ValueError
    return len(text)


def test_a_job_is_keyed_by_content_and_a_failure_is_not_kept(tmp_path):
    CALLS.clear()
    for name, text in {"a": "same", "b": "same", "c": "other", "d": ""}.items():
        (tmp_path / name).write_text(text)
    *good, bad = (Job(name, length, File.at(tmp_path / name)) for name in "abcd")
    run_here("", good, 2)
    assert ([job.result() for job in good], len(CALLS)) == ([4, 4, 5], 2)
    with pytest.raises(ValueError):  # noqa: PT011
        bad.result()
    assert not bad.done


def same(file):
    return [file]


def test_a_job_whose_file_has_gone_is_not_done(tmp_path):
    (path := tmp_path / "a").touch()
    (job := Job("", same, File.at(path))).ensure()
    assert job.done
    path.unlink()
    assert not job.done


def test_a_changed_helper_changes_only_the_jobs_that_reach_it(tmp_path, monkeypatch):
    copy = shutil.copytree(jobs.PACKAGE, tmp_path / "leafscout")
    monkeypatch.setattr(jobs, "PACKAGE", copy)

    def digests():
        return [jobs.code_digest.__wrapped__(f"leafscout.{name}") for name in ("detector.fitting", "patches.sampler")]

    before = digests()
    with (copy / "detector" / "augmentation.py").open("a") as stream:  # reached only through a child process
        stream.write("CHANCE = 1\n")
    assert [old == new for old, new in zip(before, digests(), strict=True)] == [False, True]


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    for age, name in enumerate(["new", "old"]):
        (folder := tmp_path / "job" / name).mkdir(parents=True)
        (folder / "result").write_bytes(bytes(600))
        os.utime(folder, (0, 100 - age))
    trim_cache(tmp_path, 1e-6)
    assert [path.name for path in tmp_path.glob("job/*")] == ["new"]


def test_a_failed_write_leaves_the_old_folder_whole(tmp_path):
    (target := tmp_path / "models").mkdir()
    (target / "old").touch()
    with pytest.raises(OSError, match="No space"), replacing(target) as draft:  # noqa: PT012
        draft.mkdir()
        raise OSError("No space left on device")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["models", "old"]
