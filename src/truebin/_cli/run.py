"""Holds what all inputs of one command share: threads, notes, progress and files."""

from __future__ import annotations

import mmap
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from truebin._cli.progress import Progress

MOST_KEPT_BYTES = 2**31  # Of parsed text on disk, for all files. The rest is parsed again.

_MAPS_KEPT = 16  # Each holds a descriptor, and spares a second pass its page faults.


def _map(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@dataclass
class Invocation:
    threads: int
    cleanup: ExitStack
    progress: Progress
    notes: dict[str, None] = field(default_factory=dict)  # In order, and each only once.
    kept_bytes: int = 0
    int96_unit: str = "ns"  # One for all files, so that their times can share a histogram.
    mapped: Callable[[Path], mmap.mmap] = field(default_factory=lambda: lru_cache(_MAPS_KEPT)(_map))

    def reserves(self, size: int) -> bool:
        """Tells whether that many more bytes may be kept: up to a quarter of the free space."""
        free = shutil.disk_usage(tempfile.gettempdir()).free + self.kept_bytes
        if fits := self.kept_bytes + size < min(MOST_KEPT_BYTES, free // 4):
            self.kept_bytes += size
        return fits

    def scratch_file(self) -> Path:
        """It lasts until the command ends."""
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="truebin-"))
        return Path(folder, "spool")
