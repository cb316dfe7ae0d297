"""Recognises dates and times of day as people write them, and turns them into ISO's form."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress
from functools import lru_cache

EVIDENT = ""  # The key in `readings` of a date whose order of day, month and year is not in doubt.

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {  # By their names, and by the first three or four letters of those.
    name[:letters]: str(number)
    for number, name in enumerate(_NAMES.split(), 1)
    for letters in (3, 4, None)
}
_PART = "(?:[0-9]{1,4}(?:st|nd|rd|th)?|[a-z]{3,9})"
# Parts `Wed, 31 Jan 2024 7:05:09 pm +0100` into the day `31 Jan 2024`, the hour `7`, the rest
# `:05:09`, the half `pm` and the zone `+0100`. Both `re` and Arrow's RE2 take this pattern.
PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? +)?"
    rf"(?P<day>{_PART}[-./, ]+{_PART}[-./, ]+[0-9]{{1,4}}|[0-9][0-9][a-z]{{3}}[0-9]{{2,4}})\.?"
    r"(?:(?:T|,? +(?:at )?|:)(?P<hour>2[0-3]|[01]?[0-9])"
    r"(?P<rest>:[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]{1,9})?)?)?[ " + "\u202f" + "]?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[+-][01][0-9](?::?[0-5][0-9])?)?)?$"
)
_VERSION = r"(?:\d\.\d\d?|\d\d\.\d)\.\d\d$"  # 3.11.10 is a version of a program, and no date.
_IN_FIGURES = re.compile(rf"(?!{_VERSION})\d+([-/]|\. ?)\d\d?\1\d+")


@lru_cache(2**15)
def readings(day: str) -> dict[str, str]:
    """Returns the ISO date that `day` means in each order that it allows, such as "dmy".

    The result is empty if `day` is no date. It also has the key `EVIDENT` if the month has a name,
    the year comes first in four digits, or several orders give the same date.
    """
    words = re.findall(r"\d+|[a-z]{3,}", day.lower())
    has_name = any(map(str.isalpha, words))
    if not (has_name or _IN_FIGURES.fullmatch(day)):
        return {}
    found = {}
    for order in ("dmy", "mdy", "ymd"):
        with suppress(KeyError, ValueError):
            year, month, date = (words[order.index(letter)] for letter in "ymd")
            month = _MONTHS[month] if has_name else month
            if len(year) in (2, 4) and len(date) <= 2 and len(month) <= 2:
                # As in POSIX, two digits are a year from 1969 to 2068.
                full_year = int(year) if len(year) == 4 else (int(year) - 69) % 100 + 1969
                found[order] = datetime.date(full_year, int(month), int(date)).isoformat()
    orders_agree = len(found) > 1 and len({*found.values()}) == 1
    if found and (has_name or orders_agree or len(words[0]) == 4):
        found[EVIDENT] = next(iter(found.values()))
    return found


def hour_of(spelled: str) -> str | None:
    """Returns an hour as it follows an ISO date: `T07` for `7`, and `T19` for `7pm`.

    An empty string stays empty. The result is None for an impossible hour such as `13pm`.
    """
    figures = spelled.lower().rstrip("apm")
    half = spelled.lower().lstrip("0123456789")
    if not half:
        return f"T{figures:0>2}" if figures else ""
    if int(figures) > 12:
        return None
    hour = int(figures) % 12 + (12 if half == "pm" else 0)
    return f"T{hour:02}"
