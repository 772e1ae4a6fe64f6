"""Runs TensorFlow and PyTorch in processes of their own: together they can crash, and both are noisy.

These are plain processes and not a pool's workers, so that a framework can start data loaders of its own.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, ParamSpec, TextIO, TypeVar

from joblib import cpu_count

from leafscout.errors import DISK_FULL, LeafscoutError, is_nearly_full

P = ParamSpec("P")
T = TypeVar("T")
CORES = cpu_count()
LOG = "framework.log"
Framework = dict[str, str]  # the environment variables that choose it
# TensorFlow has no CUDA of its own here, and would not work with PyTorch's. Only PyTorch uses a GPU.
TENSORFLOW = {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": ""}
PYTORCH = {"KERAS_BACKEND": "torch"}

_screen: TextIO | None = None  # in a subprocess, the standard error that it was started with


def tell(message: str) -> None:
    """Show a message to the user, where anything else that is printed goes to the log."""
    print(message, file=_screen or sys.stderr, flush=True)


def _read_calls(stream: BinaryIO, calls: queue.SimpleQueue) -> None:
    """The pipe closes when the parent ends, however it ends, and then so does this process."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(stream))
    os._exit(0)


def _answer(log: Path, call: bytes) -> tuple[Any, Exception | None]:
    try:
        with log.open("ab") as stream:
            os.dup2(stream.fileno(), 1)
            os.dup2(stream.fileno(), 2)
        function, arguments, named = pickle.loads(call)
        return function(*arguments, **named), None
    except (LeafscoutError, OSError) as error:
        return None, error
    except Exception as error:
        with suppress(OSError):
            traceback.print_exc()
        if is_nearly_full(log.parent):
            return None, LeafscoutError(DISK_FULL)
        cause = str(error).strip().partition("\n")[0][:300]
        return None, LeafscoutError(f"training failed ({type(error).__name__}: {cause}). Its output is in {log}")


def serve() -> None:
    """A subprocess's whole life."""
    global _screen
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _screen = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    calls: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_read_calls, args=(requests, calls), daemon=True).start()
    while True:
        pickle.dump(_answer(*calls.get()), replies)
        replies.flush()


def _death(status: int, log: Path) -> ChildProcessError:
    how = f"exit status {status}" if status >= 0 else signal.Signals(-status).name
    if how == "SIGKILL":
        how += ", which the system sends when memory runs out (a lower `batch` needs less)"
    return ChildProcessError(f"a training process ended with {how}. Run again to resume. Its output is in {log}")


class Subprocess:
    """Starts at its first call, and again after a crash."""

    def __init__(self, framework: Framework) -> None:
        self.framework = framework
        self.process: subprocess.Popen | None = None
        self.lock = threading.Lock()

    def _started(self) -> subprocess.Popen:
        if self.process is None or self.process.poll() is not None:
            variables = {
                "OMP_NUM_THREADS": str(CORES),  # Ultralytics sets 1 otherwise
                "PYTHONPATH": os.pathsep.join(sys.path),
                "PYTHONUNBUFFERED": "1",  # or a crash loses the log's last lines
            }
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | variables | self.framework,
            )
        return self.process

    def call(self, folder: Path, function: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        """Call a module-level function there. What it prints goes to a log in `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        with self.lock:
            process = self._started()
            assert process.stdin
            assert process.stdout
            try:
                pickle.dump((folder / LOG, pickle.dumps((function, arguments, named))), process.stdin)
                process.stdin.flush()
                result, error = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                raise _death(process.wait(), folder / LOG) from None
            except BaseException:
                self.stop()  # or the next call would get this one's answer
                raise
        if error:
            raise error
        return result

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


# Kept between calls: its fits take a second each, and its start takes several.
in_tensorflow = Subprocess(TENSORFLOW).call


def in_new_process(
    framework: Framework, folder: Path, function: Callable[P, T], /, *arguments: P.args, **named: P.kwargs
) -> T:
    """The process ends with the call, and so gives back all of its memory."""
    process = Subprocess(framework)
    try:
        return process.call(folder, function, *arguments, **named)
    finally:
        process.stop()
