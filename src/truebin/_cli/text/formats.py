"""Chooses the reader for a file of text: one for JSON, for a table or for plain numbers."""

from __future__ import annotations

import re

from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import Source
from truebin._cli.text.delimited import DelimitedReader
from truebin._cli.text.documents import NO_RECORDS, open_document
from truebin._cli.text.number_list import ListReader
from truebin._cli.text.records import RecordsReader
from truebin._cli.text.start import ListLayout, lay_out
from truebin._cli.text.stream import LONGEST_ROW, Text

# An object, perhaps after comments or a Markdown fence.
_JSON_OBJECT = re.compile(r'\s*(?:(?://|```|#).*\n\s*)*\{\s*["}]')
# An array, but not a line of a log such as `[12:00] started`.
_JSON_ARRAY = re.compile(r'\s*\[\s*(?:[{\["\]]|-?\d[\d.eE+-]*\s*(?:,|\]\s*$))')
_JSON_LINES, _JSON_LETTERS = 50, 1000  # So much tells JSON: lines, and letters of each.
_TEXT_LINES, _TEXT_LETTERS = 2000, 2**16  # So much tells text: lines, and letters in all.


def open_text(source: Source, options: TextOptions) -> Reader:
    text = Text(source, options)
    try:
        _require_text(text)
        json_reader = _open_json(text) if options.delimiter is None else None
        return json_reader or _open_table(text)
    finally:
        text.forget_starts()  # There may be thousands of files.


def _require_text(text: Text) -> None:
    """Refuses bytes that are no text, which show by their control characters."""
    lines, _ = text.start(1)
    start = "\n".join(lines[:_TEXT_LINES])[:_TEXT_LETTERS]
    controls = len(re.findall("[\x01-\x08\x0e-\x19\x1c-\x1e\x7f]", start))
    # Zeros count double, apart from those that a crash leaves at the end of a file.
    controls += 2 * (start.rstrip("\0\n") or start).count("\0")
    # Any bytes can pass for UTF-16, but then give hardly a digit, a delimiter or a line end.
    is_noise = (
        not text.options.encoding
        and "16" in text.encoding
        and len(re.findall("[\t\n -~]", start)) < len(start) / 6
    )
    if is_noise or controls > len(start) / 100 + 2:
        others = ".npy, .npz, safetensors, Parquet, Arrow or a workbook"
        raise text.source.error(f"it is neither text nor {others}; if it is text, pass --encoding")


def _open_json(text: Text) -> Reader | None:
    """Returns a reader for a JSON document or for JSON Lines, or None if the text is neither."""
    file_start, _ = text.start(1)
    shortened = (line[:_JSON_LETTERS] for line in file_start[:_JSON_LINES])
    is_array = _JSON_ARRAY.match("\n".join(shortened))
    chosen_start, _ = text.start(text.options.rows.start)
    lines = [line for line in chosen_start[:_JSON_LINES] if line.strip()]
    if not (is_array or _JSON_OBJECT.match("\n".join(lines))):
        return None
    first, second, *_ = [*lines, "{", "{"]  # A line that is lacking counts as a new object.
    spans_lines = first.rstrip()[-1] in "{[," and second[0] != "{"
    is_document = is_array or spans_lines or len(first) >= LONGEST_ROW // 2
    # A single line is a document if it has an array of records, and otherwise one record.
    if (is_document or len(lines) == 1) and (reader := open_document(text)):
        return reader
    if is_document:
        raise text.source.error(NO_RECORDS)
    return RecordsReader(text)


def _open_table(text: Text) -> Reader:
    layout = lay_out(text)
    if isinstance(layout, ListLayout):
        return ListReader(text, layout.delimiter, layout.first_row)
    is_encoding_sure = text.options.encoding or "utf" in text.encoding.lower()
    if not (is_encoding_sure or "".join(layout.names).isascii()):
        text.source.note("the names are read as Windows-1252; --encoding names another code page")
    return DelimitedReader(layout)
