"""Holds what all inputs of one command share: threads, notes, progress and files."""

from __future__ import annotations

import mmap
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from truebin._cli.progress import Progress
from truebin._cli.scratch import Scratch

MOST_KEPT_BYTES = 2**31  # Of parsed text on disk, for all files. The rest is parsed again.

_MAPS_KEPT = 16  # Each holds a descriptor, and spares a second pass its page faults.


@dataclass
class Invocation:
    threads: int
    progress: Progress
    decoding_threads: int  # Those of Python, which decode files ahead of the counting.
    scratch: Scratch = field(default_factory=Scratch)
    notes: dict[str, None] = field(default_factory=dict)  # In order, and each only once.
    kept_bytes: int = 0
    int96_unit: str = "ns"  # One for all files, so that their times can share a histogram.

    def __post_init__(self) -> None:
        self.mapped = lru_cache(_MAPS_KEPT)(self._map)

    def close(self) -> None:
        self.mapped.cache_clear()  # Windows can neither delete nor replace a mapped file.
        self.scratch.close()
        self.progress.close()

    def note(self, remark: str) -> None:
        self.notes[remark] = None

    def reserves(self, size: int) -> bool:
        """Tells whether that many more bytes may be kept: up to a quarter of the free space."""
        free = self.scratch.free_bytes() + self.kept_bytes
        if fits := self.kept_bytes + size < min(MOST_KEPT_BYTES, free // 4):
            self.kept_bytes += size
        return fits

    def _map(self, path: Path | None, size: int) -> mmap.mmap:
        """Maps so many bytes from the start of a file, or with None of the scratch."""
        if path is None:
            return mmap.mmap(self.scratch.file.fileno(), size, access=mmap.ACCESS_READ)
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
