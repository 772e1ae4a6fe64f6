"""Puts a survey's files into the user's folder all together, in place of an earlier survey's and of nothing else."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from leafscout.diagnosis.results import COLUMNS
from leafscout.errors import LeafscoutError
from leafscout.files import remove
from leafscout.photos.inventory import PICTURES
from leafscout.photos.problems import some

SURVEY_COLUMNS = (*COLUMNS, "visit")
TABLE, PAGE = "diagnoses.csv", "index.html"
DATA = ("windows.csv", "regions.csv", "map.geojson", "zones.geojson")
DRAFT = ".leafscout-draft"
PAGE_TITLE = "<title>Diagnosis report · leafscout</title>"


def _start_of(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as stream:
        return stream.read(2000)


def _holds_our_page(out: Path) -> bool:
    return PAGE_TITLE in _start_of(out / PAGE)


def _refuse_others_files(out: Path, page: bool) -> None:
    """The data files are an earlier survey's if its table is there, with just the columns that it was written with."""
    header = _start_of(out / TABLE).partition("\n")[0]
    names = [] if header == ",".join(SURVEY_COLUMNS) else [TABLE, *DATA]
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
    remove(out / PICTURES)
    for name in (TABLE, *DATA, PICTURES, PAGE):
        if (draft / name).exists():
            (draft / name).replace(out / name)


@contextmanager
def survey_folder(out: Path, page: bool) -> Iterator[Path]:
    """Yield a folder to write the survey in. If that fails, an earlier survey stays whole."""
    _refuse_others_files(out, page)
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
        _refuse_others_files(out, page)
        _move_in(draft, out)
    finally:
        remove(out / DRAFT)
        lock.release()
