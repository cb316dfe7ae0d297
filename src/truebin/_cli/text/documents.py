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

NO_RECORDS = "it is a JSON document without an array of records; jq -c writes JSON Lines"

# What lies outside the arrays of records: the start of such an array, a string, or other text.
_TOKEN = re.compile(r'(?P<array>\[\s*(?=\{))|"(?P<string>(?:[^"\\]|\\.)*+)"|\[|[^"\[]+')
_COMMA = re.compile(r"\s*,\s*(?=\S)")
_END_OF_ARRAY = re.compile(r"\s*,?\s*\]")
_NESTED_ARRAY = re.compile(r"\[\s*\{")
_LOOKAHEAD = 4096  # So many letters are kept ahead for these patterns. No indentation is as long.


def open_document(text: Text) -> RecordsReader | None:
    """Returns a reader of the best array of records, or None if the document has no such array.

    The records are copied to disk as JSON Lines, since a document's lines may have any length.
    """
    source, options = text.source, text.options
    document = _Document(text)
    # Without --sheet, this copies the records of all arrays. Mostly there is only one.
    copy = source.rewritten(document.lines(options.sheet))
    if not (lengths := document.lengths):
        return None
    key = max(lengths, key=document.rank) if options.sheet is None else options.sheet
    if key not in lengths:
        raise source.error(f"no array is {quoted(key)}; there are {listed([*lengths])}")
    if others := [other for other in lengths if other != key]:
        source.note(f"the array {quoted(key)} is read; --sheet chooses among {listed(others)}")
        if options.sheet is None:
            copy = source.rewritten(_Document(text).lines(key))
    elif key:
        source.note(f"the array {quoted(key)} is read, and all around it is left out")
    if document.arrays[key] > 1:
        source.note(f"its {document.arrays[key]:,} arrays {quoted(key)} are joined")
    reader = RecordsReader(Text(copy, replace(options, encoding="utf-8")), "record")
    reader.flags |= {"--sheet"}
    return reader


class _Document:
    """A scan of a JSON document, which holds only a small part of the text at a time.

    An array of records is known by its *key*, which is the last string before it.
    """

    def __init__(self, text: Text) -> None:
        self._text = text
        self._buffer = ""
        self._position = 0  # In the buffer, of the first letter that has not been scanned.
        self._decode = json.JSONDecoder(parse_int=str).raw_decode
        # By key, once `lines` has run:
        self.lengths: Counter[str] = Counter()  # The number of records.
        self.arrays: Counter[str] = Counter()  # The number of arrays.
        self._letters: Counter[str] = Counter()
        self._first_records: dict[str, str] = {}

    def rank(self, key: str) -> tuple[int, bool, int]:
        """Ranks an array by the asked names, then by having the key "data", then by its size."""
        names = (json.dumps(name.rpartition(".")[2]) for name in self._text.options.asked)
        hits = sum(name in self._first_records[key] for name in names)
        return hits, key == "data", self._letters[key]

    def lines(self, only: str | None) -> Iterator[str]:
        """Yields each record as a line: those under the key `only`, or all if that is None."""
        key = ""
        with self._text.opened(1) as (self._file, _):
            while token := self._take(_TOKEN):
                if token["string"] is not None:
                    key = token["string"]
                if token["array"]:
                    self.arrays[key] += 1
                    for line in self._items(key):
                        self.lengths[key] += 1
                        self._letters[key] += len(line)
                        self._first_records.setdefault(key, line)
                        if only in (None, key):
                            yield line
                    key += "[]"  # For an array that lies among the records of this one.

    def _items(self, key: str) -> Iterator[str]:
        """Yields the items of the array that has just opened, up to its end or a nested array."""
        while not self._peek(_NESTED_ARRAY) and (item := self._take_value()) is not None:
            yield item.replace("\n", " ") + "\n"
            if self._take(_END_OF_ARRAY):
                return
            if not self._take(_COMMA):
                break
        if not self._peek(_NESTED_ARRAY):
            cause = f"the JSON array is damaged after record {self.lengths[key]}"
            if not self._text.options.skip_bad:
                raise self._text.source.error(f"{cause}; --skip-bad reads up to there")
            self._text.source.note(f"{cause}, and is read up to there")
            self._buffer, self._position = "", 0
            self._file = io.StringIO()  # The scan ends here.

    def _peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if len(self._buffer) - self._position < _LOOKAHEAD:
            self._read_more()
        return pattern.match(self._buffer, self._position)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Matches a pattern at the position, and moves past it."""
        found = self._peek(pattern)
        # A string is the only token that may need more text than the buffer holds.
        while not found and pattern is _TOKEN and self._read_more():
            found = pattern.match(self._buffer, self._position)
        if found:
            self._position = found.end()
        return found

    def _take_value(self) -> str | None:
        """Returns the text of the next JSON value and moves past it, or None if it is damaged."""
        while True:
            start = self._position
            with suppress(json.JSONDecodeError):
                _, self._position = self._decode(self._buffer, start)
                return self._buffer[start : self._position]
            if not self._read_more():
                return None

    def _read_more(self) -> bool:
        """Extends the buffer. Returns False at the end of the file, or if a value is too long."""
        if len(self._buffer) - self._position > LONGEST_ROW:
            return False
        if not (more := self._file.read(CHUNK_BYTES)):
            return False
        self._buffer, self._position = self._buffer[self._position :] + more, 0
        return True
