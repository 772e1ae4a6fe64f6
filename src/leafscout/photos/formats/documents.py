"""Users' text, JSON and XML files, within limits."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse
from pydantic_core import from_json

from leafscout.errors import LeafscoutError

MAX_MEGABYTES = 200
MAX_DEPTH = 200  # pydantic's JSON parser has the same limit
TOO_DEEP = f"the file is nested deeper than the limit of {MAX_DEPTH} levels"
WINDOWS = "windows-1252"
# Any bytes can be read as Windows-1252. Other scripts then become runs of accented letters, and UTF-8 becomes "Ã©".
GARBLED = re.compile(r"[^\x00-\x7f\s]{4}|[ÂÃ][^\x00-\x7f]")


def within_limit(path: Path) -> Path:
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise LeafscoutError(f"the file is over the limit of {MAX_MEGABYTES} MB; export it in parts")
    return path


def read_text(path: Path) -> str:
    from bs4 import UnicodeDammit

    # The library would report an empty file as undecodable.
    decoded = UnicodeDammit(within_limit(path).read_bytes() or b"\n", user_encodings=["utf-8", WINDOWS])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    is_garbled = decoded.contains_replacement_characters or (encoding == WINDOWS and GARBLED.search(text))
    if is_garbled or not encoding.startswith(("utf", WINDOWS)) or "\0" in text[:4]:
        raise LeafscoutError("not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return text


def csv_readings(text: str) -> Iterator[list[list[str]]]:
    """A text table's cells under each separator in turn."""
    for separator in ",;\t|":
        try:
            yield list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
        except csv.Error:
            raise LeafscoutError("a cell is too long: look for a quote that is not closed") from None


def parse_json(path: Path) -> Any:
    if not (text := read_text(path)).strip():
        raise LeafscoutError("unreadable: the file is empty")
    try:
        return from_json(text)
    except ValueError as error:
        if "recursion" in str(error):
            raise LeafscoutError(TOO_DEEP) from None
        place = "".join(re.findall(r" at line \d+", str(error)))
        raise LeafscoutError(f"unreadable: its JSON is damaged or cut short{place}") from None


def parse_xml(path: Path) -> Element:
    depth = 0
    try:
        for event, element in iterparse(io.StringIO(read_text(path).lstrip()), events=("start", "end")):  # noqa: B007
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise LeafscoutError(TOO_DEEP)
    except ParseError as error:
        raise LeafscoutError(f"unreadable: its XML is damaged or cut short at line {error.position[0]}") from None
    except DefusedXmlException:
        raise LeafscoutError("unreadable: its XML declares entities, which are not read") from None
    return element
