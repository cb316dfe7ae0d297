"""Parses the command line into `Options`, and refuses flags that cannot go together."""

from __future__ import annotations

import argparse
import codecs
import datetime
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple, NoReturn

from truebin._arrays.times import zone_named
from truebin._cli.bounds import Bound, read_bounds, read_edges, read_width
from truebin._cli.messages import UsageError
from truebin._core import MAX_BINS, VERSION
from truebin._quantiles import shares
from truebin._storage.statistics import STATISTICS

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_NEGATIVE = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)
_STATISTICS = ", ".join([*STATISTICS, "median", "p99"])
_TAKE_NEGATIVES = {"-b", "--bins", "--width", "--tz"}
_PERIODS = ("minute", "hour", "day", "week", "month", "quarter", "year")


@dataclass(frozen=True)
class TextOptions:
    """The flags that tell the readers how to read a table. None leaves a choice to detection."""

    delimiter: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    header: int | None = None
    rows: range = range(1, sys.maxsize)
    sheet: str | None = None
    missing: Sequence[str] = ()
    skip_bad: bool = False
    # The columns that any flag names. They help to find the sheet, and the row of column names.
    asked: Sequence[str] = ()


class Statistic(NamedTuple):
    """One value of --stat, such as mean:price: a statistic's `name`, and the column it is `of`."""

    name: str
    of: str

    def __str__(self) -> str:
        return f"{self.name}:{self.of}"


@dataclass(frozen=True)
class Options:
    """The parsed command line. docs/command.md describes the flags."""

    files: list[str]
    columns: list[str]
    bins: int | Literal["nice"] | list[Bound] | None
    width: Bound | None
    log: bool
    every: str | None
    zone: datetime.tzinfo | None
    absolute: bool
    range: tuple[Bound, Bound] | None
    clamp: bool
    closed: str
    weights: str | None
    pool: bool
    by: list[str]
    compare: bool
    stats: list[Statistic]
    quantiles: dict[str, float]  # Each probability, keyed by the text that was typed for it.
    json: bool
    plot: Path | None
    save: Path | None
    threads: int | None
    text: TextOptions
    given: frozenset[str]  # The long names of the flags that were typed.

    @property
    def has_stated_ends(self) -> bool:
        """Whether --range or listed edges say where the bins begin and end."""
        return self.range is not None or isinstance(self.bins, list)

    @property
    def has_default_bins(self) -> bool:
        """Whether no flag chooses the bins or their range."""
        return not self.given & {"--bins", "--range", "--width", "--log", "--every"}

    @property
    def bounds(self) -> list[Bound]:
        """The listed edges, or the two bounds of --range, or else an empty list."""
        return self.bins if isinstance(self.bins, list) else [*(self.range or ())]


class _Once(argparse.Action):
    """An action that stores a flag's value, and refuses a second, different value."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest)
        if earlier is not None and str(earlier) != str(values):
            parser.error(f"{self.option_strings[-1]} takes one value, but is given twice")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    """A parser that raises `UsageError` instead of exiting, and whose default action is `_Once`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.register("action", None, _Once)

    def flags_in(self, values: dict[str, Any]) -> frozenset[str]:
        """Returns the long names of the flags that were typed, judging by the parsed values."""
        return frozenset(
            action.option_strings[-1]
            for action in self._actions
            if action.option_strings
            and action.dest in values
            and values[action.dest] is not action.default
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see truebin --help)")


def parse(arguments: Sequence[str]) -> Options:
    """Returns the options that the arguments state, or raises `UsageError`."""
    parser = _parser()
    values = vars(parser.parse_intermixed_args(_with_values_shielded(arguments)))
    given = parser.flags_in(values)
    for name in ("columns", "by", "stats", "missing"):
        values[name] = list(dict.fromkeys(values[name] or ()))  # Drops repeats.
    values["asked"] = [*values["columns"], *values["by"], *(stat.of for stat in values["stats"])]
    if values["weights"]:
        values["asked"].append(values["weights"])
    values["rows"] = values["rows"] or TextOptions.rows
    values["closed"] = values["closed"] or "left"
    values["quantiles"] = {word: float(word) for word in values["quantiles"] or ()}
    if values["range"]:
        values["range"] = read_bounds(*values["range"], may_be_equal=not values["clamp"])
    text = TextOptions(**{field.name: values.pop(field.name) for field in fields(TextOptions)})
    options = Options(**values, text=text, given=given)
    if conflict := _conflict_in(options):
        parser.error(conflict)
    return options


def _conflict_in(options: Options) -> str | None:
    """Returns the message for the first combination of flags that makes no sense, if any."""
    if options.bins and (options.width is not None or options.every):
        return "--bins cannot go with --width or --every"
    if options.log and not isinstance(options.bins, int | None):
        return "--log takes only a number as --bins: the most"
    if isinstance(options.bins, list) and options.range:
        return "--range cannot go with listed edges"
    if options.by and options.compare:
        return "--by cannot go with --compare"
    if options.compare and len(options.files) < 2:
        return "--compare needs two or more files"
    if options.compare and len(set(options.files)) < len(options.files):
        return "--compare needs different files"
    if options.save and (options.by or options.compare):
        return "--save writes one histogram, so it cannot go with --by or --compare"
    if options.text.dates in ("epoch", "serial") and not options.every:
        return f"--dates {options.text.dates} is for the columns that --every bins"
    if options.files.count("-") > 1:
        return "standard input can be read only once"
    return None


def _parser() -> _Parser:
    parser = _Parser(
        "truebin",
        description="Draw a histogram of each numeric column, tensor or array in the files.",
        epilog="Reads .npy, .npz, safetensors, Parquet, Arrow, CSV, TSV, JSON Lines, JSON arrays, "
        "workbooks, plain numbers and saved histograms, also compressed, and folders of them. "
        "Series of the same name in several files are one data set.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a file or a folder; - is standard input")
    add("--version", action="version", version=f"truebin {VERSION}")
    add(
        "-c",
        "--column",
        dest="columns",
        action="append",
        metavar="NAME",
        help="a column, tensor or array, or a glob such as '*.weight'; may be repeated",
    )
    add("--threads", type=_positive, metavar="N", help="default: all cores")

    bins = parser.add_argument_group("bins")
    add = bins.add_argument
    add(
        "-b",
        "--bins",
        type=_bins,
        metavar="N",
        help="a number, 'nice', or edges such as 1,10,100; default: nice in pictures, else 20",
    )
    add(
        "-r",
        "--range",
        nargs=2,
        metavar=("LO", "HI"),
        help="numbers, ISO times, or durations such as 90s; default: minimum and maximum",
    )
    add_exclusive = bins.add_mutually_exclusive_group().add_argument
    add_exclusive(
        "--width", type=read_width, metavar="W", help="of each bin: a number or a duration"
    )
    add_exclusive("--log", action="store_true", help="bins of one ratio")
    add_exclusive("--every", choices=_PERIODS, metavar="UNIT", help=", ".join(_PERIODS))
    add("--abs", dest="absolute", action="store_true", help="bin the absolute values")
    add("--clamp", action="store_true", help="count values outside the range in the outer bins")
    add("--closed", choices=("left", "right"), help="the edge that a bin includes")
    add("--tz", dest="zone", type=_zone, help="the clock of times, such as Europe/Paris or UTC")

    add = parser.add_argument_group("what is counted").add_argument
    add("--weights", metavar="NAME", help="sum this series instead of counting")
    add("--pool", action="store_true", help="join all selected series into one histogram")
    add(
        "--by",
        action="append",
        metavar="NAME",
        help="one histogram for each value of this column; may be repeated",
    )
    add("--compare", action="store_true", help="one for each file, and how far they lie apart")
    add(
        "--stat",
        dest="stats",
        action="append",
        type=_statistic,
        metavar="mean:NAME",
        help=f"in each bin: {_STATISTICS}; may be repeated",
    )
    add("--quantiles", action="extend", type=_probabilities, metavar="0.5,0.99", help="exact")
    add(
        "--missing",
        action="append",
        type=str.strip,
        metavar="TEXT",
        help="one more cell or number that means missing; may be repeated",
    )

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of bars")
    add("--plot", type=_plot_path, metavar="OUT.png", help="also draw into a PNG, SVG or PDF file")
    add("--save", type=_output_path, metavar="OUT.json", help="also write for Histogram.load")

    add = parser.add_argument_group("tables, where detection cannot tell").add_argument
    add("--skip-bad", action="store_true", help="skip uneven rows; unreadable cells are missing")
    add("--rows", type=_rows, metavar="FIRST:LAST", help="lines to read")
    add("--header", type=_row, metavar="ROW", help="the row that holds the names; 0 for none")
    add("--sheet", metavar="NAME", help="of a workbook, or an array in a JSON document")
    add("--delimiter", type=_delimiter, metavar="C", help="one character, 'tab' or 'space'")
    add("--decimal", choices=(".", ","), metavar="C", help="the decimal mark, '.' or ','")
    add(
        "--dates",
        choices=("dmy", "mdy", "ymd", "epoch", "serial"),
        help="the order of day, month and year. With --every, ymd also reads 20310129, epoch "
        "reads the time since 1970, and serial the days of a spreadsheet",
    )
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1251 or utf-16-le")
    return parser


def _with_values_shielded(arguments: Sequence[str]) -> list[str]:
    """Puts a space before each value that argparse might take for a flag, such as -1e-3.

    The functions that parse the values strip the space again.
    """

    def needs_shield(index: int, word: str) -> bool:
        last_two = arguments[max(index - 2, 0) : index]
        previous = last_two[-1] if last_two else None
        if previous == "--missing":  # It takes any text but a long flag.
            return not re.match("--[a-z]", word)
        may_be_negative = previous in _TAKE_NEGATIVES or "-r" in last_two or "--range" in last_two
        return may_be_negative and _NEGATIVE.match(word) is not None

    return [
        f" {word}" if needs_shield(index, word) else word for index, word in enumerate(arguments)
    ]


def _whole_number(text: str, least: int) -> int:
    if not (text.isdecimal() and len(text) < 19 and int(text) >= least):
        raise argparse.ArgumentTypeError(f"must be a whole number from {least} up, not {text!r}")
    return int(text)


def _positive(text: str) -> int:
    return _whole_number(text, 1)


def _row(text: str) -> int:
    return _whole_number(text, 0)


def _rows(text: str) -> range:
    """Parses FIRST:LAST into a range of line numbers. Lines count from 1, and LAST is included."""
    first, colon, last = text.partition(":")
    rows = range(_positive(first or "1"), _positive(last) + 1 if last else sys.maxsize)
    if not (colon and rows):
        raise argparse.ArgumentTypeError(f"takes lines as in 5:20, 5: or :20, not {text!r}")
    return rows


def _bins(text: str) -> int | str | list[Bound]:
    if text == "nice":
        return text
    if "," in text:
        return read_edges(text)
    if _positive(text.strip()) > MAX_BINS:
        raise argparse.ArgumentTypeError(f"the limit is 2**28, not {text}")
    return int(text)


def _statistic(text: str) -> Statistic:
    name, _, of = text.partition(":")
    with suppress(ValueError):  # For a percentile beyond 100.
        if of and (name in STATISTICS or shares.named(name)):
            return Statistic(name, of)
    raise argparse.ArgumentTypeError(
        f"takes one of {_STATISTICS} and a name, as in mean:price, not {text!r}"
    )


def _probabilities(text: str) -> list[str]:
    """Checks the value of --quantiles, and returns each probability as it was typed."""
    words = [word.strip() for word in text.split(",")]
    if not all(re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-\d+)?", w) and float(w) <= 1 for w in words):
        raise argparse.ArgumentTypeError(f"takes numbers from 0 to 1, as in 0.5,0.99, not {text!r}")
    return words


def _zone(text: str) -> datetime.tzinfo:
    with suppress(KeyError, ValueError, OSError):
        if zone := zone_named(text.strip()):
            return zone
    raise argparse.ArgumentTypeError(f"{text!r} is no zone such as Europe/Paris, UTC or +09:00")


def _output_path(text: str) -> Path:
    path = Path(text)
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{text!r} is a folder")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {str(path.parent)!r}")
    return path


def _plot_path(text: str) -> Path:
    if Path(text).suffix.lower() not in _PLOT_SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text!r} must end in .png, .svg or .pdf")
    return _output_path(text)


def _delimiter(text: str) -> str:
    letter = _DELIMITER_NAMES.get(text.lower(), text)
    if len(letter) != 1 or not letter.isascii() or letter.isalnum() or letter in '"\r\n.+-':
        raise argparse.ArgumentTypeError(f"{text!r} cannot separate cells")
    return letter


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, UnicodeError):
        raise argparse.ArgumentTypeError(f"{text!r} is no known text encoding") from None
    return codecs.lookup(text).name
