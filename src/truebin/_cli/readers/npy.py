"""Reads NumPy's .npy and .npz files. Only headers are parsed, so nothing is ever unpickled."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, NamedTuple

import numpy as np
from numpy.lib import format as npy

from truebin._arrays.number_type import Array, NumberType, number_type_of
from truebin._cli.readers.arrays import ArrayReader
from truebin._cli.readers.reader import Blocks, Request, distinct
from truebin._cli.source import Source

_UNPACKED_BYTES = 2**22  # So much of an array in an .npz file is unpacked at a time.
_LONGEST_HEADER = 2**20  # NumPy's default is too short for records of some hundred fields.


class _Header(NamedTuple):
    """The header of an .npy file, or of one member of an .npz file."""

    shape: tuple[int, ...]
    order: Literal["C", "F"]
    dtype: np.dtype[Any]
    offset: int  # Where the values begin.

    @classmethod
    def read(cls, file: IO[bytes], size: int) -> _Header:
        """Reads a header, and checks that its array fits into a file of `size` bytes."""
        major, minor = npy.read_magic(file)
        if major not in (1, 2, 3):
            raise ValueError(f"version {major}.{minor} of the .npy format is unknown")
        read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, is_fortran, dtype = read(file, max_header_size=_LONGEST_HEADER)
        if major == 3 and dtype.names:  # Version 3 is version 2 in UTF-8.
            dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
        header = cls(shape, "F" if is_fortran else "C", dtype, file.tell())
        if min(shape, default=0) < 0:
            raise ValueError(f"the shape {shape} is impossible")
        if not dtype.hasobject and header.offset + header.size > size:
            raise ValueError(f"it is cut short: {dtype} {shape} takes {header.size:,} bytes")
        return header

    @property
    def size(self) -> int:
        """The size of the values, in bytes."""
        return math.prod(self.shape) * self.dtype.itemsize


class _StoredSeries(NamedTuple):
    """Where a series lies: it is a stored array, or one field of an array of records."""

    member: str  # Of an .npz file. It is empty for an .npy file.
    header: _Header
    field: str | None

    def within(self, records: Array) -> Array:
        """Returns the series' share of the stored array, or of a part of that."""
        return records if self.field is None else records[self.field]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.header.dtype if self.field is None else self.header.dtype[self.field]


class _NumpyReader(ArrayReader):
    def __init__(self, source: Source, found: list[tuple[str, _StoredSeries]]) -> None:
        self.source = source
        self.names = distinct(name for name, _ in found)
        self._series = dict(zip(self.names, (series for _, series in found), strict=True))

    @abstractmethod
    def _bytes_of(self, member: str) -> Array:
        """Maps the bytes of a stored array, with its header."""

    def type_of(self, name: str) -> NumberType:
        series = self._series[name]
        if series.header.dtype.hasobject:
            raise self.not_numeric(name, "pickled objects, which are never loaded")
        dtype = series.dtype.base
        try:
            return number_type_of(dtype, name)
        except TypeError:
            if dtype.kind in "SU":
                raise self.holds_text(name) from None
            raise self.not_numeric(name, f"{dtype} data, which cannot be binned") from None

    def shape_of(self, name: str) -> tuple[int, ...]:
        series = self._series[name]
        return series.header.shape + series.dtype.shape

    def mapped(self, name: str) -> Array:
        series = self._series[name]
        shape, order, dtype, offset = series.header
        buffer = self._bytes_of(series.member)
        return series.within(np.ndarray(shape, dtype, buffer, offset, order=order))


class NpyReader(_NumpyReader):
    def __init__(self, source: Source) -> None:
        with source.stored() as file:
            header = _Header.read(file, source.size)
        fields = header.dtype.names or [None]
        found = [(field or source.name.stem, _StoredSeries("", header, field)) for field in fields]
        super().__init__(source, found)

    def _bytes_of(self, member: str) -> Array:
        return self.source.mapped()


class NpzReader(_NumpyReader):
    def __init__(self, source: Source) -> None:
        self._unpacked: dict[str, Source] = {}
        found = []
        with _opened(source) as archive:
            for entry in archive.infolist():
                stem = entry.filename.removesuffix(".npy")
                if stem == entry.filename or "__MACOSX" in stem:
                    if not entry.is_dir():
                        source.note(f"{entry.filename} is no array, and is left out")
                    continue
                with archive.open(entry) as file:
                    header = _Header.read(file, entry.file_size)
                for field in header.dtype.names or [None]:
                    name = stem if field is None else f"{stem}.{field}"
                    found.append((name, _StoredSeries(entry.filename, header, field)))
        super().__init__(source, found)

    def blocks(self, request: Request) -> Blocks:
        with _opened(self.source) as self._archive:
            yield from super().blocks(request)

    def parts(self, name: str) -> Iterator[Array]:
        """Unpacks an array piece by piece, so that it needs no copy on disk."""
        series = self._series[name]
        header = series.header
        step = max(_UNPACKED_BYTES // header.dtype.itemsize, 1) * header.dtype.itemsize
        with self._archive.open(series.member) as file:
            file.read(header.offset)
            for start in range(0, header.size, step):
                part = file.read(min(step, header.size - start))
                yield series.within(np.frombuffer(part, header.dtype))

    def _bytes_of(self, member: str) -> Array:
        """Unpacks a whole array to disk and maps it.

        Only arrays that are read side by side need that, since their orders in memory may differ.
        """
        if member not in self._unpacked:
            with self._archive.open(member) as file:
                self._unpacked[member] = self.source.spooled(file)
        return self._unpacked[member].mapped()


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    import zipfile

    with source.stored() as file, zipfile.ZipFile(file) as archive:
        yield archive
