"""Reads one sheet of a workbook by writing it out as TSV, so that the rules for text apply."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from truebin._cli.messages import folded, listed, quoted
from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import Source
from truebin._cli.text.formats import open_text

MOST_BYTES = 2**29  # Of an unpacked workbook. A sheet cannot be read in parts.
_MOST_CELLS = 2**25  # In the rectangle around all that a sheet holds.
_ROWS_WITH_NAMES = 100  # So many rows of each sheet are searched for the names that flags ask for.
_CONTENTS = r"(?i)(table of )?contents|inhalt|sommaire|[ií]ndice"  # The name of an index sheet.
_NUMBER_AS_TEXT = re.compile(r"-?\d[\d.,]*")


class _SheetRank(NamedTuple):
    """How likely a sheet is the one that is meant. Higher is better; earlier fields count more."""

    asked_names: int
    has_data: bool  # Whether it has numbers, and is no list of the other sheets.
    rows_with_numbers: int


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
    """Loads the sheet that `--sheet` names, or else the first that ranks about as high as any."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)  # Hidden ones last.
    names = [sheet.name for sheet in sheets]

    def loaded(name: str) -> Any:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > _MOST_CELLS:
            cause = f"spans {sheet.height * sheet.width:,} cells, but the limit is {_MOST_CELLS:,}"
            raise source.error(f"sheet {quoted(name)} {cause}; save it as CSV")
        return sheet

    if (wanted := options.sheet) is not None:
        for name in sorted(names, key=lambda name: name != wanted):  # The exact spelling first.
            if name.casefold() == wanted.casefold():
                return loaded(name)
        raise source.error(f"no sheet is {quoted(wanted)}; there are {listed(names)}")
    if not names:
        raise source.error("it has no sheet of cells")
    chosen = names[0]
    if len(names) > 1:
        ranks = {name: _rank(loaded(name), names, options) for name in names}
        best = max(ranks.values())
        chosen = next(name for name in names if _is_about_as_good(ranks[name], best))
    sheet = loaded(chosen)
    if others := [name for name in names if name != sheet.name]:
        source.note(f"sheet {quoted(sheet.name)} is read; --sheet chooses among {listed(others)}")
    return sheet


def _is_about_as_good(rank: _SheetRank, best: _SheetRank) -> bool:
    """Tells whether a sheet ranks like the best, and has at least a quarter of its rows.

    So of the sheets for several years the first is read, and not whichever is longest.
    """
    is_alike = rank.asked_names == best.asked_names and rank.has_data == best.has_data
    return is_alike and 4 * rank.rows_with_numbers >= best.rows_with_numbers


def _rank(sheet: Any, sheet_names: Sequence[str], options: TextOptions) -> _SheetRank:
    words: set[str] = set()
    rows = 0
    for number, row in enumerate(sheet.iter_rows() if sheet.end else ()):
        rows += any(
            type(cell) in (int, float) or _NUMBER_AS_TEXT.fullmatch(str(cell)) for cell in row
        )
        if number < _ROWS_WITH_NAMES:
            words |= {folded(_cell(cell, ".").strip('"')) for cell in row}
    # An index is called one, or is short and names most of the other sheets.
    others = {folded(name) for name in sheet_names if name != sheet.name}
    lists_sheets = 2 * len(words & others) > len(others) and rows <= 2 * len(others)
    is_index = lists_sheets or re.match(_CONTENTS, sheet.name) is not None
    asked_names = len(words & {*map(folded, options.asked)})
    return _SheetRank(asked_names, has_data=rows > 0 and not is_index, rows_with_numbers=rows)


def _lines(sheet: Any, decimal: str) -> Iterator[str]:
    """Yields one line for each row of the sheet, so that messages give its row numbers."""
    for row in sheet.iter_rows(preserve_errors=True) if sheet.end else ():
        yield "\t".join([_cell(value, decimal) for value in row]) + "\n"


def _cell(value: Any, decimal: str) -> str:
    """Spells the value of a cell for TSV. Text is quoted, and put on one line."""
    if isinstance(value, str):
        return '"' + " ".join(value.replace('"', '""').split()) + '"' if value else ""
    if isinstance(value, datetime.timedelta):
        return f"{_cell(value.total_seconds(), decimal)} s"
    if isinstance(value, CellError):  # A formula has no value there.
        return "#N/A"
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 2**53:  # A workbook stores integers as floats too.
        return str(int(value))
    text = repr(value)
    if text[-4:-3] == ".":  # The point in 1.234 could also part thousands, but not that in 1.2340.
        text += "0"
    return text.replace(".", decimal)
