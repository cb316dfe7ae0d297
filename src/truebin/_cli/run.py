"""Holds what all inputs of one command share: threads, notes, progress and files."""

from __future__ import annotations

import mmap
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from truebin._cli.progress import Progress
from truebin._cli.scratch import Scratch

# The disk space for values that were parsed from text, over all files. Text whose values do not
# fit is parsed again in each pass.
MOST_KEPT_BYTES = 2**31

# The memory maps that stay open. Each holds a descriptor, and spares a later pass its page faults.
_MAPS_KEPT = 16


@dataclass
class Invocation:
    """The state of one run of the command, which all its readers share."""

    threads: int  # For counting.
    progress: Progress
    decoding_threads: int  # The Python threads that decode files ahead of the counting.
    scratch: Scratch = field(default_factory=Scratch)
    notes: dict[str, None] = field(default_factory=dict)  # An ordered set.
    kept_bytes: int = 0  # The disk space that `reserves` has granted so far.
    # The unit of Parquet's INT96 times. All files use one, so that they can share a histogram.
    int96_unit: str = "ns"

    def __post_init__(self) -> None:
        self.mapped = lru_cache(_MAPS_KEPT)(self._map)

    def close(self) -> None:
        self.mapped.cache_clear()  # Windows can neither delete nor replace a mapped file.
        self.scratch.close()
        self.progress.close()

    def note(self, remark: str) -> None:
        """Adds a note for the user. Notes are printed when the counting is done, each once."""
        self.notes[remark] = None

    def reserves(self, size: int) -> bool:
        """Tries to reserve `size` bytes of disk for parsed values, and tells whether it did.

        All reservations together stay below `MOST_KEPT_BYTES` and a quarter of the free space.
        """
        free = self.scratch.free_bytes() + self.kept_bytes
        if fits := self.kept_bytes + size < min(MOST_KEPT_BYTES, free // 4):
            self.kept_bytes += size
        return fits

    def _map(self, path: Path | None, size: int) -> mmap.mmap:
        """Maps the first `size` bytes of a file, or of the scratch file if `path` is None."""
        if path is None:
            return mmap.mmap(self.scratch.file.fileno(), size, access=mmap.ACCESS_READ)
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
