"""Reads Parquet files, a few pages at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from truebin._cli.readers.ahead import interleaved
from truebin._cli.readers.columnar import ColumnarReader
from truebin._cli.readers.reader import Block, Blocks, Extent, Request
from truebin._cli.source import Source

_BATCH_VALUES = 2**18  # About so many values are decoded at a time.
# A task is the work of one thread: a few columns of some neighbouring row groups.
_TASK_ROWS = 2**20  # Small row groups are joined until they have so many rows.
_TASK_COLUMNS = 4  # Each column holds a page and a dictionary in memory.
# Without a buffer, a column of a row group is read whole. Buffered reads can crash pyarrow 18, and
# later releases too if the buffer is as small as 16 KiB (Arrow's GH-43949 and GH-48311).
_BUFFER_BYTES = 2**16


class ParquetReader(ColumnarReader):
    def __init__(self, source: Source, int96_unit: str = "ns") -> None:
        self.source, self._int96_unit = source, int96_unit
        with self._opened() as file:
            self._metadata, self._schema = file.metadata, file.schema_arrow
        super().__init__(source, self._schema)
        stored = self._metadata.schema
        self.has_int96 = any(column.physical_type == "INT96" for column in stored)
        # The positions of Parquet's own columns, under each start of their paths: `a.b.c` is
        # listed under `a`, `a.b` and `a.b.c`.
        self._stored_under: dict[str, list[int]] = {}
        for position in range(len(stored)):
            for path in accumulate(stored.column(position).path.split("."), "{}.{}".format):
                self._stored_under.setdefault(path, []).append(position)
        self._groups = [self._metadata.row_group(i) for i in range(self._metadata.num_row_groups)]

    def stated_extent(self, name: str) -> Extent | None:
        kind = self.leaves[name].type
        is_plain = pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64())
        if not is_plain or len(self._stored_under.get(name, [])) != 1:
            return None
        (position,) = self._stored_under[name]
        ends = []
        for group in self._groups:
            stated = group.column(position).statistics
            if stated is not None and stated.has_min_max:
                ends += [stated.min, stated.max]
        are_finite = all(isinstance(end, int | float) and math.isfinite(end) for end in ends)
        return (min(ends), max(ends)) if ends and are_finite else None

    def blocks(self, request: Request) -> Blocks:
        fields = request.fields
        idle: list[Any] = []  # Open files for tasks to reuse. A wide schema is slow to open.
        tasks = (
            self._read(groups, request._replace(fields=fields[at : at + _TASK_COLUMNS]), idle)
            for at in range(0, len(fields), _TASK_COLUMNS)
            for groups in self._runs_of_groups()
        )
        total = self._metadata.num_rows * len(fields) or 1
        done = 0
        with closing(interleaved(tasks, self.source.run.decoding_threads)) as batches:
            for rows, blocks in batches:
                done += rows * len(blocks)
                yield from (block._replace(done=done / total) for block in blocks)

    def _opened(self, **how: Any) -> Any:
        place = self.source.place
        file = place if isinstance(place, Path) else self.source.stored()
        return ParquetFile(file, coerce_int96_timestamp_unit=self._int96_unit, **how)

    def _runs_of_groups(self) -> Iterator[range]:
        """Yields the row groups of each task."""
        first = rows = 0
        for stop, group in enumerate(self._groups, 1):
            rows += group.num_rows
            if rows >= _TASK_ROWS or stop == len(self._groups):
                yield range(first, stop)
                first, rows = stop, 0

    def _read(
        self, groups: range, request: Request, idle: list[Any]
    ) -> Iterator[tuple[int, list[Block]]]:
        """Carries out one task. Yields the number of rows and the blocks of each batch."""
        leaves = [self.leaves[field.name] for field in request.needed]
        # Parquet's own path through a list has levels that Arrow's lacks. So for a leaf in a list,
        # the whole top-level column is read.
        paths = (leaf.path[0] if leaf.in_list else ".".join(leaf.path) for leaf in leaves)
        wanted = list(dict.fromkeys(paths))
        rows = max(int(_BATCH_VALUES / self._values_per_row(groups, wanted)), 1)
        try:
            file = idle.pop()
        except IndexError:
            file = self._opened(
                metadata=self._metadata, buffer_size=_BUFFER_BYTES, pre_buffer=False
            )
        for batch in file.iter_batches(rows, groups, wanted, use_threads=False):
            columns = {leaf.position: self._column(batch, leaf.position) for leaf in leaves}
            yield len(batch), list(self.blocks_in(columns, request, 0))
        idle.append(file)

    def _values_per_row(self, groups: range, wanted: Sequence[str]) -> float:
        """Returns the values per row in the densest of these groups. Lists make them many."""
        positions = [position for path in wanted for position in self._stored_under.get(path, [])]
        densities = (
            sum(group.column(position).num_values for position in positions) / group.num_rows
            for group in self._groups[groups.start : groups.stop]
            if group.num_rows
        )
        return max([1.0, *densities])

    def _column(self, batch: Any, position: int) -> Any:
        """Returns the column of a batch that has this position in the file's schema.

        Columns are asked for by name, so a batch has all those that share a name, in their order.
        """
        name = self._schema.field(position).name
        repeat = self._schema.get_all_field_indices(name).index(position)
        return batch.column(batch.schema.get_all_field_indices(name)[repeat])
