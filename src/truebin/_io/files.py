"""Saves a histogram as a JSON file, and loads one."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from truebin._arguments import shown
from truebin._binned import Binned
from truebin._io import uhi
from truebin._io.writing import write_safely

_SAVED_START = re.compile(rb'\s*\{\s*"(uhi_schema|writer_info|axes|storage)"')


def save(binned: Binned, path: str | os.PathLike[str]) -> None:
    text = json.dumps(uhi.to_document(binned, for_json=True), allow_nan=False)
    write_safely(path, text.encode() + b"\n")


def load(path: str | os.PathLike[str]) -> Binned:
    return parsed(Path(path).read_bytes(), os.fspath(path))


def parsed(content: bytes, name: str) -> Binned:
    """Reads a histogram from the bytes of a file. `name` is what errors call the file."""
    try:
        return uhi.from_document(_only_histogram(json.loads(content)))
    except (ValueError, RecursionError) as error:
        is_json = not isinstance(error, json.JSONDecodeError | UnicodeError | RecursionError)
        cause = error if is_json else f"it is not valid JSON ({error})"
        raise ValueError(f"cannot load a histogram from {name!r}: {cause}") from None


def is_saved_histogram(path: Path) -> bool:
    """Tells whether a file holds what `save` writes, and nothing besides."""
    with path.open("rb") as file:
        if not _SAVED_START.match(file.read(100)):  # Any other file may be too large to read.
            return False
    try:
        document = json.loads(path.read_bytes())
        rewritten = uhi.to_document(uhi.from_document(document))
    except (ValueError, RecursionError):
        return False
    return bool(
        document.keys() == rewritten.keys() and list(document["writer_info"]) == ["truebin"]
    )


def _only_histogram(document: object) -> object:
    """Unwraps a file that maps names to histograms, and refuses one that has several."""
    if not isinstance(document, dict) or "uhi_schema" in document:
        return document
    names = [
        name for name, entry in document.items() if isinstance(entry, dict) and "axes" in entry
    ]
    if len(names) > 1:
        raise ValueError(f"it holds {len(names)} histograms, not one: {shown(names)}")
    return document[names[0]] if names else document
