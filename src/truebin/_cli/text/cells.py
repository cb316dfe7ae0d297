"""A column of cells becomes numbers or times. Clean cells take one cast; others are tidied."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from truebin import _driver
from truebin._arrays import arrow
from truebin._cli.text import spelling
from truebin._cli.text.stream import decoded

Cells: TypeAlias = Any  # An Arrow array of bytes or text.

WHOLE_LIMIT = 2**53  # Beyond it float64 skips integers.


class CellError(Exception):
    def __init__(self, index: int, cause: str) -> None:
        self.index, self.cause = index, cause


class Values(NamedTuple):
    array: Any
    negative: bool = False  # Whether some integer is, so that uint64 cannot hold them.
    long: bool = False  # Whether some cell is an integer that float64 may round.
    run_ends: list[int] | None = None  # If each null stands for a run of missing values.

    @property
    def stored(self) -> Any:
        """Return an Arrow array that is as long as the chunk has rows."""
        if self.run_ends is None:
            return self.array
        return pa.RunEndEncodedArray.from_arrays(pa.array(self.run_ends, pa.int32()), self.array)

    @classmethod
    def of_integers(cls, array: Any) -> Values:
        low, high = _extent(array)
        return cls(array, low < 0, max(-low, high) > WHOLE_LIMIT)


def tidied(cells: Cells) -> Cells:
    """As text without spaces around it, and null in every spelling of a missing value."""
    try:
        text = cells.cast(pa.string())
    except pa.ArrowInvalid:
        text = pa.array([cell and decoded(cell) for cell in cells.to_pylist()], pa.string())
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(_match(text, spelling.MISSING), pa.nulls(len(text), pa.string()), text)


def numbers(cells: Cells, decimal_mark: Callable[[], str]) -> Values:
    """`decimal_mark` is asked only if some cell has a point or a comma."""
    content = _content(cells)
    decimal = decimal_mark() if b"." in content or b"," in content else None
    with suppress(pa.ArrowInvalid):
        return _clean_numbers(cells, content, decimal)
    text = tidied(cells)
    with suppress(pa.ArrowInvalid):
        return _clean_numbers(text, _content(text), decimal)

    decimal = decimal or "."
    wrong = first(pc.invert(_match(text, spelling.NUMBER[decimal])))
    if wrong is not None:
        other = spelling.THOUSANDS[decimal]
        if _match(text[wrong : wrong + 1], spelling.NUMBER[other])[0].as_py():
            cause = f"is no number with the decimal mark '{decimal}'; --decimal sets the mark"
            raise CellError(wrong, cause)
        raise CellError(wrong, "is no number")
    text = pc.replace_substring_regex(
        text, f"[+{spelling.THOUSANDS[decimal]}{spelling.SPACERS}]", ""
    )
    text = pc.replace_substring(
        pc.replace_substring_regex(text, f"[{spelling.MINUS}]", "-"), ",", "."
    )
    if first(pc.invert(_match(text, spelling.WHOLE))) is None:
        for integers in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                return Values.of_integers(text.cast(integers))
    return _floats(text)


def marks_shown(text: Cells) -> tuple[dict[str, int], int | None]:
    """How many cells can only have each decimal mark, and the first cell that may have either."""
    point, comma = (_match(text, spelling.NUMBER[mark]) for mark in ".,")
    only = {".": pc.and_not(point, comma).true_count, ",": pc.and_not(comma, point).true_count}
    return only, first(pc.and_(pc.and_(point, comma), _match(text, "[.,]")))


def has_marks(cells: Cells) -> bool:
    content = _content(cells)
    return b"." in content or b"," in content


def times(cells: Cells, *, zoned: bool) -> Values:
    """In the coarsest unit that holds them. Times with a zone become UTC."""
    with suppress(pa.ArrowInvalid):
        text = cells.cast(pa.string())
        return _times(text, _time_type(text, zoned))
    text = pc.replace_substring(tidied(cells), ",", ".")
    text = pc.replace_substring_regex(text, " ?(?:UTC|Z)$", "Z")
    text = pc.replace_substring_regex(text, " ([+-][0-9:]+)$", r"\1")
    wanted = _time_type(text, zoned)
    with suppress(pa.ArrowInvalid):
        return _times(text, wanted)
    wrong = _first_uncastable(text, wanted)
    cell = text[wrong : wrong + 1]
    if spelling.kind_of(cell[0].as_py()) == "time" and is_zoned(cell) != zoned:
        cause = (
            "has no time zone, but the first has"
            if zoned
            else "has a time zone, but the first has none"
        )
        raise CellError(wrong, cause)
    raise CellError(wrong, f"is no ISO date or time that {wanted} holds")


def is_zoned(text: Cells) -> bool:
    """Of the first cell."""
    return bool(_match(text[:1], spelling.ZONE).true_count)


def truth_values(cells: Cells) -> Values:
    text = tidied(cells)
    with suppress(pa.ArrowInvalid):
        return Values(text.cast(pa.bool_()))
    raise CellError(_first_uncastable(text, pa.bool_()), "is neither true nor false")


def first(flags: Any) -> int | None:
    return pc.indices_nonzero(flags)[0].as_py() if flags.true_count else None


def may_be_rounded(floats: Sequence[Any]) -> bool:
    """Whether any of these arrays holds a number from which on float64 skips integers."""
    if not floats:
        return False
    low, high = _extent(floats[0] if len(floats) == 1 else pa.concat_arrays(floats))
    return max(-low, high) >= WHOLE_LIMIT


def _extent(array: Any) -> tuple[float, float]:
    low, high = _driver.extent(arrow.strided(array, "a cell"), None, threads=1)
    return (low, high) if low <= high else (0, 0)


def _match(text: Cells, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _content(cells: Cells) -> bytes:
    """All its cells in a row, to be searched for a letter at the speed of memchr."""
    return bytes(cells.buffers()[2] or b"")


def _clean_numbers(cells: Cells, content: bytes, decimal: str | None) -> Values:
    if decimal is None or (b"." not in content and b"," not in content):
        if b"x" in content or b"X" in content:
            raise pa.ArrowInvalid("Arrow would read hexadecimal, and let it wrap")
        return Values.of_integers(cells.cast(pa.int64()))
    if decimal == ",":
        if b"." in content:
            raise pa.ArrowInvalid("it has points between thousands")
        buffers = [*cells.buffers()[:2], pa.py_buffer(content.replace(b",", b"."))]
        cells = pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
    return _floats(cells)


def _floats(cells: Cells) -> Values:
    floats = cells.cast(pa.float64())
    long = may_be_rounded([floats]) and _match(cells, "^-?[0-9]{16,}$").true_count > 0
    return Values(floats, long=long)


def _time_type(text: Cells, zoned: bool) -> Any:
    if not zoned and (pc.max(pc.binary_length(text)).as_py() or 0) <= len("2013-01-31"):
        return pa.date32()
    unit = "s"
    if b"." in _content(text):
        for digits, finer in ((1, "ms"), (4, "us"), (7, "ns")):
            unit = finer if _match(text, rf"\.[0-9]{{{digits}}}").true_count else unit
    return pa.timestamp(unit, "UTC" if zoned else None)


def _times(text: Cells, wanted: Any) -> Values:
    array = text.cast(wanted)
    return Values(array if wanted == pa.date32() else array.view(pa.timestamp(wanted.unit)))


def _first_uncastable(text: Cells, wanted: Any) -> int:
    start, stop = 0, len(text)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            text[start:middle].cast(wanted)
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start
