"""A column of cells becomes times. ISO takes one cast, and other spellings are first made ISO."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from truebin._cli.text import dates
from truebin._cli.text.cells import CellError, Cells, Values, content_of, match, require, tidied


def times(cells: Cells, order: Callable[[], str], *, zoned: bool) -> Values:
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


def orders_shown(text: Cells) -> tuple[Counter[str], int | None]:
    """Counts the dates that allow only each order, and finds the first that allows several."""
    days = pc.extract_regex(text, dates.PARTS).flatten()[0]
    found = {day: dates.readings(day) for day in days.drop_null().unique().to_pylist()}
    orders = {day: list(one) for day, one in found.items() if one and dates.EVIDENT not in one}
    open_day = next((day for day, allowed in orders.items() if len(allowed) > 1), None)
    shown = Counter(allowed[0] for allowed in orders.values() if len(allowed) == 1)
    return shown, None if open_day is None else days.index(open_day).as_py()


def _each(change: Callable[[str], str | None], text: Cells) -> Cells:
    """Calls Python once for each distinct cell."""
    found = text.dictionary_encode()
    return pa.array(map(change, found.dictionary.to_pylist()), pa.string()).take(found.indices)


def _from_iso(text: Cells, zoned: bool) -> Values:
    if not zoned and (pc.max(pc.binary_length(text)).as_py() or 0) <= len("2013-01-31"):
        return Values(text.cast(pa.date32()))
    unit = "s"
    if b"." in content_of(text):
        for digits, finer in ((1, "ms"), (4, "us"), (7, "ns")):
            unit = finer if match(text, rf"\.[0-9]{{{digits}}}").true_count else unit
    return Values(text.cast(pa.timestamp(unit, "UTC" if zoned else None)).view(pa.timestamp(unit)))
