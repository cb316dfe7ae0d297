"""Converts times from Python, pandas and ISO text to NumPy's types, and never rounds them."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array

TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)

_DAY = datetime.timedelta(days=1)


def as_numpy(time: Any, zone: datetime.tzinfo | None = None) -> Any:
    """Returns a datetime64 in UTC or a timedelta64. A time that names no zone is in `zone`."""
    if isinstance(time, np.generic) and not isinstance(time, str):
        return time
    if isinstance(time, str):
        return _parsed(time, zone)
    if isinstance(time, datetime.time):  # As in Arrow, the time since midnight.
        time = datetime.datetime.combine(datetime.date.min, time, None) - datetime.datetime.min
    if isinstance(time, datetime.timedelta):
        return time.asm8 if hasattr(time, "asm8") else np.timedelta64(time // time.resolution, "us")
    is_aware = getattr(time, "tzinfo", None) is not None
    if hasattr(time, "asm8"):  # pandas keeps nanoseconds.
        return time.asm8 if is_aware else in_utc(time.asm8, zone)
    if is_aware:
        return np.datetime64(time.replace(tzinfo=None)) - np.timedelta64(time.utcoffset())
    return in_utc(np.datetime64(time), zone)


def in_utc(local: Any, zone: datetime.tzinfo | None) -> Any:
    """Converts a `local` time in `zone` to UTC. Refuses one that the clocks skip or show twice."""
    if zone is None or np.isnat(local):
        return local
    # No zone changes its clocks near the ends of Python's calendar.
    clock = np.clip(local.astype("M8[s]"), *np.array(["0001-01-05", "9999-12-25"], "M8[s]")).item()
    as_utc = clock.replace(tzinfo=datetime.UTC)
    nearby = {(as_utc + days * _DAY).astimezone(zone).utcoffset() for days in (-1, 1)}
    offsets = [
        offset for offset in nearby if (as_utc - offset).astimezone(zone).utcoffset() == offset
    ]
    if len(offsets) != 1:
        happens = "happens twice" if offsets else "does not exist"
        raise ValueError(f"{clock} {happens} in {zone}; give it with its offset from UTC")
    return local - np.timedelta64(offsets[0] // datetime.timedelta(seconds=1), "s")


def in_unit(times: Array, dtype: np.dtype[Any]) -> Array | None:
    """Converts times to another unit, or returns None if that would round or wrap one."""
    try:
        converted = times.astype(dtype)
        back = converted.astype(times.dtype)
    except OverflowError:
        return None
    return converted if np.array_equal(back, times, equal_nan=True) else None


def in_one_unit(parts: Sequence[Array], argument: str) -> list[Array]:
    """Converts arrays of times to the finest of their units that holds them all."""
    units = {part.dtype.newbyteorder("=") for part in parts}
    if len({unit.kind for unit in units}) > 1:
        names = " and ".join(sorted(map(str, units)))
        raise TypeError(f"{argument} holds {names} data, which cannot share bins")
    while units:
        finest = np.result_type(*units)
        converted = [part if part.dtype == finest else in_unit(part, finest) for part in parts]
        if all(part is not None for part in converted):
            return converted  # type: ignore[return-value]
        if finest not in units:
            break
        units.remove(finest)  # Some time overflows this unit, so the next coarser one is tried.
    raise ValueError(f"{argument} holds times that no one unit can hold; round the finest of them")


def zone_named(name: str | None) -> datetime.tzinfo | None:
    """Returns the time zone for a name as Arrow spells it: an IANA name, or an offset."""
    if not name or name == "UTC":
        return datetime.UTC if name else None
    if name[0] in "+-":
        return datetime.datetime.strptime(name, "%z").tzinfo
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def name_of_zone(zone: datetime.tzinfo) -> str:
    """Returns the name that `zone_named` takes, for a zone of zoneinfo, pytz or dateutil."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    name = name or getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    if name:
        return str(name)
    if (offset := zone.utcoffset(None)) is None:
        raise ValueError(f"the time zone {zone!r} has no name: use a zoneinfo.ZoneInfo")
    text = datetime.time(tzinfo=datetime.timezone(offset)).isoformat()
    return text.removeprefix("00:00:00") if offset else "UTC"


def are_same_zone(first: datetime.tzinfo | None, second: datetime.tzinfo | None) -> bool:
    if first is second or first is None or second is None:
        return first is second
    return first == second or name_of_zone(first) == name_of_zone(second)


def _parsed(text: str, zone: datetime.tzinfo | None) -> Any:
    """Parses an ISO date or time into UTC. If it has no offset of its own, it is in `zone`."""
    aware = re.fullmatch(r"(.+[T ][\d:.]+) ?(?:Z|([+-])(\d\d):?(\d\d)?)", text.strip())
    clock = aware[1] if aware else text
    try:
        day = np.datetime64(clock, "D")
    except ValueError:
        raise ValueError(f"{text!r} is no ISO date or time") from None
    if np.isnat(day):
        return day
    if (local := np.datetime64(clock)).astype("M8[D]") != day:
        raise ValueError(f"{text!r} has more digits than a time of that year can hold")
    if not aware:
        return in_utc(local, zone)
    minutes = int(aware[3] or 0) * 60 + int(aware[4] or 0)
    return local - np.timedelta64(-minutes if aware[2] == "-" else minutes, "m")
