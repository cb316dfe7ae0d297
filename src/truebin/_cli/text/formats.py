"""Tells JSON, tables and plain numbers apart."""

from __future__ import annotations

import re

from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import Source
from truebin._cli.text.delimited import DelimitedReader
from truebin._cli.text.documents import DOCUMENT, open_document
from truebin._cli.text.layout import Layout, lay_out
from truebin._cli.text.number_list import ListReader
from truebin._cli.text.records import RecordsReader
from truebin._cli.text.stream import LONGEST_ROW, Text

_JSON_OBJECT = re.compile(r'\s*(?:(?://|```|#).*\n\s*)*\{\s*["}]')
_JSON_ARRAY = re.compile(r'\s*\[\s*(?:[{\["\]]|-?\d[\d.eE+-]*\s*(?:,|\]\s*$))')
_JUDGED_LETTERS = 2**16


def open_text(source: Source, options: TextOptions) -> Reader:
    text = Text(source, options)
    try:
        _require_text(text)
        return (options.delimiter is None and _open_json(text)) or _open_table(text)
    finally:
        text.forget_starts()  # There may be thousands of files.


def _require_text(text: Text) -> None:
    """Text has few control characters, apart from the zeros that a crash leaves at its end."""
    start = "\n".join(text.start(1)[0][:2000])[:_JUDGED_LETTERS]
    controls = len(re.findall("[\x01-\x08\x0e-\x19\x1c-\x1e\x7f]", start))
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
    is_array = _JSON_ARRAY.match("\n".join(line[:1000] for line in text.start(1)[0][:50]))
    lines = [line for line in text.start(text.options.rows.start)[0][:50] if line.strip()]
    if not (is_array or _JSON_OBJECT.match("\n".join(lines))):
        return None
    first, second, *_ = [*lines, "{", "{"]
    is_unfinished = first.rstrip()[-1] in "{[," and second[0] != "{"
    is_document = is_array or is_unfinished or len(first) >= LONGEST_ROW // 2
    if (is_document or len(lines) == 1) and (reader := open_document(text)):
        return reader
    if is_document:
        raise text.source.error(DOCUMENT)
    return RecordsReader(text)


def _open_table(text: Text) -> Reader:
    if not isinstance(layout := lay_out(text), Layout):
        return ListReader(text, *layout)
    is_sure = text.options.encoding or "utf" in text.encoding.lower()
    if not (is_sure or "".join(layout.names).isascii()):
        text.source.note("the names are read as Windows-1252; --encoding names another code page")
    return DelimitedReader(layout)
