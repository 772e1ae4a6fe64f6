"""Dataclasses as JSON, with the files that they refer to beside it. No pickle."""

import dataclasses
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from leafscout.errors import LeafscoutError
from leafscout.files import File, file_digest, share, write_text

T = TypeVar("T")


def store(path: Path, value: object) -> None:
    """The files that `value` refers to are named after their content."""
    path.parent.mkdir(parents=True, exist_ok=True)

    def as_json(item: Any) -> dict[str, Any]:
        if isinstance(item, File):
            target = path.with_name(f"{item.digest}{item.path.suffix}")
            if not target.exists():
                share(item.path, target)
            return {"path": target.name, "digest": item.digest}
        return {part.name: getattr(item, part.name) for part in dataclasses.fields(item)}

    write_text(path, json.dumps(value, default=as_json, ensure_ascii=False, allow_nan=False))


def restore(path: Path, kind: type[T], amend: Callable[[dict[str, Any]], dict[str, Any]] = dict) -> T:
    """`amend` may change each JSON object before it becomes a dataclass."""

    def located(entry: dict[str, Any]) -> dict[str, Any]:
        if entry.keys() == {"path", "digest"}:
            entry["path"] = path.parent / Path(entry["path"]).name
        return amend(entry)

    return TypeAdapter(kind).validate_python(json.loads(path.read_bytes(), object_hook=located))


def files_of(value: object) -> Iterator[File]:
    if isinstance(value, File):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from files_of([getattr(value, part.name) for part in dataclasses.fields(value)])
    elif isinstance(value, dict):
        yield from files_of(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from files_of(item)


def verified(file: File) -> Path:
    if not file.path.is_file() or file_digest(file.path) != file.digest:
        raise LeafscoutError(
            f"{file.path} is missing or damaged; restore the model with `dvc checkout`, or train again"
        )
    return file.path
