"""Finds the records in a JSON document: those of its largest array of objects."""

from __future__ import annotations

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from truebin._cli.messages import listed, quoted
from truebin._cli.text.records import RecordsReader
from truebin._cli.text.stream import CHUNK_BYTES, LONGEST_ROW, Text

DOCUMENT = "it is a JSON document without an array of records; jq -c writes JSON Lines"

# Outside the arrays of records: a string or other text, or the start of such an array.
_TOKEN = re.compile(r'(?P<array>\[\s*(?=\{))|"(?P<string>(?:[^"\\]|\\.)*+)"|\[|[^"\[]+')
_COMMA, _END = re.compile(r"\s*,\s*(?=\S)"), re.compile(r"\s*,?\s*\]")
_NESTED = re.compile(r"\[\s*\{")
_LOOKAHEAD = 4096  # No indentation is as long.


def open_document(text: Text) -> RecordsReader | None:
    """Writes the records out with one to a line, since a line of a document may have any length."""
    source, options = text.source, text.options
    document = _Document(text)
    copy = source.rewritten(document.lines(options.sheet))
    if not (lengths := document.lengths):
        return None
    key = max(lengths, key=document.rank) if options.sheet is None else options.sheet
    if key not in lengths:
        raise source.error(f"no array is {quoted(key)}; there are {listed([*lengths])}")
    if others := [other for other in lengths if other != key]:
        source.note(f"the array {quoted(key)} is read; --sheet chooses among {listed(others)}")
        copy = source.rewritten(_Document(text).lines(key)) if options.sheet is None else copy
    elif key:
        source.note(f"the array {quoted(key)} is read, and all around it is left out")
    if document.arrays[key] > 1:
        source.note(f"its {document.arrays[key]:,} arrays {quoted(key)} are joined")
    reader = RecordsReader(Text(copy, replace(options, encoding="utf-8")), "record")
    reader.flags |= {"--sheet"}
    return reader


class _Document:
    """A document is searched piece by piece. Each array is known by the key before it."""

    def __init__(self, text: Text) -> None:
        self._text, self._held, self._at = text, "", 0
        self._decode = json.JSONDecoder(parse_int=str).raw_decode
        self.lengths: Counter[str] = Counter()  # The records under each key.
        self.arrays: Counter[str] = Counter()
        self._letters: Counter[str] = Counter()
        self._first_lines: dict[str, str] = {}

    def rank(self, key: str) -> tuple[int, int]:
        """Prefers the records that have the names which flags ask for, and then the most text."""
        names = (json.dumps(name.rpartition(".")[2]) for name in self._text.options.asked)
        return sum(name in self._first_lines[key] for name in names), self._letters[key]

    def lines(self, only: str | None) -> Iterator[str]:
        """Yields each record under one key, or under any, as a line."""
        key = ""
        with self._text.opened(1) as (self._file, _):
            while token := self._next(_TOKEN):
                key = key if token["string"] is None else token["string"]
                if token["array"]:
                    self.arrays[key] += 1
                    for line in self._items(key):
                        self.lengths[key] += 1
                        self._letters[key] += len(line)
                        self._first_lines.setdefault(key, line)
                        if only in (None, key):
                            yield line
                    key += "[]"  # For an array that lies among the records of this one.

    def _items(self, key: str) -> Iterator[str]:
        while not self._peek(_NESTED) and (item := self._next_value()) is not None:
            yield item.replace("\n", " ") + "\n"
            if self._next(_END):
                return
            if not self._next(_COMMA):
                break
        if not self._peek(_NESTED):
            cause = f"the JSON array is damaged after record {self.lengths[key]}"
            if not self._text.options.skip_bad:
                raise self._text.source.error(f"{cause}; --skip-bad reads up to there")
            self._text.source.note(f"{cause}, and is read up to there")
            self._held, self._at, self._file = "", 0, io.StringIO()

    def _peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if len(self._held) - self._at < _LOOKAHEAD:
            self._read_more()
        return pattern.match(self._held, self._at)

    def _next(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Passes what matches. Only a string can be too long to match at first."""
        found = self._peek(pattern)
        while not found and pattern is _TOKEN and self._read_more():
            found = pattern.match(self._held, self._at)
        self._at = found.end() if found else self._at
        return found

    def _next_value(self) -> str | None:
        while True:
            with suppress(json.JSONDecodeError):
                start, self._at = self._at, self._decode(self._held, self._at)[1]
                return self._held[start : self._at]
            if not self._read_more():
                return None

    def _read_more(self) -> bool:
        if len(self._held) - self._at > LONGEST_ROW or not (more := self._file.read(CHUNK_BYTES)):
            return False
        self._held, self._at = self._held[self._at :] + more, 0
        return True
