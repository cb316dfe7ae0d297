"""A column of cells becomes numbers or times. Clean cells take one cast; others are tidied."""

from __future__ import annotations

import datetime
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

WHOLE_LIMIT = 2**53  # Beyond it float64 skips integers.

match, replaced = pc.match_substring_regex, pc.replace_substring_regex


class CellError(Exception):
    def __init__(self, wrong: Any, cause: str) -> None:
        """Takes a flag for each cell, and the cause for the first that is flagged."""
        self.wrong, self.cause = wrong.fill_null(False), cause


class Values(NamedTuple):
    array: Any
    negative: bool = False  # Whether some integer is, so that uint64 cannot hold them.
    long: bool = False  # Whether some cell is an integer that float64 may round.
    unreadable: int = 0  # The cells that --skip-bad has made missing.
    footnotes: int = 0  # The cells that have lost a mark such as *.
    offsets: frozenset[datetime.tzinfo] = frozenset()  # From UTC, of times.


def tidied(cells: Texts, missing: Sequence[str] = ()) -> Texts:
    """Trims the cells, and makes each spelling of a missing value null."""
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    words = "|".join(map(re.escape, [*spelling.COMMON_MISSING, *missing]))
    return without(text, match(text, f"^(?:{words})$|{spelling.MISSING}"))


def without(cells: Texts, flags: Any) -> Texts:
    return pc.if_else(flags, pa.nulls(len(cells), cells.type), cells)


def require(are_right: Any, cause: str) -> None:
    if are_right.false_count:
        raise CellError(pc.invert(are_right), cause)


def numbers(cells: Texts, decimal_mark: Callable[[], str], unit: str = "") -> Values:
    """`decimal_mark` is asked only if some cell has a point or a comma."""
    if not unit:
        with suppress(pa.ArrowInvalid):
            return _clean_numbers(cells, decimal_mark)
    spelled = tidied(cells)
    if any(mark.encode() in _content(spelled) for mark in "*#†‡[("):
        is_marked = match(spelled, rf"[0-9]\.?{spelling.FOOTNOTE}")
        if is_marked.true_count:
            bare = pc.if_else(is_marked, replaced(spelled, spelling.FOOTNOTE, ""), spelled)
            return numbers(bare, decimal_mark, unit)._replace(footnotes=is_marked.true_count)
    text = _bare(spelled, unit)
    if unit:  # Zero is the same in any unit.
        is_shared = pc.or_(pc.match_substring(spelled, unit), match(text, "^0([.,]0+)?$"))
        require(is_shared, f"is no number in {quoted(unit)}, as the other cells are")
    with suppress(pa.ArrowInvalid):
        return _clean_numbers(text, decimal_mark)

    decimal = decimal_mark() if has_marks(text) else "."
    are_numbers = match(text, spelling.NUMBER[decimal])
    if (wrong := first(pc.invert(are_numbers))) is not None:
        has_other = spelling.kind_of(text[wrong].as_py()) == "number"
        mark = f" with the decimal mark '{decimal}', which --decimal sets"
        require(are_numbers, "is no number" + mark * has_other)
    text = replaced(text, f"[+{spelling.THOUSANDS[decimal]}{spelling.SPACERS}]", "")
    text = replaced(replaced(text, f"[{spelling.MINUS}]", "-"), ",", ".")
    if not match(text, "^-?[0-9]+$").false_count:
        for integers in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                return _integers(text.cast(integers))
    return _floats(text)


def marks_shown(text: Texts, unit: str) -> tuple[Counter[str], int | None]:
    """Counts the cells that allow only each decimal mark, and finds the first that allows both."""
    text = _bare(replaced(text, spelling.FOOTNOTE, ""), unit)
    point, comma = (match(text, spelling.NUMBER[mark]) for mark in ".,")
    only = {".": pc.and_not(point, comma).true_count, ",": pc.and_not(comma, point).true_count}
    return +Counter(only), first(pc.and_(pc.and_(point, comma), match(text, "[.,]")))


def times(cells: Texts, order: Callable[[], str], *, zoned: bool) -> Values:
    """Takes the coarsest unit that holds them. `order` is asked only if a date needs it."""
    with suppress(pa.ArrowInvalid):
        return _from_iso(cells, zoned)

    def as_iso(day: str) -> str | None:
        found = dates.readings(day)
        return found.get(dates.EVIDENT) or (found.get(order()) if found else None)

    text = tidied(cells)
    day, hour, rest, half, zone = pc.extract_regex(text, dates.PARTS).flatten()
    hour = _each(dates.hour_of, pc.binary_join_element_wise(hour, half, ""))
    zone = _each(lambda name: "Z" if name.isalpha() else name, zone)
    rest = pc.replace_substring(rest, ",", ".")
    iso = pc.binary_join_element_wise(_each(as_iso, day), hour, rest, zone, "")
    require(pc.or_(iso.is_valid(), text.is_null()), "is no ISO date or time, nor like the others")
    cause = "no time zone, but the first has" if zoned else "a time zone, but the first has none"
    require(match(zone, "." if zoned else "^$"), f"has {cause}")
    with suppress(pa.ArrowInvalid):
        return _from_iso(iso, zoned)
    raise CellError(match(iso, "^(1[0-6]|0|22[6-9]|2[3-9]|[3-9])"), "is too far for nanoseconds")


def durations(cells: Texts, has_seconds: bool) -> Values:
    """Takes the coarsest unit that holds them. Unless it `has_seconds`, 1:30 is 90 minutes."""
    parts = pc.extract_regex(text := tidied(cells), spelling.DURATION)
    require(pc.or_(parts.is_valid(), text.is_null()), "is no duration such as 1:02:03")
    sign, days, hours, minutes, seconds, fraction = (x.fill_null("") for x in parts.flatten())

    def number(digits: Texts) -> Any:
        return pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()

    is_short = pc.equal(hours, "").to_numpy(False)
    if not has_seconds:
        require(
            pc.equal(pc.binary_join_element_wise(hours, fraction, ""), ""),
            "has seconds, unlike the first",
        )
    clock = 3600 * number(hours) + 60 * number(minutes) + number(seconds)
    clock = np.where(is_short & (not has_seconds), 60 * clock, clock)
    fineness = -(-(pc.max(pc.binary_length(fraction)).as_py() or 0) // 3)
    clock = clock * 1000**fineness + number(pc.utf8_rpad(fraction, 3 * fineness, "0"))
    # Python writes -1 day, 23:59:59 for a second below zero: the sign is that of the days alone.
    signs, has_days = np.where(pc.equal(sign, "-").to_numpy(False), -1, 1), pc.not_equal(days, "")
    whole_days = number(days) * 86_400 * 1000**fineness
    ticks = np.where(has_days.to_numpy(False), signs * whole_days + clock, signs * clock)
    unit = pa.duration(("s", "ms", "us", "ns")[fineness])
    return Values(pa.array(ticks, unit, mask=text.is_null().to_numpy(False)))


def orders_shown(text: Texts) -> tuple[Counter[str], int | None]:
    """Counts the dates that allow only each order, and finds the first that allows several."""
    days = pc.extract_regex(text, dates.PARTS).flatten()[0]
    found = {day: dates.readings(day) for day in days.drop_null().unique().to_pylist()}
    orders = {day: list(one) for day, one in found.items() if one and dates.EVIDENT not in one}
    open_day = next((day for day, allowed in orders.items() if len(allowed) > 1), None)
    shown = Counter(allowed[0] for allowed in orders.values() if len(allowed) == 1)
    return shown, None if open_day is None else days.index(open_day).as_py()


def has_marks(cells: Texts) -> bool:
    return b"." in (content := _content(cells)) or b"," in content


def truth_values(cells: Texts) -> Values:
    require(match(text := tidied(cells), "(?i)^(?:true|false|0|1)$"), "is neither true nor false")
    return Values(text.cast(pa.bool_()))


def first(flags: Any) -> int | None:
    return pc.indices_nonzero(flags)[0].as_py() if flags.true_count else None


def may_be_rounded(floats: Any) -> bool:
    """Tells whether it holds a number from which on float64 skips integers."""
    return max(map(abs, _extent(floats))) >= WHOLE_LIMIT


def _extent(array: Any) -> tuple[float, float]:
    host = _driver.on_host(Arrays((arrow.strided(array, "a cell"),)))
    return host.answer(0, EXTENT).ends() or (0, 0)


def _content(cells: Texts) -> bytes:
    """Returns all its cells in a row, to be searched for a letter at the speed of memchr."""
    return bytes(cells.buffers()[2] or b"")


def _bare(text: Texts, unit: str) -> Texts:
    """Drops the unit, narrows full-width digits, and puts a minus first however it is written."""
    if "\uff10".encode()[:2] in _content(text):
        text = pc.if_else(match(text, spelling.FULL_WIDTH), pc.utf8_normalize(text, "NFKC"), text)
    text = replaced(text, spelling.around_number(unit), r"\1\2") if unit else text
    may_be_negative = b"(" in _content(text) or pc.ends_with(text, "-").true_count
    return replaced(text, spelling.NEGATIVE, r"-\1\2") if may_be_negative else text


def _clean_numbers(cells: Texts, decimal_mark: Callable[[], str]) -> Values:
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
    return Values(array, low < 0, max(-low, high) > WHOLE_LIMIT)


def _floats(cells: Texts) -> Values:
    may_be = may_be_rounded(floats := cells.cast(pa.float64()))
    return Values(floats, long=may_be and match(cells, "^-?[0-9]{16,}$").true_count > 0)


def _each(change: Callable[[str], str | None], text: Texts) -> Texts:
    """Calls Python once for each distinct cell."""
    found = text.dictionary_encode()
    return pa.array(map(change, found.dictionary.to_pylist()), pa.string()).take(found.indices)


def _from_iso(text: Texts, zoned: bool) -> Values:
    if not zoned and (pc.max(pc.binary_length(text)).as_py() or 0) <= len("2013-01-31"):
        return Values(text.cast(pa.date32()))
    unit = "s"
    if b"." in _content(text):
        for digits, finer in ((1, "ms"), (4, "us"), (7, "ns")):
            unit = finer if match(text, rf"\.[0-9]{{{digits}}}").true_count else unit
    moments = text.cast(pa.timestamp(unit, "UTC" if zoned else None)).view(pa.timestamp(unit))
    return Values(moments, offsets=_offsets_in(text) if zoned else frozenset())


def _offsets_in(iso: Texts) -> frozenset[datetime.tzinfo]:
    is_utc = pc.ends_with(iso, "Z")
    ends = pc.utf8_slice_codeunits(iso.filter(pc.invert(is_utc)), -len("+09:00")).unique()
    offsets = {re.sub(".*(?=[-+])", "", end) for end in ends.to_pylist()} | {
        *"Z" * bool(is_utc.true_count)
    }
    zones = (datetime.time.fromisoformat(f"00:00{offset}").tzinfo for offset in offsets)
    return frozenset(filter(None, zones))
