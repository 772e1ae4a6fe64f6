import os
import signal
import sys

import pytest

from leafscout.errors import LeafscoutError
from leafscout.training.subprocesses import LOG, Subprocess, tell


def chatter(ending):
    print("noise")
    os.write(2, b"noise from C\n")
    tell("progress")
    if isinstance(ending, Exception):
        raise ending
    if ending:
        os.kill(os.getpid(), ending)
    return "torch" in sys.modules


@pytest.fixture
def process():
    yield (process := Subprocess({}))
    process.stop()


def test_noise_goes_to_the_log_and_progress_to_the_user(process, tmp_path, capfd):
    assert process.call(tmp_path, chatter, None) is False
    assert capfd.readouterr() == ("", "progress\n")
    assert (tmp_path / LOG).read_text() == "noise\nnoise from C\n"


@pytest.mark.parametrize(
    ("ending", "kind", "cause", "blames_memory"),
    [
        (KeyError("layer"), LeafscoutError, "KeyError: 'layer'", False),
        (signal.SIGABRT, ChildProcessError, "SIGABRT", False),
        (signal.SIGKILL, ChildProcessError, "SIGKILL", True),
    ],
)
def test_a_failure_names_its_cause_and_the_log(process, tmp_path, ending, kind, cause, blames_memory):
    with pytest.raises(kind, match=cause) as raised:
        process.call(tmp_path, chatter, ending)
    assert str(tmp_path / LOG) in str(raised.value)
    assert ("memory" in str(raised.value).replace(str(tmp_path), "")) == blames_memory
    assert "noise" in (tmp_path / LOG).read_text()
    assert process.call(tmp_path, chatter, None) is False
