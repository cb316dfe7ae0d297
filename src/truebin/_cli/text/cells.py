"""Converts a column of cells to numbers, times or truth values, with Arrow's kernels.

Clean cells take a single cast. Only if that fails are they tidied with patterns, which is slower.
"""

from __future__ import annotations

import datetime
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from truebin import _driver
from truebin._arrays import arrow
from truebin._arrays.selection import Arrays
from truebin._axes.probe import EXTENT
from truebin._cli.messages import quoted
from truebin._cli.text import dates, spelling

Texts: TypeAlias = Any  # An Arrow array of text.

_WHOLE_LIMIT = 2**53  # Beyond it float64 skips integers.
_FOOTNOTE_SIGNS = "*#†‡[(E "  # Each footnote mark holds one of these.
_BEYOND_NANOSECONDS = "^(1[0-6]|0|22[6-9]|2[3-9]|[3-9])"  # Years before 1700, or from 2260 on.

_match, _replaced = pc.match_substring_regex, pc.replace_substring_regex


class CellError(Exception):
    """Some cells cannot be read. `wrong` flags them, and `cause` says why of the first."""

    def __init__(self, wrong: Any, cause: str) -> None:
        self.wrong = wrong.fill_null(False)
        self.cause = cause


class Values(NamedTuple):
    """The converted cells of one column of a chunk, and what was noticed about them."""

    array: Any
    has_negative: bool = False  # Whether some integer is negative, so that uint64 will not do.
    has_long: bool = False  # Whether some cell is an integer that float64 may round.
    unreadable: int = 0  # The cells that --skip-bad has made missing.
    footnotes: int = 0  # The cells that have lost a mark such as *.
    offsets: frozenset[datetime.tzinfo] = frozenset()  # The offsets from UTC that times have had.


def tidied(cells: Texts, missing: Sequence[str] = ()) -> Texts:
    """Trims the cells, and makes each spelling of a missing value null."""
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    words = "|".join(map(re.escape, [*spelling.COMMON_MISSING, *missing]))
    return without(text, _match(text, f"^(?:{words})$|{spelling.MISSING}"))


def without(cells: Texts, flags: Any) -> Texts:
    """Makes the flagged cells null."""
    return pc.if_else(flags, pa.nulls(len(cells), cells.type), cells)


def _require(are_right: Any, cause: str) -> None:
    if are_right.false_count:
        raise CellError(pc.invert(are_right), cause)


def numbers(cells: Texts, decimal_mark: Callable[[], str], unit: str = "") -> Values:
    """Converts cells to int64 or uint64 if one of these holds them all, and else to float64.

    `decimal_mark` may have to search the file, so it is called only if a cell has a point or a
    comma. Each cell must have the `unit`, if one is given. Raises a CellError.
    """
    if not unit:
        with suppress(pa.ArrowInvalid):
            return _clean_numbers(cells, decimal_mark)
    spelled = tidied(cells)
    if any(mark.encode() in _content(spelled) for mark in _FOOTNOTE_SIGNS):
        is_marked = _match(spelled, rf"[0-9]\.?{spelling.FOOTNOTE}")
        if is_marked.true_count:
            bare = pc.if_else(is_marked, _replaced(spelled, spelling.FOOTNOTE, ""), spelled)
            return numbers(bare, decimal_mark, unit)._replace(footnotes=is_marked.true_count)
    text = _bare(spelled, unit)
    if unit:  # Zero is the same in any unit.
        is_shared = pc.or_(pc.match_substring(spelled, unit), _match(text, "^0([.,]0+)?$"))
        _require(is_shared, f"is no number in {quoted(unit)}, as the other cells are")
    with suppress(pa.ArrowInvalid):
        return _clean_numbers(text, decimal_mark)

    decimal = decimal_mark() if has_marks(text) else "."
    are_numbers = _match(text, spelling.NUMBER[decimal])
    if (wrong := first(pc.invert(are_numbers))) is not None:
        cause = "is no number"
        if spelling.kind_of(text[wrong].as_py()) == "number":
            cause += f" with the decimal mark '{decimal}', which --decimal sets"
        _require(are_numbers, cause)
    text = _replaced(text, f"[+{spelling.THOUSANDS[decimal]}{spelling.SPACERS}]", "")
    text = _replaced(_replaced(text, f"[{spelling.MINUS}]", "-"), ",", ".")
    if not _match(text, "^-?[0-9]+$").false_count:
        for integers in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                return _integers(text.cast(integers))
    return _floats(text)


def marks_shown(text: Texts, unit: str) -> tuple[Counter[str], int | None]:
    """Returns the evidence on a column's decimal mark.

    That is how many cells allow only a point (`1.5`) or only a comma (`1,5`), and the index of the
    first that has a mark and allows both (`1,234`).
    """
    text = _bare(_replaced(text, spelling.FOOTNOTE, ""), unit)
    point, comma = (_match(text, spelling.NUMBER[mark]) for mark in ".,")
    only = {".": pc.and_not(point, comma).true_count, ",": pc.and_not(comma, point).true_count}
    shown = Counter({mark: count for mark, count in only.items() if count})
    return shown, first(pc.and_(pc.and_(point, comma), _match(text, "[.,]")))


def times(cells: Texts, order: Callable[[], str], *, zoned: bool) -> Values:
    """Converts cells to dates, or to timestamps in the coarsest unit that holds them.

    `order` gives that of day, month and year, and is called only if a date needs it. `zoned` says
    whether all cells have a time zone or none has. Raises a CellError.
    """
    with suppress(pa.ArrowInvalid):
        return _from_iso(cells, zoned)

    def as_iso(day: str) -> str | None:
        found = dates.readings(day)
        if not found:
            return None
        return found.get(dates.EVIDENT) or found.get(order())

    text = tidied(cells)
    day, hour, rest, half, zone = pc.extract_regex(text, dates.PARTS).flatten()
    hour = _each(dates.hour_of, pc.binary_join_element_wise(hour, half, ""))
    zone = _each(lambda name: "Z" if name.isalpha() else name, zone)
    rest = pc.replace_substring(rest, ",", ".")
    iso = pc.binary_join_element_wise(_each(as_iso, day), hour, rest, zone, "")
    _require(pc.or_(iso.is_valid(), text.is_null()), "is no ISO date or time, nor like the others")
    cause = "no time zone, but the first has" if zoned else "a time zone, but the first has none"
    _require(_match(zone, "." if zoned else "^$"), f"has {cause}")
    with suppress(pa.ArrowInvalid):
        return _from_iso(iso, zoned)
    raise CellError(_match(iso, _BEYOND_NANOSECONDS), "is too far for nanoseconds")


def durations(cells: Texts, has_seconds: bool) -> Values:
    """Converts cells such as `1:02:03.5` to durations, in the coarsest unit that holds them.

    `1:30` is 90 seconds if the column `has_seconds`, and else 90 minutes. Raises a CellError.
    """
    text = tidied(cells)
    parts = pc.extract_regex(text, spelling.DURATION)
    _require(pc.or_(parts.is_valid(), text.is_null()), "is no duration such as 1:02:03")
    sign, days, hours, minutes, seconds, fraction = (part.fill_null("") for part in parts.flatten())

    def number(digits: Texts) -> Any:
        return pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()

    clock = 3600 * number(hours) + 60 * number(minutes) + number(seconds)
    if not has_seconds:
        are_short = pc.equal(pc.binary_join_element_wise(hours, fraction, ""), "")
        _require(are_short, "has seconds, unlike the first")
        clock *= 60  # The pattern has taken hours and minutes for minutes and seconds.
    fraction_digits = pc.max(pc.binary_length(fraction)).as_py() or 0
    fineness = math.ceil(fraction_digits / 3)
    unit = pa.duration(("s", "ms", "us", "ns")[fineness])
    ticks_per_second = 1000**fineness
    clock_ticks = clock * ticks_per_second + number(pc.utf8_rpad(fraction, 3 * fineness, "0"))
    day_ticks = number(days) * 86_400 * ticks_per_second
    # Python writes -1 day, 23:59:59 for a second below zero: the sign is that of the days alone.
    signs = np.where(pc.equal(sign, "-").to_numpy(False), -1, 1)
    has_days = pc.not_equal(days, "").to_numpy(False)
    ticks = np.where(has_days, signs * day_ticks + clock_ticks, signs * clock_ticks)
    return Values(pa.array(ticks, unit, mask=text.is_null().to_numpy(False)))


def orders_shown(text: Texts) -> tuple[Counter[str], int | None]:
    """Returns the evidence on the order of day, month and year in a column.

    That is how many different dates allow only each order (`31/01/2024`), and the index of the
    first that allows several (`01/02/2024`).
    """
    days = pc.extract_regex(text, dates.PARTS).flatten()[0]
    readings = {day: dates.readings(day) for day in days.drop_null().unique().to_pylist()}
    orders = {day: list(found) for day, found in readings.items() if dates.EVIDENT not in found}
    shown = Counter(allowed[0] for allowed in orders.values() if len(allowed) == 1)
    ambiguous = next((day for day, allowed in orders.items() if len(allowed) > 1), None)
    return shown, None if ambiguous is None else days.index(ambiguous).as_py()


def has_marks(cells: Texts) -> bool:
    """Tells whether any cell has a point or a comma."""
    content = _content(cells)
    return b"." in content or b"," in content


def truth_values(cells: Texts) -> Values:
    text = tidied(cells)
    _require(_match(text, "(?i)^(?:true|false|0|1)$"), "is neither true nor false")
    return Values(text.cast(pa.bool_()))


def first(flags: Any) -> int | None:
    """Returns the index of the first flag that is true, if any is."""
    return pc.indices_nonzero(flags)[0].as_py() if flags.true_count else None


def may_be_rounded(floats: Any) -> bool:
    """Tells whether an array of float64 has a number so large that an integer may be rounded."""
    return max(map(abs, _extent(floats))) >= _WHOLE_LIMIT


def _extent(array: Any) -> tuple[float, float]:
    host = _driver.on_host(Arrays((arrow.strided(array, "a cell"),)))
    return host.answer(0, EXTENT).ends() or (0, 0)


def _content(cells: Texts) -> bytes:
    """Returns the bytes of all cells joined, in which a letter is found at the speed of memchr."""
    return bytes(cells.buffers()[2] or b"")


def _bare(text: Texts, unit: str) -> Texts:
    """Drops the unit, narrows full-width digits, and puts a minus first however it is written."""
    # In UTF-8, all full-width digits and signs begin with the same two bytes.
    if "\uff10".encode()[:2] in _content(text):
        text = pc.if_else(_match(text, spelling.FULL_WIDTH), pc.utf8_normalize(text, "NFKC"), text)
    text = _replaced(text, spelling.around_number(unit), r"\1\2") if unit else text
    may_be_negative = b"(" in _content(text) or pc.ends_with(text, "-").true_count
    return _replaced(text, spelling.NEGATIVE, r"-\1\2") if may_be_negative else text


def _clean_numbers(cells: Texts, decimal_mark: Callable[[], str]) -> Values:
    """Converts cells that need no tidying with one cast. Raises ArrowInvalid for any others."""
    content = _content(cells)
    if b"." not in content and b"," not in content:
        if b"x" in content or b"X" in content:
            raise pa.ArrowInvalid("Arrow would read hexadecimal, and let it wrap")
        return _integers(cells.cast(pa.int64()))
    if decimal_mark() == ",":
        if b"." in content:
            raise pa.ArrowInvalid("it has points between thousands")
        buffers = [*cells.buffers()[:2], pa.py_buffer(content.replace(b",", b"."))]
        cells = pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)
    return _floats(cells)


def _integers(array: Any) -> Values:
    low, high = _extent(array)
    return Values(array, has_negative=low < 0, has_long=max(-low, high) > _WHOLE_LIMIT)


def _floats(cells: Texts) -> Values:
    floats = cells.cast(pa.float64())
    has_long = may_be_rounded(floats) and _match(cells, "^-?[0-9]{16,}$").true_count > 0
    return Values(floats, has_long=has_long)


def _each(change: Callable[[str], str | None], text: Texts) -> Texts:
    """Applies a Python function to all cells, but calls it only once for each distinct one."""
    found = text.dictionary_encode()
    return pa.array(map(change, found.dictionary.to_pylist()), pa.string()).take(found.indices)


def _from_iso(text: Texts, zoned: bool) -> Values:
    """Converts ISO dates and times. Raises ArrowInvalid for any other cell."""
    if not zoned and (pc.max(pc.binary_length(text)).as_py() or 0) <= len("2013-01-31"):
        return Values(text.cast(pa.date32()))
    unit = "s"
    if b"." in _content(text):
        for digits, finer in ((1, "ms"), (4, "us"), (7, "ns")):
            if _match(text, rf"\.[0-9]{{{digits}}}").true_count:
                unit = finer
    moments = text.cast(pa.timestamp(unit, "UTC" if zoned else None)).view(pa.timestamp(unit))
    return Values(moments, offsets=_offsets_in(text) if zoned else frozenset())


def _offsets_in(iso: Texts) -> frozenset[datetime.tzinfo]:
    is_utc = pc.ends_with(iso, "Z")
    ends = pc.utf8_slice_codeunits(iso.filter(pc.invert(is_utc)), -len("+09:00")).unique()
    offsets = {re.sub(".*(?=[-+])", "", end) for end in ends.to_pylist()}
    if is_utc.true_count:
        offsets.add("Z")
    zones = (datetime.time.fromisoformat(f"00:00{offset}").tzinfo for offset in offsets)
    return frozenset(filter(None, zones))
