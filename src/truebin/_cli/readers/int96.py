"""Reads Parquet files with Spark's INT96 times, which reach further than int64 nanoseconds."""

from __future__ import annotations

from contextlib import closing
from functools import cache, partial

import numpy as np

from truebin._arrays.number_type import NumberType
from truebin._cli.messages import quoted
from truebin._cli.readers.parquet import ParquetReader
from truebin._cli.readers.reader import Blocks, Extent, Field, ReaderWrapper, Request
from truebin._cli.source import Source

# How many milliseconds from 1970 an int64 reaches in each unit.
_REACH = {"ns": 2**63 // 10**6, "us": 2**63 // 10**3}


class Int96Reader(ReaderWrapper):
    """A Parquet reader that picks the finest unit that holds the INT96 times of all files.

    Arrow lets a time wrap around if it does not fit its unit. So each column of such times is
    first read in milliseconds, to find how far it reaches.
    """

    def __init__(self, source: Source) -> None:
        self._in_unit = cache(partial(ParquetReader, source))
        fine, coarse = self._in_unit("ns"), self._in_unit("ms")
        super().__init__(fine)
        # The INT96 columns are those whose type depends on the unit.
        self._unmeasured = {name for name in self.names if fine.leaves[name] != coarse.leaves[name]}

    def type_of(self, name: str) -> NumberType:
        if name in self._unmeasured:
            self._unmeasured.remove(name)
            self._choose_unit(name)
        return self._in_unit(self.source.run.int96_unit).type_of(name)

    def blocks(self, request: Request) -> Blocks:
        return self._in_unit(self.source.run.int96_unit).blocks(request)

    def stated_extent(self, name: str) -> Extent | None:
        return self._in_unit("ns").stated_extent(name)

    def _choose_unit(self, name: str) -> None:
        """Makes the whole command use microseconds if this column does not fit nanoseconds."""
        run = self.source.run
        furthest = 0
        with closing(self._in_unit("ms").blocks(Request([Field(name)], {}))) as blocks:
            for block in blocks:
                times, is_null = block.values.as_numpy()
                furthest = np.abs(times.view(np.int64)).max(initial=furthest, where=~is_null)
                run.progress.show(f"measuring {self.source.name}", block.done)
        if furthest >= _REACH["us"]:
            raise self.source.error(f"column {quoted(name)} has a time over 290,000 years away")
        if furthest >= _REACH[run.int96_unit]:
            run.int96_unit = "us"
            self.source.note(
                f"column {quoted(name)} reaches beyond the years 1677 to 2262, so all INT96 times "
                "are cut to microseconds"
            )
