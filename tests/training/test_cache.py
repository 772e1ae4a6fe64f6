import os
import threading

import pytest

from leafscout.files import File, replacing
from leafscout.training.cache import OWN_FOLDER
from leafscout.training.drivers import run_here
from tests.making import write

CALLS = []


def length(file):
    CALLS.append(file)
    if not (text := file.path.read_text()):
        raise ValueError
    return len(text)


def test_a_job_is_keyed_by_content_and_a_failure_is_not_kept(cache, tmp_path):
    CALLS.clear()
    for name, text in {"a": "same", "b": "same", "c": "other", "d": ""}.items():
        (tmp_path / name).write_text(text)
    *good, bad = (cache.job(name, length, File.at(tmp_path / name)) for name in "abcd")
    run_here("", good, 2)
    assert ([job.result() for job in good], len(CALLS)) == ([4, 4, 5], 2)
    with pytest.raises(ValueError):  # noqa: PT011
        bad.result()
    assert not bad.done


def test_no_thread_outlives_its_jobs(cache, tmp_path):
    """One that still held OpenVINO's requests as Python ended could abort the process."""
    before = set(threading.enumerate())
    for number in range(20):
        run_here("", [cache.job("", same, number)], 4)
        assert set(threading.enumerate()) <= before


def same(file):
    return [file]


def test_a_job_whose_file_has_gone_is_not_done(cache, tmp_path):
    (path := tmp_path / "a").touch()
    (job := cache.job("", same, File.at(path))).ensure()
    assert job.done
    path.unlink()
    assert not job.done


def note(text, folder):
    (folder / "note").write_text(text)
    return File.at(folder / "note")


def test_a_job_writes_in_its_own_folder_and_is_also_a_plain_function(cache, tmp_path):
    job = cache.job("", note, "text", OWN_FOLDER)
    assert job.result().path == job.folder / "note"
    assert job.result() == note("text", tmp_path)


def test_trimming_drops_what_was_used_longest_ago_and_nothing_of_the_users(cache):
    new, old = (cache.job("", note, letter * 6000, OWN_FOLDER) for letter in "ab")
    for age, job in enumerate([new, old]):
        job.ensure()
        os.utime(job.folder, (0, 100 - age))
    own = [write(cache.root / name, "mine") for name in ("thesis/draft/a.txt", f"photos/{'0' * 32}/a.jpg", "notes/a")]
    cache.trim(1e-5)
    assert (new.done, old.done) == (True, False)
    cache.trim(0)
    assert [path.exists() for path in (new.folder, *own)] == [False, True, True, True]


def test_a_failed_write_leaves_the_old_folder_whole(tmp_path):
    (target := tmp_path / "models").mkdir()
    (target / "old").touch()
    with pytest.raises(OSError, match="No space"), replacing(target) as draft:  # noqa: PT012
        draft.mkdir()
        raise OSError("No space left on device")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["models", "old"]
