"""Runs TensorFlow and PyTorch in processes of their own: together they can crash, and both are noisy."""

import importlib
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.util import Finalize
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor, cpu_count, process_executor

import leafscout.console
from leafscout.errors import LeafscoutError

CORES = cpu_count()
ENVIRONMENT = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "KERAS_BACKEND": os.environ.get("KERAS_BACKEND", "tensorflow"),
    "OMP_NUM_THREADS": str(CORES),  # Ultralytics sets 1 otherwise
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "YOLO_AUTOINSTALL": "false",
    "YOLO_OFFLINE": "true",
    "YOLO_VERBOSE": "false",
}

_lock = threading.Lock()
_kept: dict[str, ProcessPoolExecutor] = {}


def _start(parent: int) -> None:
    """Send the frameworks' output to a scratch file, keep `say` on screen, and die with the parent."""
    process_executor._USE_PSUTIL = False  # or loky takes TensorFlow's memory for a leak, and restarts it
    leafscout.console.SCREEN = os.fdopen(os.dup(2), "w")
    noise = tempfile.TemporaryFile()  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        os.dup2(noise.fileno(), stream.fileno())

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _call(target: str, arguments: tuple[Any, ...]) -> Any:
    module, function = target.split(":")
    return getattr(importlib.import_module(module), function)(*arguments)


def _new_child() -> ProcessPoolExecutor:
    # Dask's workers are daemons, which may not have children. Ours cannot be orphaned: see `_start`.
    multiprocessing.current_process().daemon = False
    return ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),), env=ENVIRONMENT)


def in_child(target: str, *arguments: Any, keep: bool = False) -> Any:
    """Call `module:function` in a child process, which ends with the call unless `keep` saves its start-up."""
    package = target.rsplit(".", 1)[0]
    with _lock:
        if keep and package not in _kept:
            _kept[package] = _new_child()
            # A process that `multiprocessing` started, as a scheduled run is, waits for its children before it ends.
            Finalize(None, _kept[package].shutdown, kwargs={"kill_workers": True}, exitpriority=100)
        child = _kept[package] if keep else _new_child()
    try:
        return child.submit(_call, target, arguments).result()
    except BrokenProcessPool as error:
        _kept.pop(package, None)
        raise ChildProcessError(
            "a training process was killed, perhaps for lack of memory. Run again to resume, or lower `batch`."
        ) from error
    except (LeafscoutError, OSError) as error:
        raise error from None
    finally:
        if not keep:
            child.shutdown(kill_workers=True)
