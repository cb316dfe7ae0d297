"""The command line."""

from __future__ import annotations

import argparse
import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from truebin._cli.bounds import Bound, read_bounds
from truebin._cli.messages import UsageError
from truebin._core import MAX_BINS, VERSION

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_NEGATIVE = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)


@dataclass(frozen=True)
class TextOptions:
    """None leaves it to detection."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None


@dataclass(frozen=True)
class Options:
    files: list[str]
    columns: list[str]
    bins: int
    range: tuple[Bound, Bound] | None
    clamp: bool
    closed: str
    weights: str | None
    pool: bool
    json: bool
    plot: Path | None
    save: Path | None
    threads: int | None
    text: TextOptions


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see truebin --help)")


def parse(arguments: Sequence[str]) -> Options:
    parser = _parser()
    given = vars(parser.parse_intermixed_args(_with_bounds_shielded(arguments)))
    text = TextOptions(*map(given.pop, ("delimiter", "decimal", "encoding", "header")))
    if given["range"] is not None:
        given["range"] = read_bounds(*given["range"], may_be_equal=not given["clamp"])
    options = Options(**given, text=text)
    if options.files.count("-") > 1:
        parser.error("standard input can be read only once")
    return options


def _parser() -> _Parser:
    parser = _Parser(
        "truebin",
        description="Draw a histogram of each numeric column, tensor or array in the files.",
        epilog="Reads .npy, .npz, safetensors, Parquet, Arrow, CSV, TSV, JSON Lines and plain "
        "numbers, also compressed. Series of the same name in several files are one data set.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="- is standard input")
    add("--version", action="version", version=f"truebin {VERSION}")
    add(
        "-c",
        "--column",
        dest="columns",
        action="append",
        default=[],
        metavar="NAME",
        help="a column, tensor or array, or a glob such as '*.weight'; may be repeated",
    )
    add("-b", "--bins", type=_bin_count, default=20, metavar="N", help="default: 20")
    add(
        "-r",
        "--range",
        nargs=2,
        metavar=("LO", "HI"),
        help="numbers, ISO times, or durations such as 90s; default: minimum and maximum",
    )
    add("--clamp", action="store_true", help="count values outside the range in the outer bins")
    add("--closed", choices=("left", "right"), default="left", help="the edge that a bin includes")
    add("--weights", metavar="NAME", help="sum this series instead of counting")
    add("--pool", action="store_true", help="join all selected series into one histogram")
    add("--threads", type=_positive, metavar="N", help="default: all cores")

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of bars")
    add("--plot", type=_plot_path, metavar="OUT.png", help="also draw into a PNG, SVG or PDF file")
    add("--save", type=_output_path, metavar="OUT.json", help="also write for Histogram.load")

    add = parser.add_argument_group("text files, where detection cannot tell").add_argument
    add("--delimiter", type=_delimiter, metavar="C", help="one character, 'tab' or 'space'")
    add("--decimal", choices=(".", ","), metavar="C", help="the decimal mark, '.' or ','")
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1251 or utf-16-le")
    add("--header", type=_row, metavar="ROW", help="the row that holds the names; 0 for none")
    return parser


def _with_bounds_shielded(arguments: Sequence[str]) -> list[str]:
    """argparse takes -1e-3 for a flag, but not with a space before it."""
    return [
        f" {word}"
        if _NEGATIVE.match(word) and {"-r", "--range"} & {*arguments[max(at - 2, 0) : at]}
        else word
        for at, word in enumerate(arguments)
    ]


def _whole(text: str, least: int) -> int:
    if not (text.isdecimal() and len(text) < 20 and int(text) >= least):
        raise argparse.ArgumentTypeError(f"must be a whole number from {least} up, not {text!r}")
    return int(text)


def _positive(text: str) -> int:
    return _whole(text, 1)


def _row(text: str) -> int:
    return _whole(text, 0)


def _bin_count(text: str) -> int:
    if _positive(text) > MAX_BINS:
        raise argparse.ArgumentTypeError(f"the limit is 2**28, not {text}")
    return int(text)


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
