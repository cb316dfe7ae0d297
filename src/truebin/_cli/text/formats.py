"""Tells JSON, tables and plain numbers apart."""

from __future__ import annotations

import re
from dataclasses import replace

from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import Source
from truebin._cli.text.delimited import DelimitedReader
from truebin._cli.text.dialect import detect
from truebin._cli.text.number_list import ListReader
from truebin._cli.text.records import DOCUMENT, RecordsReader, array_items
from truebin._cli.text.stream import LONGEST_ROW, Text

_JSON_OBJECT = re.compile(r'\s*(?:(?://|```|#).*\n\s*)*\{\s*["}]')
_JSON_ARRAY = re.compile(r'\s*\[\s*(?:(\{)|[\["\]]|-?\d[\d.eE+-]*\s*(?:,|\]\s*$))')


def open_text(source: Source, options: TextOptions) -> Reader:
    text = Text(source, options)
    lines = text.start(options.rows.start)
    start = "\n".join(line[:1000] for line in text.start(1)[:50])
    controls = len(re.findall("[\x01-\x08\x0e-\x19]", start)) + start.count("\0") / 16
    if controls > len(start) / 50 + 2:
        others = ".npy, .npz, safetensors, Parquet, Arrow or a workbook"
        raise source.error(f"it is neither text nor {others}; if it is text, pass --encoding")
    if options.delimiter is None and (array := _JSON_ARRAY.match(start)):
        if not array[1]:
            raise source.error(DOCUMENT)
        # A line of an array may have any length, so it is written out with a record to each.
        items = Text(source.rewritten(array_items(text)), replace(options, encoding="utf-8"))
        return RecordsReader(items, "record")
    if options.delimiter is None and _JSON_OBJECT.match("\n".join(lines[:50])):
        first, second, *_ = [*filter(str.strip, lines), "{"]
        if (first.rstrip()[-1] in "{[," and second[0] != "{") or len(first) >= LONGEST_ROW // 2:
            raise source.error(DOCUMENT)
        return RecordsReader(text)

    dialect = detect(text, lines)
    if not (options.encoding or "utf" in text.encoding.lower() or "".join(dialect.names).isascii()):
        source.note("the names are read as Windows-1252; --encoding names another code page")
    return (ListReader if dialect.is_list else DelimitedReader)(text, dialect)
