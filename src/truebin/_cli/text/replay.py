"""Keeps the numbers of the first pass on disk, so that the second need not parse the text."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from truebin._cli.readers.reader import Field
from truebin._cli.run import Run

MOST_BYTES = 2**31  # For all files together. Beyond it the text is parsed again.


class Replay:
    def __init__(self, run: Run, fields: list[Field]) -> None:
        self._run, self._fields, self._room = run, fields, 0
        self._done: list[float] = []  # Is emptied once a chunk cannot be kept.
        with suppress(OSError):
            self._path = str(run.scratch_file())
            self._room = min(MOST_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 4)

    def add(self, arrays: dict[Field, Any], done: float) -> None:
        batch = pa.record_batch([arrays[one] for one in self._fields], [""] * len(self._fields))
        if self._run.replay_bytes + batch.nbytes < self._room:
            with suppress(OSError), pa.OSFile(self._path, "ab") as file:
                with pa.ipc.new_stream(file, batch.schema) as stream:  # Types may have widened.
                    stream.write_batch(batch)
                self._run.replay_bytes += batch.nbytes
                self._done.append(done)
                return
        self._room, self._done = 0, []

    def __len__(self) -> int:
        return len(self._done)

    def __iter__(self) -> Iterator[tuple[dict[Field, Any], float]]:
        with pa.OSFile(self._path) as file:
            for done in self._done:
                (batch,) = pa.ipc.open_stream(file)
                yield dict(zip(self._fields, batch.columns, strict=True)), done
