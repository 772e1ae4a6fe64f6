"""Files known by their content, and writes that happen whole or not at all."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def text_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class File:
    """A file that compares, and keys jobs, by its content alone."""

    path: Path = field(compare=False)
    digest: str

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(path, file_digest(path))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _draft_in(folder: Path) -> Path:
    """Named after this process, so that what a kill leaves can be told from work in hand."""
    return folder / f"._leafscout-{os.getpid()}-{uuid.uuid4().hex[:12]}"


def drafts_in(folder: Path) -> dict[Path, int]:
    """Each with the id of the process that made it."""
    return {path: int(path.name.split("-")[1]) for path in folder.glob("._leafscout-[0-9]*-*")}


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    folder = _draft_in(parent)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        remove(folder)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it takes the target's place only if all goes well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_in(target.parent).with_suffix(target.suffix)
    try:
        yield draft
        if draft.is_dir():
            remove(target)
        draft.replace(target)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "replace")  # a path in it may not be UTF-8


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def share(source: Path, target: Path) -> None:
    """Put a derived file in a second place, without a second copy where the file system allows it."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
