"""Writes a result for --save."""

from __future__ import annotations

from pathlib import Path

from truebin._axes.stored import storable
from truebin._cli.result import Result
from truebin._io import files


def save(result: Result, path: Path) -> None:
    binned = result.binned
    files.save(binned.having((storable(result.axis),), binned.storage), path)
