"""Shows a progress bar on standard error, but only on a terminal and only for long work."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, TextIO

from truebin._cli.messages import printable

if TYPE_CHECKING:
    import rich.progress

_PATIENCE = 0.5  # Seconds before the bar appears.
_INTERVAL = 0.1  # Seconds between two drawings of it.


class Progress:
    """A progress bar that appears only after `_PATIENCE` seconds, and is erased when closed."""

    def __init__(self, screen: TextIO) -> None:
        self._screen = screen
        self._due = time.monotonic() + _PATIENCE if screen.isatty() else float("inf")
        self._bar: rich.progress.Progress | None = None

    def show(self, doing: str, done: float | None) -> None:
        """Redraws the bar, if that is due.

        `doing` describes the work. `done` is the finished fraction, or None if the end is unknown.
        """
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _INTERVAL
        if self._bar is None:
            self._bar = _new_bar(self._screen)
            self._bar.start()
        bar = self._bar
        (task,) = bar.tasks
        task.total = None if done is None else 1
        bar.update(task.id, description=printable(doing), completed=done or 0, refresh=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


def _new_bar(screen: TextIO) -> rich.progress.Progress:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        console=Console(file=screen),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    return bar
