"""Checks, before any work, that --save and --plot would destroy nothing."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from truebin._cli.messages import UsageError
from truebin._cli.options import Options
from truebin._io.files import is_saved_histogram
from truebin._io.writing import descriptor_of, require_writable


def require_no_loss(options: Options, files: Sequence[str]) -> None:
    save, plot = options.save, options.plot
    if save and plot and (save.resolve() == plot.resolve() or _is_same(save, plot)):
        raise UsageError(f"--save and --plot would both write {plot}")
    for output in filter(None, (save, plot)):
        if not output.is_file():
            continue  # It is new, a pipe or a device.
        if any(_is_same(output, 0 if file == "-" else file) for file in files):
            raise UsageError(f"{output} is an input, and would be overwritten")
        if descriptor_of(output) is not None:
            continue  # A stream is added to.
        if _is_same(output, 1) or _is_same(output, 2):
            raise UsageError(f"{output} also receives what is printed, which would be lost")
        if output is save and output.stat().st_size and not is_saved_histogram(output):
            raise UsageError(
                f"{output} holds other data than a saved histogram, and would be overwritten; "
                "give --save another name, or remove the file"
            )
        require_writable(output)


def _is_same(path: Path, other: Path | str | int) -> bool:
    """Compare with another path, or with the file behind a descriptor."""
    try:
        return os.path.samestat(path.stat(), os.stat(other))  # noqa: PTH116
    except OSError:
        return False
