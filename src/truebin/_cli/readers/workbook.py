"""Writes a workbook's sheet out as a table, so that all the rules for tables hold for it."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from truebin._cli.messages import listed, quoted
from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import Source
from truebin._cli.text.formats import open_text

MOST_BYTES = 2**29  # Unpacked. A sheet cannot be read in parts.
_MOST_CELLS = 2**25  # In the rectangle around all that a sheet holds.


def open_workbook(source: Source, unpacked_size: int, options: TextOptions) -> Reader:
    if unpacked_size > MOST_BYTES:
        limit = f"the limit for a workbook is {MOST_BYTES // 2**20} MiB"
        raise source.error(f"it unpacks to {unpacked_size:,} bytes, but {limit}; save it as CSV")
    with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheet = _chosen(book, options.sheet, source)
    table = source.rewritten(_lines(sheet, options.decimal or "."))
    if not table.size:
        raise source.error(f"sheet {quoted(sheet.name)} is empty; choose with --sheet")
    return open_text(table, replace(options, delimiter="\t", encoding="utf-8"))


def _chosen(book: CalamineWorkbook, wanted: str | None, source: Source) -> Any:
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

    if wanted is not None:
        for name in sorted(names, key=lambda name: name != wanted):
            if name.casefold() == wanted.casefold():
                return loaded(name)
        raise source.error(f"no sheet is {quoted(wanted)}; there are {listed(names)}")
    if not names:
        raise source.error("it has no sheet of cells")
    sheet = next(filter(_has_numbers, map(loaded, names)), None) or loaded(names[0])
    if others := [name for name in names if name != sheet.name]:
        source.note(f"sheet {quoted(sheet.name)} is read; --sheet chooses among {listed(others)}")
    return sheet


def _has_numbers(sheet: Any) -> bool:
    rows = sheet.iter_rows() if sheet.end else ()
    return any(type(cell) in (int, float) for row in rows for cell in row)


def _lines(sheet: Any, decimal: str) -> Iterator[str]:
    """Yields one line for each row of the sheet, so that messages give its row numbers."""
    for row in sheet.iter_rows() if sheet.end else ():
        yield "\t".join([_cell(value, decimal) for value in row]) + "\n"


def _cell(value: Any, decimal: str) -> str:
    if isinstance(value, str):
        return value and '"' + " ".join(value.replace('"', '""').split()) + '"'
    if isinstance(value, datetime.timedelta):
        return f"{_cell(value.total_seconds(), decimal)} s"
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 2**53:  # A workbook stores integers as floats too.
        return str(int(value))
    text = repr(value)
    # With three digits after it, the mark could also stand between thousands.
    return (text + "0" * (text[-4:-3] == ".")).replace(".", decimal)
