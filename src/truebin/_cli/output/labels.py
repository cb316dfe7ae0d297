"""Edges and counts as text, no longer than it takes to tell them apart."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli.messages import counted
from truebin._cli.tally import Result

_TOLERANCE = 0.05  # Of a bin's width: how far from its edge a label may lie.
_SPARE_DIGITS = 1  # Spent where they make all labels exact: 0.25 rather than 0.2.
_TIME_UNITS = ("D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as")


def edge_labels(edges: Array) -> list[str]:
    if edges.dtype.kind in "mM":
        return _time_labels(edges)
    values = edges.tolist()
    slack = min(b * _TOLERANCE - a * _TOLERANCE for a, b in pairwise(values))
    spellings = _spellings(values)
    for labels in spellings:
        if all(abs(float(x) - value) <= slack for x, value in zip(labels, values, strict=True)):
            break
    for longer in (labels, *(next(spellings, labels) for _ in range(_SPARE_DIGITS))):
        with np.errstate(over="ignore"):
            if (np.array(list(map(float, longer))).astype(edges.dtype) == edges).all():
                return longer
    return labels


def count_label(count: float) -> str:
    return f"{count:,}" if isinstance(count, int) else f"{count:,.6g}"


def outside(result: Result) -> list[str]:
    return [f"{count_label(count)} {where}" for where, count in result.outside.items() if count]


def summary(result: Result) -> str:
    return ", ".join([result.dtype, counted(result.size, "value"), *outside(result)])


def _spellings(values: list[float]) -> Iterator[list[str]]:
    """With ever more digits; the last is exact."""
    largest = max(abs(values[0]), abs(values[-1]))
    if 1e-4 <= largest < 1e9 or (1 <= largest < 1e20 and values[-1] - values[0] < largest / 1e6):
        yield from ([f"{value:z.{digits}f}" for value in values] for digits in range(22))
    for digits in range(17):
        yield [f"{value:.{digits}e}".replace("e+", "e") if value else "0" for value in values]


def _time_labels(edges: Array) -> list[str]:
    """In the coarsest unit that is still fine beside the width of a bin."""
    own, _ = np.datetime_data(edges.dtype)
    width = min(b - a for a, b in pairwise(edges.view(np.int64).tolist()))
    is_time = edges.dtype.kind == "M"
    for unit in _TIME_UNITS[: _TIME_UNITS.index(own)] if own in _TIME_UNITS else ():
        if is_time and unit == "h":
            continue  # An hour without its minutes does not read as a time.
        try:
            coarse = edges.astype(f"{edges.dtype.kind}8[{unit}]")
        except OverflowError:
            continue
        if (edges - coarse).view(np.int64).max() <= width * _TOLERANCE:
            edges, own = coarse, unit
            break
    if is_time:
        return [text.replace("T", " ") for text in np.datetime_as_string(edges).tolist()]
    step = np.datetime_data(edges.dtype)[1]
    name = {"m": "min", "generic": ""}.get(own, own)
    return [f"{ticks * step}{name}" for ticks in edges.view(np.int64).tolist()]
