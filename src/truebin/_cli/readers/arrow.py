"""Reads Arrow files, which include Feather 2, and Arrow streams. Plain ones are not copied."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from truebin._cli.readers.arrays import BLOCK_VALUES
from truebin._cli.readers.columnar import ColumnarReader
from truebin._cli.readers.reader import Blocks, Request
from truebin._cli.source import Source


class ArrowReader(ColumnarReader):
    def __init__(self, source: Source) -> None:
        self.source = source
        self._is_stream = source.head(6) != b"ARROW1"
        reader, _ = self._opened([])
        super().__init__(source, reader.schema)

    def blocks(self, request: Request) -> Blocks:
        positions = sorted({self.leaves[field.name].position for field in request.needed})
        for batch, done in self._batches(positions):
            batch.validate()  # The kernels trust the lengths of buffers.
            for column in batch.columns:
                _check_offsets(column)
            for start in range(0, len(batch), BLOCK_VALUES):
                part = batch.slice(start, BLOCK_VALUES)
                columns = dict(zip(positions, part.columns, strict=True))
                yield from self.blocks_in(columns, request, done)

    def _opened(self, positions: list[int]) -> tuple[Any, Any]:
        """Returns Arrow's reader of these columns, or of all if none is given, and its input."""
        content = pa.BufferReader(self.source.mapped())
        options = pa.ipc.IpcReadOptions(included_fields=positions, use_threads=False)
        open_as = pa.ipc.open_stream if self._is_stream else pa.ipc.open_file
        return open_as(content, options=options), content

    def _batches(self, positions: list[int]) -> Iterator[tuple[Any, float]]:
        """Yields each record batch of these columns, with the fraction of the file that is done."""
        reader, content = self._opened(positions)
        if self._is_stream:
            yield from ((batch, content.tell() / content.size()) for batch in reader)
        else:
            total = reader.num_record_batches
            yield from ((reader.get_batch(i), (i + 1) / total) for i in range(total))


def _check_offsets(array: Any) -> None:
    """Checks the offsets of nested lists, which flattening trusts.

    Arrow's full validation would also refuse harmless values, such as text that is not UTF-8.
    """
    if isinstance(array, pa.ExtensionArray):
        _check_offsets(array.storage)
    elif isinstance(array, pa.DictionaryArray) and array.type.value_type.num_fields:
        array.dictionary.validate(full=True)  # Decoding copies all that is nested in it.
    elif isinstance(array, pa.StructArray):
        for position in range(array.type.num_fields):
            _check_offsets(array.field(position))
    elif isinstance(array, pa.FixedSizeListArray):
        _check_offsets(array.values)
    elif isinstance(array, pa.ListArray | pa.LargeListArray) and len(array):
        offsets = array.offsets.to_numpy()
        if (offsets[1:] < offsets[:-1]).any():
            raise ValueError("the offsets of a list are damaged")
        _check_offsets(array.values)
