"""Reads safetensors files by mapping them into memory, without copying any tensor."""

from __future__ import annotations

import json
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors import safe_open

from truebin._arrays.number_type import Array, NumberType
from truebin._cli.readers.arrays import ArrayReader
from truebin._cli.source import Source

# For each type of safetensors: the number type, and a dtype of its size that NumPy knows.
_TYPES = {
    "BOOL": ("bool", "?"),
    "BF16": ("bfloat16", "<u2"),
    "F8_E4M3": ("float8_e4m3fn", "u1"),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", "u1"),
    "F8_E5M2": ("float8_e5m2", "u1"),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", "u1"),
    "F8_E8M0": ("float8_e8m0fnu", "u1"),
    **{f"F{8 * size}": (f"float{8 * size}", f"<f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": (f"int{8 * size}", f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"U{8 * size}": (f"uint{8 * size}", f"<u{size}") for size in (1, 2, 4, 8)},
}


class SafetensorsReader(ArrayReader):
    noun = "tensor"

    def __init__(self, source: Source) -> None:
        self.source = source
        content = source.mapped()
        self._data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        # The safetensors library is used only to check the header against the file. It would
        # copy each tensor, and does not tell where one lies.
        with _path_for_check(source, self._data_start) as path, safe_open(path, "numpy") as checked:
            self.names = sorted(checked.keys(), key=_with_numbers_in_order)
        self._header = json.loads(content[8 : self._data_start].tobytes())

    def type_of(self, name: str) -> NumberType:
        stored = self._header[name]["dtype"]
        if stored not in _TYPES:
            raise self.not_numeric(name, f"{stored} data, which cannot be binned")
        return NumberType(_TYPES[stored][0])

    def shape_of(self, name: str) -> tuple[int, ...]:
        return tuple(self._header[name]["shape"])

    def mapped(self, name: str) -> Array:
        entry = self._header[name]
        start, stop = entry["data_offsets"]
        data = self.source.mapped()[self._data_start :]
        return np.ndarray(entry["shape"], _TYPES[entry["dtype"]][1], data[start:stop])


@contextmanager
def _path_for_check(source: Source, header_size: int) -> Iterator[Path]:
    """Yields a path for `safe_open`, which takes no file object.

    Content that came from a pipe or was unpacked has no path. It gets a temporary stand-in with the
    same header and size.
    """
    if isinstance(source.place, Path):
        yield source.place
        return
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(source.mapped()[:header_size].data)
        file.truncate(source.size)
        yield Path(file.name if sys.platform == "win32" else f"/dev/fd/{file.fileno()}")


def _with_numbers_in_order(name: str) -> str:
    """Returns a key for sorting, by which `layer.10` comes after `layer.9`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
