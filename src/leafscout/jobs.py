"""Expensive work as cached calls, which a DVC stage runs here and a Prefect flow runs as tasks.

A job's key is its arguments' content and the code that it can reach. Each has a folder of its own, for
files that it returns and for checkpoints; that, and a failed write being an error, is why this is not
`joblib.Memory`.
"""

import dataclasses
import functools
import hashlib
import os
import pickle
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from filelock import FileLock
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from leafscout.console import progress, say
from leafscout.files import file_digest, replacing, text_digest

T = TypeVar("T")
PACKAGE = Path(__file__).resolve().parent
RESULT = "result.pickle"
# These shape no result, or only through values that are in the key already.
PLUMBING = {f"leafscout.{name}" for name in ("children", "console", "errors", "files", "jobs", "params")}

_cache: ContextVar[Path] = ContextVar("cache")
_folder: ContextVar[Path] = ContextVar("folder")


def use_cache(root: Path) -> None:
    """Keep the jobs that this thread makes from now on under `root`."""
    _cache.set(root.resolve())


def job_folder() -> Path:
    """The running job's own folder, which outlives an interruption."""
    return _folder.get()


@functools.cache
def code_digest(module: str) -> str:
    """A digest of a module's source, and of every leafscout module that it names, at any depth."""
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        base = PACKAGE.joinpath(*name.split(".")[1:])
        path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
        if name not in digests and name not in PLUMBING and path.is_file():
            digests[name] = file_digest(path)
            waiting += re.findall(r"leafscout(?:\.[a-z_]+)+", path.read_text(encoding="utf-8"))
    return text_digest(sorted(digests.items()))


def _content(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return [_content(getattr(value, part.name)) for part in dataclasses.fields(value) if part.compare]
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), _content(value.tobytes())
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    if isinstance(value, dict):
        return _content(sorted(value.items()))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)  # JSON brings 0 back as 0.0
    raise TypeError(f"a {type(value).__name__} cannot key a job")


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from _paths([getattr(value, part.name) for part in dataclasses.fields(value)])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _paths(item)


class Job(Generic[T]):
    """One call of a module-level function. `name` is for people, and is not part of the key."""

    def __init__(self, name: str, function: Callable[..., T], *arguments: Any) -> None:
        self.name, self.function, self.arguments = name, function, arguments
        self.root = _cache.get()
        # Results hold absolute paths, so a cache that was moved starts afresh.
        key = text_digest(str(self.root), code_digest(function.__module__), _content(arguments))
        self.folder = self.root / function.__name__ / key

    @property
    def done(self) -> bool:
        """Not if a file that its result refers to has gone, as when another job's folder was trimmed."""
        try:
            with (self.folder / RESULT).open("rb") as stream:
                return all(path.exists() for path in pickle.load(stream))
        except FileNotFoundError:
            return False

    def ensure(self) -> None:
        """Do the work, unless it has been done."""
        if self.done:
            os.utime(self.folder)
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            if self.done:
                return
            use_cache(self.root)
            token = _folder.set(self.folder)
            try:
                result = self.function(*self.arguments)
            finally:
                _folder.reset(token)
            with replacing(self.folder / RESULT) as draft, draft.open("wb") as stream:
                pickle.dump(list(_paths(result)), stream)
                pickle.dump(result, stream)

    def result(self) -> T:
        self.ensure()
        with (self.folder / RESULT).open("rb") as stream:
            pickle.load(stream)
            return pickle.load(stream)


class Driver(Protocol):
    """Gets jobs done, `workers` at a time on one machine. Results stay in the cache until they are asked for."""

    def __call__(self, title: str, jobs: Sequence[Job[Any]], workers: int = 1) -> None: ...


def work_through(title: str, jobs: Sequence[Job[Any]], run: Callable[[list[Job[Any]]], Iterable[object]]) -> None:
    """Show the progress of `run`, which does the jobs not yet done and yields as each ends."""
    distinct = {job.folder: job for job in jobs}.values()
    if waiting := [job for job in distinct if not job.done]:
        say(f"{title}: {len(waiting)} to do, {len(distinct) - len(waiting)} done before")
        with threadpool_limits(1, "blas"):  # its idle threads would spin on the cores that the networks need
            for _ in progress(run(waiting), title, len(waiting)):
                pass


def run_here(title: str, jobs: Sequence[Job[Any]], workers: int = 1) -> None:
    # Daemon threads, so that Ctrl-C does not wait for a fit to end.
    with ThreadPool(workers) as pool:
        work_through(title, jobs, lambda waiting: pool.imap_unordered(Job.ensure, waiting))


def trim_cache(root: Path, gigabytes: float) -> None:
    """Drop the jobs used longest ago until the cache fits. Call it between runs, never during one."""
    room = gigabytes * 1e9
    for folder in sorted(root.glob("*/*"), key=lambda path: path.stat().st_mtime, reverse=True):
        room -= sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        if room < 0:
            shutil.rmtree(folder)


def may_pass(_task: object, _run: object, state: Any) -> bool:
    """Whether a failed task is worth a retry: a killed child or a lost connection, but not bad input or a full disk."""
    return isinstance(state.data, ChildProcessError | ConnectionError | TimeoutError | InterruptedError)
