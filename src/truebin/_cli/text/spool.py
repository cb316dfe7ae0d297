"""Keeps the numbers of the first pass on disk, so that later passes need not parse the text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa

from truebin._cli.readers.reader import Field
from truebin._cli.run import Invocation
from truebin._cli.scratch import NoRoomError, Region


class _Batch(NamedTuple):
    region: Region
    fields: list[Field]
    done: float


class Spool:
    """The converted columns of one pass over a file, in batches. Iterating reads them back.

    If the disk runs out of room, the spool gives up quietly, and later passes parse the text again.
    """

    def __init__(self, run: Invocation) -> None:
        self._run = run
        self._batches: list[_Batch] = []
        self._fields: list[Field] = []  # Those of the last batch, which most others share.
        self._is_whole = True  # Whether there was room for all that has been added.

    def holds(self, fields: Sequence[Field]) -> bool:
        """Tells whether all values of these fields can be read back."""
        return self._is_whole and bool(self._batches) and {*fields} <= {*self._fields}

    def add(self, arrays: dict[Field, Any], done: float) -> None:
        if not self._is_whole:
            return
        self._is_whole = False  # Until this batch is stored.
        batch = pa.record_batch(list(arrays.values()), [""] * len(arrays))
        with suppress(NoRoomError, OSError):
            if self._run.reserves(batch.nbytes):
                # Each batch is a stream of its own, since its types may have widened.
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, batch.schema) as writer:
                    writer.write_batch(batch)
                region = self._run.scratch.append([sink.getvalue()])
                if self._fields != [*arrays]:
                    self._fields = [*arrays]
                self._batches.append(_Batch(region, self._fields, done))
                self._is_whole = True

    def __iter__(self) -> Iterator[tuple[dict[Field, Any], float]]:
        for region, fields, done in self._batches:
            content = pa.allocate_buffer(region.size)
            with self._run.scratch.opened(region) as file:
                file.readinto(content)  # type: ignore[attr-defined]
            (batch,) = pa.ipc.open_stream(content)
            yield dict(zip(fields, batch.columns, strict=True)), done
