"""How people write numbers, times and missing values. Python's re and Arrow's RE2 read these."""

from __future__ import annotations

import re
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["missing", "number", "time", "truth value", "text"]

MINUS = "\u2212\u2013"  # The typographic minus, and the dash that stands in for it.
SPACERS = " \u00a0\u2009\u202f'\u2019"  # Between thousands, whatever the decimal mark.

COMMON_MISSING = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "#N/A", "\\N"]
MISSING = (
    r"(?i)^(?:|#?n[./]?a\.?|#n/a n/a|<na>|[+-]?nan(?:\(\w*\))?|nat|\(?null\)?|none|nil|missing"
    r"|-?1\.#(?:ind|qnan)|\\n|\?|\.{1,3}|-{1,3}|[" + MINUS + "\u2014])$"
)
WHOLE = r"^-?[0-9]+$"
ZONE = r"[T ][0-9:.,]+ ?(?:Z|UTC|[+-][0-9:]+)$"


def _number(decimal: str, thousands: str) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (thousands, SPACERS))
    if decimal == ".":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    fraction = r"\.[0-9]*" if decimal == "." else ",[0-9]+"
    digits = f"(?:(?:[0-9]+|{grouped})(?:{fraction})?|[{decimal}][0-9]+)"
    return f"(?i)^[-+{MINUS}]?(?:{digits}(?:e[-+{MINUS}]?[0-9]+)?|inf|infinity)$"


THOUSANDS = {".": ",", ",": "."}
NUMBER = {decimal: _number(decimal, thousands) for decimal, thousands in THOUSANDS.items()}

_CLOCK = r"(?:T\d\d|[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)"
_PATTERNS: list[tuple[Kind, re.Pattern[str]]] = [
    ("number", re.compile(NUMBER["."])),
    ("missing", re.compile(MISSING)),
    ("number", re.compile(NUMBER[","])),
    (
        "time",
        re.compile(rf"\d{{4}}-\d\d-\d\d(?:{_CLOCK}(?: ?(?:Z|UTC|[+-]\d\d:?\d\d)|[+-]\d\d)?)?$"),
    ),
    ("truth value", re.compile("(?i)(?:true|false)$")),
]


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    return next((kind for kind, pattern in _PATTERNS if pattern.match(cell)), "text")


def is_value(cell: str) -> bool:
    return kind_of(cell) not in ("missing", "text")
