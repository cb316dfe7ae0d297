"""Knows how people write numbers, times and missing values, in patterns for re and RE2."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from truebin._cli.text import dates

CellType: TypeAlias = Literal["missing", "number", "time", "truth value", "text"]

MINUS = "\u2212\u2013"  # The typographic minus, and the dash that stands in for it.
SPACERS = " \u00a0\u2009\u202f'\u2019"  # Between thousands, whatever the decimal mark.

COMMON_MISSING = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "#N/A", "\\N"]  # Among labels too.
MISSING = (
    r"(?i)^(?:|#?n[./]?a\.?|#n/a n/a|<na>|\[n/a\]|[+-]?nan(?:\(\w*\))?|nat|\(?null\)?|none|nil"
    r"|missing|-?1\.#(?:ind|qnan)|\\n|\?|\.{1,3}|-{1,3}|[" + MINUS + "\u2014])$"
)
# Spreadsheets begin their errors with # too. In a column of text, so may a label: '#ff0000'.
COMMENT = r"#(?!N/?A\b|[A-Z][A-Z/0]+[!?]|#+[\t;,|]).*|```.*"
SURE_COMMENT = r"#+(?:[ \t].*)?|```.*"
UNITS = r"°\w|[kcmµun]?(?:m|g|s|l|Hz|Pa|W|V|A|J|N)(?:[/²³^][\w/²³]*)?|min|sec|h|K|deg|ft|lb|mph|ppm"
CURRENCIES = (
    r"[A-Z]{0,3}[$¢-¥฿₠-₿￥]|Rs\.?|kr\.?|Fr\.|Rp|zł|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK"
    "|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|HKD|SGD|RUB|TRY|AED"
)

_GAP = "[ \u00a0\u2009\u202f]*"
_LEAD = f"([-+({MINUS}]?){_GAP}"
BRACKETS = rf"^\({_GAP}([0-9.,].*?){_GAP}\)$"
# Any word may follow a number as its unit. Before it, most words would make it a name, as in Q1.
_UNIT = re.compile(
    rf"{_LEAD}(?P<before>{CURRENCIES}|%|(?=\w\w)(?:{UNITS})(?= )){_GAP}[-+({MINUS}]?[0-9.,]"
    r"|.*[0-9)]\s*(?P<after>(?:[^\W\d_]|[$¢-¥฿₠-₿%‰°℃℉/])[^\s\d(),;|]{0,11}[23]?)\)?$"
)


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
_ZONE = r"(?: ?(?:Z|UTC|[+-]\d\d:?\d\d)|[+-]\d\d)"
_PATTERNS: list[tuple[CellType, re.Pattern[str]]] = [
    ("number", re.compile(NUMBER["."])),
    ("missing", re.compile(MISSING)),
    ("number", re.compile(NUMBER[","])),
    ("time", re.compile(rf"\d{{4}}-\d\d-\d\d(?:{_CLOCK}{_ZONE}?)?$")),
    ("truth value", re.compile("(?i)(?:true|false)$")),
]


class Form(NamedTuple):
    kind: CellType
    unit: str = ""  # Or a currency, or a per cent sign.


def kind_of(cell: str) -> CellType:
    """Knows only plain numbers and ISO times, which mean the same in any column."""
    cell = cell.strip()
    return next((kind for kind, pattern in _PATTERNS if pattern.match(cell)), "text")


def is_value(cell: str) -> bool:
    return kind_of(cell) not in ("missing", "text")


def around_number(unit: str) -> str:
    """Returns the pattern of a unit, in which two groups hold what must stay."""
    return rf"^{_LEAD}{re.escape(unit)}{_GAP}|{_GAP}{re.escape(unit)}(\)?)$"


def form_of(cell: str) -> Form:
    cell = cell.strip()
    if (kind := kind_of(cell)) != "text" or len(cell) > 60:
        return Form(kind)
    parts = re.match(dates.PARTS, cell)
    if parts and (parts["rest"] or not parts["hour"]) and dates.readings(parts["day"]):
        return Form("time")
    unit = (found["before"] or found["after"]) if (found := _UNIT.match(cell)) else ""
    bare = re.sub(around_number(unit), r"\1\2", cell) if unit else cell
    is_number = kind_of(re.sub(BRACKETS, r"\1", bare)) == "number"
    return Form("number", unit) if is_number else Form("text")


def usual_form(cells: Iterable[str], least: float = 0.5) -> Form:
    """Finds the form of a column. If `least` of its cells are values, the others are mistakes."""
    forms = Counter(map(form_of, cells))
    del forms[Form("missing")]
    with_unit = [form for form in forms if form.unit]
    if len(with_unit) == 1 and forms[with_unit[0]] >= forms.total() / 2:
        return with_unit[0]
    values = [form for form in forms if not form.unit and form.kind != "text"]
    if not values or sum(forms[form] for form in values) < least * forms.total():
        return Form("text" if forms else "missing")
    return max(values, key=forms.__getitem__)
