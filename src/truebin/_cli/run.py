"""What all inputs of one command share: threads, notes, progress and temporary files."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from truebin._cli.progress import Progress


@dataclass
class Run:
    threads: int
    cleanup: ExitStack
    progress: Progress
    notes: dict[str, None] = field(default_factory=dict)  # In order, and each only once.
    replay_bytes: int = 0  # Of parsed text that is kept on disk.

    def scratch_file(self) -> Path:
        """It lasts until the command ends."""
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="truebin-"))
        return Path(folder, "spool")
