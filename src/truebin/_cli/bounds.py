"""Reads numbers, ISO times and durations from the command line."""

from __future__ import annotations

import datetime
import math
import re
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from truebin._arrays import times
from truebin._cli.messages import UsageError, quoted

# A time stays text until the clock is known on which it is read.
Bound: TypeAlias = "float | str | np.timedelta64[Any]"

_DURATION = re.compile(r"([+-]?\d{1,18}) ?(W|D|d|h|m|min|s|ms|us|ns)")
_CLOCK = re.compile(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d))?")
_UNIT_NAMES = {"d": "D", "min": "m"}
_TIME = re.compile(r"\d{4}-\d\d(-\d\d)?([T ][\d:.]+(?P<offset>Z|[+-]\d\d:?(\d\d)?)?)?")


def read_bounds(low: str, high: str, *, may_be_equal: bool) -> tuple[Bound, Bound]:
    low, high = low.strip(), high.strip()
    lo: Any = _required(low, "--range")
    hi: Any = _required(high, "--range")
    if kind_of(lo) != kind_of(hi):
        raise UsageError(f"--range {low} {high} mixes {kind_of(lo)} and {kind_of(hi)}")
    if (first := value_of(lo)) > (last := value_of(hi)) or (first == last and not may_be_equal):
        raise UsageError(f"--range {low} {high} must have LO below HI")
    return lo, hi


def read_edges(text: str) -> list[Bound]:
    edges: list[Any] = [_required(word.strip(), "--bins") for word in text.split(",")]
    if len({*map(kind_of, edges)}) > 1 or any(a >= b for a, b in pairwise(map(value_of, edges))):
        raise UsageError(f"--bins {text.strip()} must list edges of one kind, in rising order")
    return edges


def read_width(text: str) -> Bound:
    width: Any = read_bound(text.strip())
    if width is None or kind_of(width) == "times" or not width > width * 0:
        cause = f"a positive number or a duration such as 90s, not {quoted(text.strip())}"
        raise UsageError(f"--width takes {cause}")
    return width  # type: ignore[no-any-return]


def kind_of(sample: object) -> str:
    """Names the kind of a bound or a dtype of times. Only things of one kind share an axis."""
    if isinstance(sample, str):
        return "times"
    dtype = getattr(sample, "dtype", sample)
    return {"M": "times", "m": "durations"}.get(getattr(dtype, "kind", ""), "numbers")


def value_of(bound: Bound, zone: datetime.tzinfo | None = None) -> Any:
    """Returns a number, a duration, or a time in UTC. A time without an offset is in `zone`."""
    return times.as_numpy(bound, zone) if isinstance(bound, str) else bound


def depends_on_clock(bound: Bound) -> bool:
    found = _TIME.fullmatch(bound) if isinstance(bound, str) else None
    return found is not None and not found["offset"]


def read_bound(text: str) -> Bound | None:
    try:
        if duration := _DURATION.fullmatch(text):
            unit = _UNIT_NAMES.get(duration[2], duration[2])
            return np.array(int(duration[1]), f"m8[{unit}]")[()]  # type: ignore[return-value]
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, seconds = (int(part or 0) for part in clock.groups())
            return np.timedelta64(3600 * hours + 60 * minutes + seconds, "s")
        if _TIME.fullmatch(text):
            times.as_numpy(text)  # Which raises for a day that does not exist.
            return text
        if math.isfinite(float(text)):
            # As an int, a whole bound stays exact beyond 2**53.
            return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        pass
    return None


def _required(text: str, flag: str) -> Bound:
    if (bound := read_bound(text)) is None:
        cause = f"finite numbers, ISO times or durations such as 90s, not {quoted(text)}"
        raise UsageError(f"{flag} takes {cause}")
    return bound
