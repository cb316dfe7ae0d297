"""Reads plain numbers, however many are on a line."""

from __future__ import annotations

import re
from collections.abc import Generator, Sequence
from itertools import islice

import pyarrow as pa

from truebin._cli.text.cells import Texts
from truebin._cli.text.reader import TextReader
from truebin._cli.text.spelling import COMMENT
from truebin._cli.text.stream import Chunk, Text


class ListReader(TextReader):
    """A reader that offers all the numbers of a file as one column, called `values`."""

    def __init__(self, text: Text, delimiter: str, first_row: int) -> None:
        super().__init__(text)
        self.names = ["values"]
        self.delimiter = delimiter
        self._first_row = first_row
        self._marks = b" \t" if delimiter == " " else delimiter.encode()

    def chunks(self) -> Generator[Chunk, None, None]:
        def cut(data: bytes, _row: int) -> int:
            """Cuts after the last line, or within one long line after its last delimiter."""
            return (data.rfind(b"\n") + 1) or max(map(data.rfind, self._marks)) + 1

        return self.text.chunks(cut, self._first_row)

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Texts]:
        return {name: pa.array(self._words(chunk.data), pa.string()) for name in names}

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        lines = enumerate(chunk.data.split(b"\n"), chunk.first_row)
        return next(islice((row for row, line in lines for _ in self._words(line)), index, None))

    def _words(self, data: bytes) -> list[bytes]:
        """Returns the cells of all lines that are no comments."""
        if b"#" in data:
            data = re.sub(rb"(?m)^[ \t]*(?:%b)" % COMMENT.encode(), b"", data)
        if self.delimiter == " ":
            return data.split()
        lines = (line.removesuffix(self._marks) for line in data.split(b"\n") if line.strip())
        return [word.strip(b' "') for line in lines for word in line.split(self._marks)]
