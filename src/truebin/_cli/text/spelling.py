"""Knows how people write numbers, times and missing values, in patterns for re and RE2."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from truebin._cli.text import dates

CellType: TypeAlias = Literal["missing", "number", "time", "duration", "truth value", "text"]

MINUS = "\u2212\u2013"  # The typographic minus, and the dash that stands in for it.
SPACERS = " \u00a0\u2009\u202f'\u2019"  # Between thousands, whatever the decimal mark.

COMMON_MISSING = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "#N/A", "\\N"]  # Among labels too.
MISSING = (
    r"(?i)^(?:|#?n[./]?a\.?|#n/a n/a|<na>|\[n/a\]|[+-]?nan(?:\(\w*\))?|nat|\(?null\)?|none|nil"
    r"|missing|-?1\.#(?:ind|qnan)|\\n|\?|:|\.{1,3}|-{1,3}|[" + MINUS + "\u2014\u2026])$"
)
# Spreadsheets begin their errors with # too. In a column of text, so may a label: '#ff0000'.
COMMENT = r"#(?!N/?A\b|[A-Z][A-Z/0]+[!?]|#+[\t;,|]).*|```.*"
SURE_COMMENT = r"#+(?:[ \t].*)?|```.*"
RULER = r"#?[-=_+|: ]*(?:[-=_]{4}|\| ?:?---)[-=_+|: ]*"  # A line that is drawn across a table.
FOOTNOTE = r" ?(?:[*#†‡]{1,3}|\[\w{1,3}\]|\([a-zA-Z]\))$"  # A mark after a number.
# Hours, minutes and seconds, with days before them as Python and pandas write those.
DURATION = (
    r"^(?P<sign>[-+]?)(?:(?P<days>[0-9]{1,5}) days?,? \+?)?(?:(?P<hours>[0-9]{1,5}):)?"
    r"(?P<minutes>[0-9]{1,3}):(?P<seconds>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,9}))?$"
)
UNITS = r"°\w|[kcmµun]?(?:m|g|s|l|Hz|Pa|W|V|A|J|N)(?:[/²³^][\w/²³]*)?|min|sec|h|K|deg|ft|lb|mph|ppm"
CURRENCIES = (
    r"[A-Z]{0,3}[$¢-¥฿₠-₿￥]|Rs\.?|kr\.?|Fr\.|Rp|zł|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK"
    "|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|HKD|SGD|RUB|TRY|AED"
)

_GAP = "[ \u00a0\u2009\u202f]*"
_LEAD = f"([-+({MINUS}]?){_GAP}"
# Accountants write a negative amount in brackets, or with its minus after the cents.
NEGATIVE = rf"^\({_GAP}([0-9.,].*?){_GAP}\)$|^([0-9][0-9.,]*[.,][0-9]+)-$"
FULL_WIDTH = "^[\uff0b-\uff0e\uff10-\uff19]+$"  # The digits and signs of East Asian text.
# Any word may follow a number as its unit. Before it, most words would make it a name, as in Q1.
_UNIT = re.compile(
    rf"{_LEAD}(?P<before>{CURRENCIES}|%|(?=\w\w)(?:{UNITS})(?= )){_GAP}[-+({MINUS}]?[0-9.,]"
    rf"|.*[0-9)]{_GAP}(?P<after>(?:[^\W\d_]|[$¢-¥฿₠-₿%‰°℃℉/])[^\s\d(),;|]{{0,11}}[23]?)\)?$"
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
_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d\d?)"
_PATTERNS: list[tuple[CellType, re.Pattern[str]]] = [
    ("text", re.compile(rf"(?:{_BYTE}\.){{3}}{_BYTE}$")),  # An address, and no number of billions.
    ("number", re.compile(NUMBER["."])),
    ("missing", re.compile(MISSING)),
    ("number", re.compile(NUMBER[","])),
    ("time", re.compile(rf"\d{{4}}-\d\d-\d\d(?:{_CLOCK}{_ZONE}?)?$")),
    ("duration", re.compile(DURATION)),
    ("truth value", re.compile("(?i)(?:true|false)$")),
]


class Form(NamedTuple):
    kind: CellType
    unit: str = ""  # Or a currency, or a per cent sign.


_NUMBER, _PLAIN = Form("number"), re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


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
    return _NUMBER if _PLAIN.fullmatch(cell) else _form_of_other(cell)


@lru_cache(2**12)
def _form_of_other(cell: str) -> Form:
    if re.match(FULL_WIDTH, cell):
        cell = unicodedata.normalize("NFKC", cell)
    if (kind := kind_of(cell)) != "text" or len(cell) > 60:
        return Form(kind)
    parts = re.match(dates.PARTS, cell)
    if parts and (parts["rest"] or not parts["hour"]) and dates.readings(parts["day"]):
        return Form("time")
    if re.search(rf"\d\.?{FOOTNOTE}", cell):
        cell = re.sub(FOOTNOTE, "", cell)
    unit = (found["before"] or found["after"]) if (found := _UNIT.match(cell)) else ""
    bare = re.sub(around_number(unit), r"\1\2", cell) if unit else cell
    is_number = kind_of(re.sub(NEGATIVE, r"\1\2", bare)) == "number"
    return Form("number", unit) if is_number else Form("text")


def usual_form(each: Iterable[Form], least: float = 0.5) -> Form:
    """Finds the form of a column. If `least` of its cells are values, the others are mistakes."""
    forms = Counter(each)
    del forms[Form("missing")]
    with_unit = [form for form in forms if form.unit]
    if len(with_unit) == 1 and forms[with_unit[0]] >= forms.total() / 2:
        return with_unit[0]
    values = [form for form in forms if not form.unit and form.kind != "text"]
    if not values or sum(forms[form] for form in values) < least * forms.total():
        return Form("text" if forms else "missing")
    return max(values, key=forms.__getitem__)


def number_in(label: str, decimal: str | None) -> str | None:
    """Returns a label as Python spells a number, unless it is other text or could be two numbers.

    Codes are no numbers: neither 007, nor 1e2 among identifiers of its length such as 100.
    """
    marks = [mark for mark in decimal or ".," if re.match(NUMBER[mark], label)]
    if not marks or re.match(r"0\d", label) or (len(marks) > 1 and "," in label):
        return None
    if code := re.fullmatch(r"(?i)(\d+)e(\d+)", label):
        is_normal = len(code[1]) == 1 and code[1] != "0"
        return label if is_normal and int(code[2]) + 1 != len(label) else None
    return _as_python(label, marks[0])


def amounts_in(cells: Sequence[str], unit: str) -> list[float]:
    """Reads the numbers of a column well enough to add them up, or raises a ValueError."""
    bare = [re.sub(FOOTNOTE, "", cell) for cell in cells]
    bare = [re.sub(around_number(unit), r"\1\2", cell) if unit else cell for cell in bare]
    bare = [re.sub(NEGATIVE, r"-\1\2", cell) for cell in bare]
    mark = max(".,", key=lambda mark: sum(bool(re.match(NUMBER[mark], cell)) for cell in bare))
    return [float(_as_python(cell, mark)) for cell in bare]


def _as_python(number: str, decimal: str) -> str:
    digits = re.sub(f"[{THOUSANDS[decimal]}{SPACERS}]", "", number)
    return re.sub(f"[{MINUS}]", "-", digits).replace(",", ".")
