"""Reads bounds from the command line. A bound is a number, an ISO time or a duration."""

from __future__ import annotations

import datetime
import math
import re
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from truebin._arrays import times
from truebin._cli.messages import UsageError, quoted

# A time is kept as text, since the time zone in which to read it may depend on the data.
Bound: TypeAlias = "float | str | np.timedelta64[Any]"

_DURATION = re.compile(r"([+-]?\d{1,18}) ?(W|D|d|h|m|min|s|ms|us|ns)")
_CLOCK = re.compile(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d))?")  # A duration such as 1:30:00.
_UNIT_NAMES = {"d": "D", "min": "m"}
_TIME = re.compile(r"\d{4}-\d\d(-\d\d)?([T ][\d:.]+(?P<offset>Z|[+-]\d\d:?(\d\d)?)?)?")


def read_bounds(low_text: str, high_text: str, *, may_be_equal: bool) -> tuple[Bound, Bound]:
    """Reads the two values of --range, which must be of one kind and in rising order."""
    low_text, high_text = low_text.strip(), high_text.strip()
    low, high = _required(low_text, "--range"), _required(high_text, "--range")
    typed = f"--range {low_text} {high_text}"
    if kind_of(low) != kind_of(high):
        raise UsageError(f"{typed} mixes {kind_of(low)} and {kind_of(high)}")
    first, last = value_of(low), value_of(high)
    if first > last or (first == last and not may_be_equal):
        raise UsageError(f"{typed} must have LO below HI")
    return low, high


def read_edges(text: str) -> list[Bound]:
    """Reads the edges that --bins lists, which must be of one kind and in rising order."""
    edges: list[Any] = [_required(word.strip(), "--bins") for word in text.split(",")]
    if len({*map(kind_of, edges)}) > 1 or any(a >= b for a, b in pairwise(map(value_of, edges))):
        raise UsageError(f"--bins {text.strip()} must list edges of one kind, in rising order")
    return edges


def read_width(text: str) -> Bound:
    """Reads the value of --width, which is a positive number or duration."""
    width: Any = read_bound(text.strip())
    if width is None or kind_of(width) == "times" or not width > width * 0:
        cause = f"a positive number or a duration such as 90s, not {quoted(text.strip())}"
        raise UsageError(f"--width takes {cause}")
    return width  # type: ignore[no-any-return]


def kind_of(sample: object) -> str:
    """Returns "times", "durations" or "numbers". Only values of one kind can share an axis.

    `sample` is a bound, or the `time` of a `NumberType`: a dtype of times or durations, or None.
    """
    if isinstance(sample, str):
        return "times"
    dtype = getattr(sample, "dtype", sample)
    return {"M": "times", "m": "durations"}.get(getattr(dtype, "kind", ""), "numbers")


def value_of(bound: Bound, zone: datetime.tzinfo | None = None) -> Any:
    """Returns a number, a duration, or a time in UTC. A time without an offset is in `zone`."""
    return times.as_numpy(bound, zone) if isinstance(bound, str) else bound


def depends_on_clock(bound: Bound) -> bool:
    """Tells whether a bound is a time without an offset, whose meaning depends on a time zone."""
    found = _TIME.fullmatch(bound) if isinstance(bound, str) else None
    return found is not None and not found["offset"]


def read_bound(text: str) -> Bound | None:
    """Returns the bound that the text spells, or None if it spells none."""
    try:
        if duration := _DURATION.fullmatch(text):
            unit = _UNIT_NAMES.get(duration[2], duration[2])
            return np.array(int(duration[1]), f"m8[{unit}]")[()]  # type: ignore[return-value]
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, seconds = (int(part or 0) for part in clock.groups())
            return np.timedelta64(3600 * hours + 60 * minutes + seconds, "s")
        if _TIME.fullmatch(text):
            times.as_numpy(text)  # Raises a ValueError for a day that does not exist.
            return text
        if math.isfinite(float(text)):
            # As an int, a whole bound stays exact beyond 2**53.
            return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        pass
    return None


def _required(text: str, flag: str) -> Bound:
    """Reads a bound, or raises a `UsageError` that names the flag."""
    if (bound := read_bound(text)) is None:
        cause = f"finite numbers, ISO times or durations such as 90s, not {quoted(text)}"
        raise UsageError(f"{flag} takes {cause}")
    return bound
