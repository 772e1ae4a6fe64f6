"""Users' text, JSON and XML files, within limits."""

import io
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from charset_normalizer import from_bytes
from defusedxml.ElementTree import iterparse
from pydantic_core import from_json

from leafscout.errors import LeafscoutError

MAX_MEGABYTES = 200
MAX_DEPTH = 200  # pydantic's JSON parser has the same limit


def within_limit(path: Path) -> Path:
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise LeafscoutError(f"the file is over the limit of {MAX_MEGABYTES} MB; export it in parts")
    return path


def read_text(path: Path) -> str:
    text = from_bytes(within_limit(path).read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise LeafscoutError("not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return str(text)


def parse_json(path: Path) -> Any:
    return from_json(read_text(path), allow_inf_nan=False)


def parse_xml(path: Path) -> Element:
    depth = 0
    for event, element in iterparse(io.StringIO(read_text(path).lstrip()), events=("start", "end")):  # noqa: B007
        depth += 1 if event == "start" else -1
        if depth > MAX_DEPTH:
            raise LeafscoutError(f"the file is nested deeper than the limit of {MAX_DEPTH} levels")
    return element
