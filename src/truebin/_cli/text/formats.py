"""Tells JSON Lines, tables and plain numbers apart."""

from __future__ import annotations

import re

from truebin._cli.options import TextOptions
from truebin._cli.readers.reader import Reader
from truebin._cli.source import Source
from truebin._cli.text.delimited import DelimitedReader
from truebin._cli.text.layout import SAMPLE_LINES, detect
from truebin._cli.text.loose import LooseReader
from truebin._cli.text.stream import Text, decoded

_JSON_OBJECT = re.compile(rb'\s*(?:(?://|```).*\n\s*)*\{\s*["}]')
_JSON_ARRAY = re.compile(rb'\s*\[\s*(?:[\[{"]|-?\d[\d.eE+-]*\s*[,\]])')


def open_text(source: Source, options: TextOptions) -> Reader:
    text = Text(source, options.encoding)
    lines = text.start(SAMPLE_LINES + (options.header or 0))
    text.expect_rows_of(len(lines[-1]))
    start = b"\n".join(line[:1000] for line in lines[:10])
    if options.delimiter is None and _JSON_OBJECT.match(start):
        from truebin._cli.text.json_lines import JsonLinesReader

        return JsonLinesReader(text, options.decimal)
    if options.delimiter is None and _JSON_ARRAY.match(start):
        raise source.error("it is a JSON array; jq -c '.[]' turns that into JSON Lines")

    layout = detect(list(map(decoded, lines)), options, source)
    header = lines[layout.header_row - 1] if layout.header_row else b""
    if decoded(header).encode() != header:
        source.note("the names are read as Windows-1252; --encoding names another code page")
    return (LooseReader if layout.is_loose else DelimitedReader)(text, layout, options.decimal)
