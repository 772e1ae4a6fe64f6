"""Tables as spreadsheets save them, and tables that are safe to open in one."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from leafscout.errors import LeafscoutError
from leafscout.files import replacing
from leafscout.photos.formats.documents import read_text, within_limit
from leafscout.photos.names import canonical

SUFFIXES = {".csv", ".tsv", ".xlsx"}
COLUMNS = ("photo", "label", "all_labels", "annotation", "field", "group", "crop", "split", "batch")
HEADER_WITHIN = 50  # rows
FORMULA = r"'*[=+\-@\t\r]"  # apostrophes too, so that a cell which has its own is read back whole


def _readings(path: Path) -> Iterator[Iterable[Sequence[object]]]:
    """Each sheet of a workbook, or a text table under each separator."""
    if path.suffix.lower() == ".xlsx":
        import openpyxl

        book = openpyxl.load_workbook(within_limit(path), read_only=True, data_only=True)
        yield from (sheet.iter_rows(values_only=True) for sheet in book.worksheets)
    else:
        text = read_text(path)
        for separator in ",;\t|":
            yield csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _cell(value: object) -> str:
    return re.sub(f"^'(?={FORMULA})", "", "" if value is None else str(value).strip())


def _rows(reading: Iterable[Sequence[object]]) -> list[dict[str, str]] | None:
    header: list[str] = []
    rows = []
    for number, values in enumerate(reading, 1):
        cells = [_cell(value) for value in values]
        names = [canonical(cell) for cell in cells] if not header or cells[:1] == header[:1] else []
        if not header:
            if "photo" in names:
                header = names
                if twice := [name for name in COLUMNS if header.count(name) > 1]:
                    raise LeafscoutError(f"the column `{twice[0]}` appears twice")
            elif number > HEADER_WITHIN:
                return None
        elif any(cells[len(header) :]):
            raise LeafscoutError(f"row {number} has more cells than the header: quote a cell that holds a separator")
        elif any("\n" in cell for name, cell in zip(header, cells, strict=False) if name in COLUMNS):
            raise LeafscoutError(f"row {number} has a line break in a cell: look for a quote that is not closed")
        elif any(cells) and names != header:
            row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
            rows.append({name: row[name] for name in COLUMNS if name in row} | {"row": str(number)})
    return rows if header else None


def read_table(path: Path) -> list[dict[str, str]]:
    """The known columns as text, with each row's number under `row`."""
    try:
        for reading in _readings(path):
            if (rows := _rows(reading)) is not None:
                return rows
    except (LeafscoutError, csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise LeafscoutError(f"{path}: {error}") from None
    raise LeafscoutError(f"{path}: no header row with a `photo` column; a table needs `photo` and `label`")


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Mapping[str, object]], object]]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` removes."""

    def safe(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell

    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(columns)
        yield lambda row: writer.writerow([safe(row.get(column)) for column in columns])


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with table_writer(path, columns) as write:
        for row in rows:
            write(row)
