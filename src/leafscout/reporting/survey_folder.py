"""Puts a survey's files into the user's folder all together, in place of an earlier survey's and of nothing else."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from leafscout.diagnosis.results import COLUMNS
from leafscout.errors import LeafscoutError
from leafscout.files import remove, write_text
from leafscout.photos.inventory import MASKS, PICTURES
from leafscout.photos.problems import some

TABLE, SUMMARY, PAGE = "diagnoses.csv", "summary.csv", "index.html"
DATA = ("windows.csv", "regions.csv", "map.geojson", "zones.geojson")
HEADERS = ".leafscout-headers"  # the first lines of the tables as they were written, since users' columns vary
# The columns up to `visit` keep the places that they had in the first release, which wrote no such record.
FIRST_COLUMNS = (*COLUMNS[: COLUMNS.index("longitude") + 1], "visit")
SURVEY_COLUMNS = (*FIRST_COLUMNS, *(name for name in COLUMNS if name not in FIRST_COLUMNS), "mask")
DRAFT = ".leafscout-draft"
PAGE_TITLE = "<title>Diagnosis report · leafscout</title>"


def _start_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as stream:
        return stream.read(200_000)


def _holds_our_page(out: Path) -> bool:
    return PAGE_TITLE in _start_of(out / PAGE)[:2000]


def _header_of(path: Path) -> str:
    return _start_of(path).partition("\n")[0]


def _is_ours(out: Path, table: str) -> bool:
    """Whether it has just the columns that it was written with."""
    return _header_of(out / table) in [",".join(FIRST_COLUMNS), *_start_of(out / HEADERS).splitlines()]


def _refuse_others_files(out: Path, page: bool, summary: bool) -> None:
    """The data files are an earlier survey's if its table is there."""
    names = [] if _is_ours(out, TABLE) else [TABLE, *DATA]
    if summary and not _is_ours(out, SUMMARY):
        names.append(SUMMARY)
    if page and not _holds_our_page(out):
        names.append(PAGE)
    if others := [name for name in names if os.path.lexists(out / name)]:
        raise LeafscoutError(
            f"{out} holds {some(others)}, not as `diagnose` wrote them: choose another folder for --out"
        )


def _move_in(draft: Path, out: Path) -> None:
    """The page goes first and comes last, so that it never stands beside another survey's tables."""
    if _holds_our_page(out):
        remove(out / PAGE)
    if _is_ours(out, SUMMARY):
        remove(out / SUMMARY)
    remove(out / PICTURES)
    remove(out / MASKS)
    # With the earlier table's too, in case this is cut short.
    headers = [_header_of(path) for path in (draft / TABLE, draft / SUMMARY, out / TABLE) if path.is_file()]
    write_text(out / HEADERS, "\n".join(headers))
    for name in (TABLE, SUMMARY, *DATA, MASKS, PICTURES, PAGE):
        if (draft / name).exists():
            (draft / name).replace(out / name)


@contextmanager
def survey_folder(out: Path, page: bool, summary: bool) -> Iterator[Path]:
    """Yield a folder to write the survey in. If that fails, an earlier survey stays whole."""
    _refuse_others_files(out, page, summary)
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / ".leafscout.lock", blocking=False)
    try:
        lock.acquire()
    except TimeoutError:
        raise LeafscoutError(f"another `diagnose` is writing to {out}: wait for it, or choose another folder") from None
    try:
        draft = out / DRAFT
        remove(draft)  # what a killed run left
        draft.mkdir()
        yield draft
        _refuse_others_files(out, page, summary)
        _move_in(draft, out)
    finally:
        remove(out / DRAFT)
        lock.release()
