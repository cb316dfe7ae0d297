"""Checks, before any work, that --save and --plot would destroy nothing."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from truebin._cli.messages import UsageError
from truebin._cli.options import Options
from truebin._io.files import is_saved_histogram
from truebin._io.writing import descriptor_of, require_writable

_STDIN, _STDOUT, _STDERR = 0, 1, 2


def require_no_loss(options: Options, files: Sequence[str]) -> None:
    """Raises an error if --save or --plot would overwrite an input or other data.

    `files` are the inputs. docs/command.md has the rules, under "Files that are written".
    """
    save, plot = options.save, options.plot
    if save and plot and (save.resolve() == plot.resolve() or _is_same(save, plot)):
        raise UsageError(f"--save and --plot would both write {plot}")
    for output in filter(None, (save, plot)):
        if not output.is_file():
            continue  # It is new, a pipe or a device.
        if any(_is_same(output, _STDIN if file == "-" else file) for file in files):
            raise UsageError(f"{output} is an input, and would be overwritten")
        if descriptor_of(output) is not None:
            continue  # A stream such as /dev/stdout is appended to, and not replaced.
        if _is_same(output, _STDOUT) or _is_same(output, _STDERR):
            raise UsageError(f"{output} also receives what is printed, which would be lost")
        if output is save and output.stat().st_size and not is_saved_histogram(output):
            raise UsageError(
                f"{output} holds other data than a saved histogram, and would be overwritten; "
                "give --save another name, or remove the file"
            )
        require_writable(output)


def _is_same(path: Path, other: Path | str | int) -> bool:
    """Tells whether a path names the same file as another path, or as a file descriptor."""
    try:
        return os.path.samestat(path.stat(), os.stat(other))  # noqa: PTH116
    except OSError:
        return False
