"""Keeps the numbers of the first pass on disk, so that the second need not parse the text."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from truebin._cli.readers.reader import Field
from truebin._cli.run import Invocation


class Spool:
    def __init__(self, run: Invocation, fields: list[Field]) -> None:
        self._run, self._fields, self._is_whole = run, fields, True
        self._done: list[float] = []

    def add(self, arrays: dict[Field, Any], done: float) -> None:
        batch = pa.record_batch([arrays[one] for one in self._fields], [""] * len(self._fields))
        may_add, self._is_whole = self._is_whole, False
        with suppress(OSError):
            if may_add and self._run.reserves(batch.nbytes):
                self._path: str = self._path if self._done else str(self._run.scratch_file())
                # Each batch is a stream of its own, since its types may have widened.
                with pa.OSFile(self._path, "ab") as to, pa.ipc.new_stream(to, batch.schema) as out:
                    out.write_batch(batch)
                self._done.append(done)
                self._is_whole = True

    def __len__(self) -> int:
        return len(self._done) * self._is_whole

    def __iter__(self) -> Iterator[tuple[dict[Field, Any], float]]:
        with pa.OSFile(self._path) as file:
            for done in self._done:
                (batch,) = pa.ipc.open_stream(file)
                yield dict(zip(self._fields, batch.columns, strict=True)), done
