"""Knows how people write dates and times of day, in patterns for both re and Arrow's RE2."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress
from functools import lru_cache

EVIDENT = ""  # Stands for the order of a date that can be read in only one way.

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {one[:cut]: str(n) for n, one in enumerate(_NAMES.split(), 1) for cut in (3, 4, None)}
_PART = "(?:[0-9]{1,4}(?:st|nd|rd|th)?|[a-z]{3,9})"
PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? +)?"
    rf"(?P<day>{_PART}[-./, ]+{_PART}[-./, ]+[0-9]{{1,4}}|[0-9][0-9][a-z]{{3}}[0-9]{{2,4}})\.?"
    r"(?:(?:T|,? +(?:at )?|:)(?P<hour>2[0-3]|[01]?[0-9])"
    r"(?P<rest>:[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]{1,9})?)?)?[ " + "\u202f" + "]?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[+-][01][0-9](?::?[0-5][0-9])?)?)?$"
)
_VERSION = r"(?:\d\.\d\d?|\d\d\.\d)\.\d\d$"
_IN_FIGURES = re.compile(rf"(?!{_VERSION})\d+([-/]|\. ?)\d\d?\1\d+")


@lru_cache(2**15)
def readings(day: str) -> dict[str, str]:
    """Returns the ISO date that it means in each order of day, month and year that it allows."""
    words = re.findall(r"\d+|[a-z]{3,}", day.lower())
    has_name = any(map(str.isalpha, words))
    if not (has_name or _IN_FIGURES.fullmatch(day)):
        return {}
    found = {}
    for order in ("dmy", "mdy", "ymd"):
        with suppress(KeyError, ValueError):
            year, month, date = (words[order.index(letter)] for letter in "ymd")
            month = _MONTHS[month] if has_name else month
            # As in POSIX, two digits are a year from 1969 to 2068.
            number = {2: (int(year) - 69) % 100 + 1969, 4: int(year)}[len(year)]
            if len(date) <= 2 and len(month) <= 2:
                found[order] = datetime.date(number, int(month), int(date)).isoformat()
    is_one_day = len({*found.values()}) == 1 < len(found)
    if found and (has_name or is_one_day or len(words[0]) == 4):
        found[EVIDENT] = next(iter(found.values()))
    return found


def hour_of(spelled: str) -> str | None:
    """Takes an hour such as 7, 07 or 7pm, or none. Returns it as it follows an ISO date."""
    figures, half = spelled.lower().rstrip("apm"), spelled.lower().lstrip("0123456789")
    if not half:
        return figures and f"T{figures:0>2}"
    return f"T{int(figures) % 12 + 12 * (half == 'pm'):02}" if int(figures) <= 12 else None
