"""Recognises numbers, times, units and missing values in single cells, as people write them.

The public patterns are strings, since `cells` also hands them to Arrow's RE2 for whole columns.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from truebin._cli.text import dates

CellType: TypeAlias = Literal["missing", "number", "time", "duration", "truth value", "text"]

MINUS = "\u2212\u2013"  # The typographic minus, and the dash that stands in for it.
SPACERS = " \u00a0\u2009\u202f'\u2019"  # Between thousands, whatever the decimal mark.

# Arrow's parser makes these null as it splits. `MISSING` has all spellings, in any case.
COMMON_MISSING = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "#N/A", "\\N"]
MISSING = (
    r"(?i)^(?:|#?n[./]?a\.?|#n/a n/a|<na>|\[n/a\]|[+-]?nan(?:\(\w*\))?|nat|\(?null\)?|none|nil"
    r"|missing|-?1\.#(?:ind|qnan)|\\n|\?|:|\.{1,3}|-{1,3}|[" + MINUS + "\u2014\u2026])$"
)
# A comment or a Markdown fence, but not a spreadsheet's error such as `#N/A`, `#DIV/0!` or `###,`.
COMMENT = r"#(?!N/?A\b|[A-Z][A-Z/0]+[!?]|#+[\t;,|]).*|```.*"
# A label may begin with # too, as `#ff0000` does. A blank after the # leaves no doubt.
SURE_COMMENT = r"#+(?:[ \t].*)?|```.*"
RULER = r"#?[-=_+|: ]*(?:[-=_]{4}|\| ?:?---)[-=_+|: ]*"  # A line that is drawn across a table.
FOOTNOTE = r" ?(?:[*#†‡]{1,3}|\[\w{1,3}\]|\([a-zA-Z]\)|E| [bepru]{1,2})$"  # A mark after a number.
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
_LEAD = f"([-+({MINUS}]?){_GAP}"  # A sign or a bracket before a unit, as in `-$5`.
# Accountants write a negative amount in brackets, or with its minus after the cents.
NEGATIVE = rf"^\({_GAP}([0-9.,].*?){_GAP}\)$|^([0-9][0-9.,]*[.,][0-9]+)-$"
FULL_WIDTH = "^[\uff0b-\uff0e\uff10-\uff19]+$"  # The digits and signs of East Asian text.
# Any word may follow a number as its unit. Before it, most words would make it a name, as in Q1.
_UNIT = re.compile(
    rf"{_LEAD}(?P<before>{CURRENCIES}|%|(?=\w\w)(?:{UNITS})(?= )){_GAP}[-+({MINUS}]?[0-9.,]"
    rf"|.*[0-9)]{_GAP}(?P<after>(?:[^\W\d_]|[$¢-¥฿₠-₿%‰°℃℉/])[^\s\d(),;|]{{0,11}}[23]?)\)?$"
)


def _number_pattern(decimal: str, thousands: str) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (thousands, SPACERS))
    if decimal == ".":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # Lakhs and crores.
    fraction = r"\.[0-9]*" if decimal == "." else ",[0-9]+"
    digits = f"(?:(?:[0-9]+|{grouped})(?:{fraction})?|[{decimal}][0-9]+)"
    return f"(?i)^[-+{MINUS}]?(?:{digits}(?:e[-+{MINUS}]?[0-9]+)?|inf|infinity)$"


# Both by the decimal mark.
THOUSANDS = {".": ",", ",": "."}
NUMBER = {decimal: _number_pattern(decimal, thousands) for decimal, thousands in THOUSANDS.items()}

_CLOCK = r"(?:T\d\d|[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)"
_ZONE = r"(?: ?(?:Z|UTC|[+-]\d\d:?\d\d)|[+-]\d\d)"
_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d\d?)"
# The first pattern that matches a cell gives its kind.
_PATTERNS: list[tuple[CellType, re.Pattern[str]]] = [
    ("text", re.compile(rf"(?:{_BYTE}\.){{3}}{_BYTE}$")),  # An IP address is no number of billions.
    ("number", re.compile(NUMBER["."])),
    ("missing", re.compile(MISSING)),
    ("number", re.compile(NUMBER[","])),
    ("time", re.compile(rf"\d{{4}}-\d\d-\d\d(?:{_CLOCK}{_ZONE}?)?$")),
    ("duration", re.compile(DURATION)),
    ("truth value", re.compile("(?i)(?:true|false)$")),
]


class Form(NamedTuple):
    """What a cell looks like: `5 km` is a number with the unit `km`."""

    kind: CellType
    unit: str = ""  # Or a currency, or a per cent sign.


_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_PLAIN_FORM = Form("number")
_LONGEST_DRESSED_VALUE = 60  # Longer text is not searched for a date, or a number with a unit.
_CELLS_FOR_GROUPING = 50  # So many tell whether the points in a column part thousands.
_CELLS_FOR_DECIMAL_MARK = 200


def kind_of(cell: str) -> CellType:
    """Returns the kind of a cell that means the same in any column.

    Numbers with units or marks, and dates other than ISO's, are text here. `form_of` knows them.
    """
    cell = cell.strip()
    return next((kind for kind, pattern in _PATTERNS if pattern.match(cell)), "text")


def is_value(cell: str) -> bool:
    """Tells whether `kind_of` takes the cell for a value."""
    return kind_of(cell) not in ("missing", "text")


def around_number(unit: str) -> str:
    """Returns a pattern for a unit before or after a number.

    Its two groups hold what must stay when the unit is dropped: a sign, or the brackets of `($5)`.
    """
    return rf"^{_LEAD}{re.escape(unit)}{_GAP}|{_GAP}{re.escape(unit)}(\)?)$"


def form_of(cell: str) -> Form:
    """Returns the form of a cell, seeing through units, footnote marks and styles of dates."""
    cell = cell.strip()
    return _PLAIN_FORM if _PLAIN_NUMBER.fullmatch(cell) else _form_of_other(cell)


@lru_cache(2**12)
def _form_of_other(cell: str) -> Form:
    if re.match(FULL_WIDTH, cell):
        cell = unicodedata.normalize("NFKC", cell)
    if (kind := kind_of(cell)) != "text" or len(cell) > _LONGEST_DRESSED_VALUE:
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


def usual_form(cell_forms: Iterable[Form], least_share: float = 0.5) -> Form:
    """Returns the form of a column, from those of its cells. Missing cells do not count.

    A column has a unit if half of its cells have that unit and none has another. Otherwise it has
    the commonest form of its values without a unit, if those make up `least_share` of its cells.
    """
    counts = Counter(cell_forms)
    del counts[Form("missing")]
    with_unit = [form for form in counts if form.unit]
    if len(with_unit) == 1 and counts[with_unit[0]] >= counts.total() / 2:
        return with_unit[0]
    values = [form for form in counts if not form.unit and form.kind != "text"]
    if not values or sum(counts[form] for form in values) < least_share * counts.total():
        return Form("text" if counts else "missing")
    return max(values, key=counts.__getitem__)


def number_in(label: str, decimal: str | None) -> str | None:
    """Returns a label's number as Python spells it, or None if it is not surely one number.

    `1,234` could be two different numbers, unless `decimal` is given. Codes are no numbers: neither
    `007`, nor `1e2`, which may stand among identifiers of the same length such as `100`.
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
    # Beside whole numbers, points that always have three digits after them part the thousands.
    first = cells[:_CELLS_FOR_GROUPING]
    pointed = [cell for cell in first if "." in cell]
    are_grouped = 0 < len(pointed) < len(first) and all(cell[-4:-3] == "." for cell in pointed)
    if not are_grouped:
        with suppress(ValueError):
            return list(map(float, cells))
    bare = [re.sub(FOOTNOTE, "", cell) for cell in cells]
    bare = [re.sub(around_number(unit), r"\1\2", cell) if unit else cell for cell in bare]
    bare = [re.sub(NEGATIVE, r"-\1\2", cell) for cell in bare]

    def cells_that_allow(mark: str) -> int:
        return sum(bool(re.match(NUMBER[mark], cell)) for cell in bare[:_CELLS_FOR_DECIMAL_MARK])

    mark = max(",." if are_grouped else ".,", key=cells_that_allow)  # The first wins a tie.
    return [float(_as_python(cell, mark)) for cell in bare]


def _as_python(number: str, decimal: str) -> str:
    digits = re.sub(f"[{THOUSANDS[decimal]}{SPACERS}]", "", number)
    return re.sub(f"[{MINUS}]", "-", digits).replace(",", ".")
