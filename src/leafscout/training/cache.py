"""Costly work as cached calls of plain functions.

A job has a folder of its own, for the files that it returns and for checkpoints. That, and a failed write being an
error, is why this is not `joblib.Memory`.
"""

import os
import pickle
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

from filelock import FileLock

from leafscout.diagnosis.storage import files_of
from leafscout.files import replacing, text_digest
from leafscout.training.keys import job_key

P = ParamSpec("P")
T = TypeVar("T")
RESULT = "result.pickle"
LOCK = "lock"
OWN_FOLDER = Path("<the job's own folder>")  # give this as an argument, and the function gets that folder


def _with_folder(argument: Any, folder: Path | None) -> Any:
    return folder if isinstance(argument, Path) and argument == OWN_FOLDER else argument


@dataclass(frozen=True, eq=False, repr=False)
class Job(Generic[T]):
    name: str  # for people; it is no part of the key
    folder: Path
    function: Callable[..., T]
    arguments: tuple[Any, ...]
    named: dict[str, Any]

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
        with FileLock(self.folder / LOCK):
            if self.done:
                return
            arguments = [_with_folder(argument, self.folder) for argument in self.arguments]
            named = {name: _with_folder(argument, self.folder) for name, argument in self.named.items()}
            result = self.function(*arguments, **named)
            with replacing(self.folder / RESULT) as draft, draft.open("wb") as stream:
                pickle.dump([file.path for file in files_of(result)], stream)
                pickle.dump(result, stream)

    def result(self) -> T:
        self.ensure()
        with (self.folder / RESULT).open("rb") as stream:
            pickle.load(stream)
            return pickle.load(stream)


def _is_job_folder(path: Path) -> bool:
    """The cache's folder may be one that also holds the user's own files."""
    has_our_files = (path / RESULT).is_file() or (path / LOCK).is_file()
    return bool(re.fullmatch(r"[0-9a-f]{32}", path.name)) and has_our_files and not path.is_symlink()


@dataclass(frozen=True)
class Cache:
    root: Path = field(compare=False)  # absolute

    def job(self, name: str, function: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> Job[T]:
        """One call of a module-level function, which is not made yet."""
        positional = [_with_folder(argument, None) for argument in arguments]
        by_name = {key: _with_folder(argument, None) for key, argument in named.items()}
        # Results hold absolute paths, so a cache that was moved starts afresh.
        key = text_digest(str(self.root), job_key(function, [positional, by_name]))
        return Job(name, self.root / function.__name__ / key, function, arguments, named)

    def call(self, function: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> T:
        return self.job("", function, *arguments, **named).result()

    def trim(self, gigabytes: float) -> None:
        """Drop the jobs used longest ago until the cache fits. Call it between runs, never during one."""
        room = gigabytes * 1e9
        folders = filter(_is_job_folder, self.root.glob("*/*"))
        for folder in sorted(folders, key=lambda path: path.stat().st_mtime, reverse=True):
            room -= sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
            if room < 0:
                shutil.rmtree(folder)
