"""Writes a workbook's sheet out as a table, so that all the rules for tables hold for it."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from truebin._cli.messages import folded, listed, quoted
from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import Source
from truebin._cli.text.formats import open_text

MOST_BYTES = 2**29  # Unpacked. A sheet cannot be read in parts.
_CONTENTS = r"(?i)(table of )?contents|inhalt|sommaire|[ií]ndice"
_ROWS_WITH_NAMES = 100
_NUMBER = re.compile(r"-?\d[\d.,]*")  # Stored as text.
_MOST_CELLS = 2**25  # In the rectangle around all that a sheet holds.


def open_workbook(source: Source, unpacked_size: int, options: TextOptions) -> Reader:
    if unpacked_size > MOST_BYTES:
        limit = f"the limit for a workbook is {MOST_BYTES // 2**20} MiB"
        raise source.error(f"it unpacks to {unpacked_size:,} bytes, but {limit}; save it as CSV")
    with source.stored() as file, CalamineWorkbook.from_filelike(file) as book:
        sheet = _chosen(book, options, source)
    table = source.rewritten(_lines(sheet, options.decimal or "."))
    if not table.size:
        raise source.error(f"sheet {quoted(sheet.name)} is empty; choose with --sheet")
    reader = open_text(table, replace(options, delimiter="\t", encoding="utf-8"))
    reader.flags = reader.flags - {"--delimiter", "--encoding"} | {"--sheet"}
    return reader


def _chosen(book: CalamineWorkbook, options: TextOptions, source: Source) -> Any:
    sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    names = [
        one.name for one in sorted(sheets, key=lambda s: s.visible != SheetVisibleEnum.Visible)
    ]

    def loaded(name: str) -> Any:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > _MOST_CELLS:
            cause = f"spans {sheet.height * sheet.width:,} cells, but the limit is {_MOST_CELLS:,}"
            raise source.error(f"sheet {quoted(name)} {cause}; save it as CSV")
        return sheet

    if (wanted := options.sheet) is not None:
        for name in sorted(names, key=lambda name: name != wanted):
            if name.casefold() == wanted.casefold():
                return loaded(name)
        raise source.error(f"no sheet is {quoted(wanted)}; there are {listed(names)}")
    if not names:
        raise source.error("it has no sheet of cells")
    ranks = {name: _rank(loaded(name), names, options) for name in names} if len(names) > 1 else {}
    best = max(ranks.values(), default=None)
    # Of sheets that are about as long, such as those of several years, the first is read.
    alike = (
        name
        for name, own in ranks.items()
        if best and own[:2] == best[:2] and 4 * own[2] >= best[2]
    )
    sheet = loaded(next(alike, names[0]))
    if others := [name for name in names if name != sheet.name]:
        source.note(f"sheet {quoted(sheet.name)} is read; --sheet chooses among {listed(others)}")
    return sheet


def _rank(sheet: Any, sheets: Sequence[str], options: TextOptions) -> tuple[int, bool, int]:
    """Counts the names that flags ask for, and the rows with numbers. An index is no data."""
    words, rows = set(), 0
    for number, row in enumerate(sheet.iter_rows() if sheet.end else ()):
        rows += any(type(cell) in (int, float) or _NUMBER.fullmatch(str(cell)) for cell in row)
        if number < _ROWS_WITH_NAMES:
            words |= {folded(_cell(cell, ".").strip('"')) for cell in row}
    others = {folded(name) for name in sheets if name != sheet.name}
    lists_sheets = 2 * len(words & others) > len(others) and rows <= 2 * len(others)
    lists_sheets |= re.match(_CONTENTS, sheet.name) is not None
    return len(words & {*map(folded, options.asked)}), rows > 0 and not lists_sheets, rows


def _lines(sheet: Any, decimal: str) -> Iterator[str]:
    """Yields one line for each row of the sheet, so that messages give its row numbers."""
    for row in sheet.iter_rows(preserve_errors=True) if sheet.end else ():
        yield "\t".join([_cell(value, decimal) for value in row]) + "\n"


def _cell(value: Any, decimal: str) -> str:
    if isinstance(value, str):
        return value and '"' + " ".join(value.replace('"', '""').split()) + '"'
    if isinstance(value, datetime.timedelta):
        return f"{_cell(value.total_seconds(), decimal)} s"
    if isinstance(value, CellError):  # A formula has no value there.
        return "#N/A"
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 2**53:  # A workbook stores integers as floats too.
        return str(int(value))
    text = repr(value)
    # With three digits after it, the mark could also stand between thousands.
    return (text + "0" * (text[-4:-3] == ".")).replace(".", decimal)
