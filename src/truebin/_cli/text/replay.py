"""Keeps the numbers of the first pass on disk, so that the second need not parse the text."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from truebin._cli.run import Run

MOST_BYTES = 2**31  # For all files together. Beyond it the text is parsed again.


class Replay:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._room = 0
        self._parts: list[tuple[Any, int, float]] = []
        self.is_whole = True
        with suppress(OSError):
            self._path: Path = run.scratch_file()
            self._room = min(MOST_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 4)

    def add(self, arrays: dict[str, Any], done: float) -> None:
        if not self.is_whole:
            return
        batch = pa.RecordBatch.from_arrays(list(arrays.values()), list(arrays))
        stored = batch.serialize()
        self.is_whole = False
        if self._run.replay_bytes + stored.size <= self._room:
            with suppress(OSError):
                with self._path.open("ab") as file:
                    file.write(stored)
                self._run.replay_bytes += stored.size
                schema = batch.schema
                if self._parts and schema == self._parts[-1][0]:
                    schema = self._parts[-1][0]  # One copy, however many chunks.
                self._parts.append((schema, stored.size, done))
                self.is_whole = True

    def __iter__(self) -> Iterator[tuple[dict[str, Any], float]]:
        if not self._parts:
            return
        with self._path.open("rb") as file:
            for schema, size, done in self._parts:
                batch = pa.ipc.read_record_batch(pa.py_buffer(file.read(size)), schema)
                yield dict(zip(schema.names, batch.columns, strict=True)), done
