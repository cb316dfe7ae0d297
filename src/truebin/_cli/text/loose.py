"""Plain numbers, however many on a line."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from itertools import islice

import pyarrow as pa

from truebin._cli.text.cells import Cells
from truebin._cli.text.layout import Layout
from truebin._cli.text.reader import TextReader
from truebin._cli.text.stream import Chunk, Text


class LooseReader(TextReader):
    def __init__(self, text: Text, layout: Layout, decimal: str | None) -> None:
        super().__init__(text, decimal)
        self.names, self.delimiter = layout.names, layout.delimiter
        self._first_row = layout.first_row
        self._marks = b" \t" if layout.delimiter == " " else layout.delimiter.encode()

    def chunks(self) -> Generator[Chunk, None, None]:
        ends = b"\n" + self._marks
        return self.text.chunks(lambda data, _: max(map(data.rfind, ends)) + 1, self._first_row)

    def cells_in(self, chunk: Chunk, names: Sequence[str]) -> dict[str, Cells]:
        return {name: pa.array(self._words(chunk.data), pa.binary()) for name in names}

    def row_of(self, chunk: Chunk, name: str, index: int) -> int:
        lines = enumerate(chunk.data.split(b"\n"), chunk.first_row)
        return next(islice((row for row, line in lines for _ in self._words(line)), index, None))

    def _words(self, data: bytes) -> list[bytes]:
        if self.delimiter == " ":
            return data.split()
        lines = (line.removesuffix(self._marks) for line in data.split(b"\n") if line.strip())
        return [word.strip(b' "') for line in lines for word in line.split(self._marks)]
