"""A job's key: its arguments' content, the code that it can reach, and the libraries that shape its result."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import grimp
import numpy as np
from pydantic import BaseModel

from leafscout.files import file_digest, text_digest
from leafscout.installation import PACKAGE

# These move work and messages about, and change no result.
PLUMBING = {
    "leafscout.console",
    "leafscout.errors",
    "leafscout.training.cache",
    "leafscout.training.drivers",
    "leafscout.training.subprocesses",
}
# The imports that can change a number or a pixel, each with the packages behind it.
LIBRARIES = {
    "PIL": ("pillow",),
    "cv2": ("opencv-python", "opencv-python-headless"),
    "keras": ("keras", "tensorflow", "torch"),
    "numpy": ("numpy",),
    "openvino": ("openvino",),
    "pillow_heif": ("pillow-heif",),
    "pyarrow": ("pyarrow",),
    "pycocotools": ("pycocotools",),
    "scipy": ("scipy",),
    "sklearn": ("scikit-learn",),
    "tensorflow": ("tensorflow",),
    "torch": ("torch",),
    "transformers": ("transformers", "torch"),
    "ultralytics": ("ultralytics", "torch", "torchvision"),
}


@functools.cache
def library_versions() -> dict[str, str]:
    """Of those that are installed."""
    versions = {}
    for package in sorted({package for packages in LIBRARIES.values() for package in packages}):
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions


@functools.cache
def _imports() -> grimp.ImportGraph:
    return grimp.build_graph("leafscout", include_external_packages=True, cache_dir=None)


def reached_from(module: str) -> set[str]:
    """The module, and the modules and libraries that it imports at any depth, inside functions too."""
    reached, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in reached and name not in PLUMBING:
            reached.add(name)
            waiting += _imports().find_modules_directly_imported_by(name)
    return reached


def _source_file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@functools.cache
def code_digest(module: str) -> str:
    """A module from outside leafscout goes by its own file alone."""
    if not module.startswith("leafscout."):
        return text_digest(inspect.getsource(sys.modules[module]))
    reached = sorted(reached_from(module))
    sources = [(name, file_digest(_source_file(name))) for name in reached if name.startswith("leafscout.")]
    versions = [library_versions().get(package) for name in reached for package in LIBRARIES.get(name, ())]
    return text_digest(sources, versions)


def _content(value: Any, code: set[Any]) -> Any:
    """Plain values that stand for this one. Its types and functions are added to `code`, as a job may run them."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)  # JSON brings 0 back as 0.0
    if isinstance(value, list | tuple):
        return [_content(item, code) for item in value]
    if isinstance(value, dict):
        return _content(sorted(value.items()), code)
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), _content(value.tobytes(), code)
    if inspect.isfunction(value) and "<" not in value.__qualname__:  # neither a lambda nor a closure
        code.add(value)
        return value.__qualname__
    code.add(type(value))
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if dataclasses.is_dataclass(value):
        return [_content(getattr(value, part.name), code) for part in dataclasses.fields(value) if part.compare]
    raise TypeError(f"a {type(value).__name__} cannot key a job")


def job_key(function: Callable[..., object], arguments: object) -> str:
    """A dataclass counts by the fields that it compares by."""
    code: set[Any] = set()
    content = _content([function, arguments], code)
    return text_digest(content, sorted((item.__qualname__, code_digest(item.__module__)) for item in code))
