"""Tables as spreadsheets save them, and tables that are safe to open in one."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from leafscout.errors import LeafscoutError, file_fault
from leafscout.files import replacing
from leafscout.photos.formats.documents import csv_readings, read_text, within_limit
from leafscout.photos.names import MISSING, canonical
from leafscout.photos.problems import Problem

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

SUFFIXES = {".csv", ".tsv", ".xlsx"}
COLUMNS = ("photo", "label", "all_labels", "annotation", "field", "group", "crop", "split", "batch")
# One of these stands in where a table has no `photo`.
PHOTO_COLUMNS = {"image", "image_id", "image_name", "image_path", "file", "filename", "file_name", "path", "photo_id"}
HEADER_WITHIN = 50  # rows
FORMULA = r"'*[=+\-@\t\r]"  # apostrophes too, so that a cell which has its own is read back whole
Cells = Iterable[Sequence[object]]


class Row(dict[str, str]):
    """The known columns as text, with the row's place under `row`."""

    further: dict[str, str]  # its other cells, under their columns' names as they were typed


def is_own(row: Row) -> bool:
    """Whether it is from leafscout's own table, which has every column."""
    return row.keys() >= set(COLUMNS)


def is_as_written(table: Path) -> bool:
    """Whether it has just the columns that leafscout writes, in their order."""
    return table.read_bytes().splitlines()[:1] == [",".join(COLUMNS).encode()]


def _cell(value: object) -> str:
    text = "" if value is None else str(value).strip()
    return re.sub(f"^'(?={FORMULA})", "", text) if text.startswith("'") else text


def _header(cells: Sequence[str]) -> list[str]:
    """The columns' names, or none where this is no header."""
    names = [canonical(cell) for cell in cells]
    stand_ins = [name for name in names if name in PHOTO_COLUMNS]
    if "photo" not in names and len(stand_ins) == 1 and len(names) > 1:
        names[names.index(stand_ins[0])] = "photo"
    if "photo" not in names:
        return []
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise LeafscoutError(f"the column `{twice[0]}` appears twice")
    return names


def _further_columns(header: Sequence[str], typed: Sequence[str]) -> dict[int, str]:
    """By position. Of two with one name, the second gets a number."""
    columns: dict[int, str] = {}
    for position, name in enumerate(typed):
        if name and header[position] not in COLUMNS:
            is_repeated = header[position] in header[:position]
            columns[position] = f"{name} {position + 1}" if is_repeated else name
    return columns


def _rows(reading: Cells, sheet: str = "") -> list[Row] | None:
    header: list[str] = []
    typed_header: list[str] = []
    further: dict[int, str] = {}
    rows = []
    for number, values in enumerate(reading, 1):
        cells, where = [_cell(value) for value in values], f"{sheet}row {number}"
        if not header:
            header, typed_header = _header(cells), cells
            if not header and number > HEADER_WITHIN:
                return None
            further = _further_columns(header, typed_header) if header else {}
        elif any(cells[len(header) :]):
            raise LeafscoutError(f"{where} has more cells than the header: quote a cell that holds a separator")
        elif any("\n" in cell for name, cell in zip(header, cells, strict=False) if name in COLUMNS):
            raise LeafscoutError(f"{where} has a line break in a cell: look for a quote that is not closed")
        elif any(cells) and not all(map(_is_same_text, cells, typed_header)):
            cells += [""] * (len(header) - len(cells))
            row = Row({name: cell for name, cell in zip(header, cells, strict=False) if name in COLUMNS}, row=where)
            row.further = {name: cells[position] for position, name in further.items()}
            rows.append(row)
    return rows if header else None


def _is_same_text(cell: str, other: str) -> bool:
    return cell.casefold() == other.casefold()


def _as_shown(value: object, number_format: str) -> object:
    """A workbook stores 12% as 0.12."""
    is_percent = isinstance(value, int | float) and "%" in re.sub(r'"[^"]*"|\\.', "", number_format)
    return f"{100 * value:.10g}%" if is_percent else value  # type: ignore[operator]


def _sheet_cells(sheet: "Worksheet") -> list[list[object]]:
    """A cell that is merged downwards holds for each of its rows."""
    cells = [[_as_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:
        for row in cells[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = cells[merged.min_row - 1][merged.min_col - 1]
    return cells


def _workbook_rows(path: Path, problems: list[Problem]) -> list[Row] | None:
    import openpyxl

    try:
        sheets = openpyxl.load_workbook(within_limit(path), data_only=True).worksheets
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError):
        raise LeafscoutError("the workbook is damaged, has a password, or is no .xlsx file") from None
    found = []
    for sheet in sheets:
        is_shown, cells = sheet.sheet_state == "visible", _sheet_cells(sheet)
        rows = _rows(cells, f"sheet {sheet.title}, " if len(sheets) > 1 else "") if is_shown else None
        if rows is not None:
            found.append(rows)
        elif any(map(any, cells)):
            reason = "it has no `photo` column" if is_shown else "it is hidden"
            problems.append(Problem("warning", f"{path.name}, sheet {sheet.title}", f"not read: {reason}"))
    return [row for rows in found for row in rows] if found else None


def _text_rows(text: str) -> list[Row] | None:
    return next((rows for rows in map(_rows, csv_readings(text)) if rows is not None), None)


def _blank_missing(rows: list[Row], is_from_r: bool) -> bool:
    """A field may really be called NA, unless the table writes NA for other things too. Returns whether one is.

    A label stays as it is, since `Meanings` knows NA from a blank: neither is a disease, but only a blank is healthy.
    """
    others = ("label", "annotation", "group", "crop", "split")
    is_blank = is_from_r or any(row.get(column) in MISSING for row in rows for column in others)
    for row in rows:
        for column in ("field", "all_labels", *others[1:]):
            is_name = column == "field" and row.get(column) == "NA" and (is_own(row) or not is_blank)
            if row.get(column) in MISSING and not is_name:
                row[column] = ""
    return any(row.get("field") == "NA" and not is_own(row) for row in rows)


def read_table(path: Path, problems: list[Problem]) -> list[Row]:
    try:
        text = "" if path.suffix.lower() == ".xlsx" else read_text(path)
        rows = _workbook_rows(path, problems) if path.suffix.lower() == ".xlsx" else _text_rows(text)
    except LeafscoutError as error:
        raise LeafscoutError(f"{path}: {error}") from None
    except OSError as error:
        raise LeafscoutError(f"{path}: {file_fault(error)}") from None
    if rows is None:
        raise LeafscoutError(f"{path}: no header row with a `photo` column; a table needs `photo` and `label`")
    # R quotes all text, and so tells the name "NA" from its missing value.
    if _blank_missing(rows, is_from_r=text.startswith('"') and '"NA"' not in text):
        problems.append(
            Problem("warning", path.name, "NA is read as a field's name; for no field, leave the cell blank")
        )
    return rows


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Mapping[str, object]], object]]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` removes."""

    def safe(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell

    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(safe, columns))
        yield lambda row: writer.writerow([safe(row.get(column)) for column in columns])


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with table_writer(path, columns) as write:
        for row in rows:
            write(row)
