"""Builds the text around a histogram, such as its title, for the terminal and for plots."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

import numpy as np

from truebin._arrays.times import name_of_zone
from truebin._cli.digits import count_label, share_label, value_labels
from truebin._cli.messages import counted
from truebin._cli.options import Options
from truebin._cli.result import Apart, Result, StatisticValues


def title(result: Result, options: Options) -> str:
    """Returns a title such as "price", "price in a.csv" or "price, city = Rome"."""
    if result.group is None:
        return result.name
    if options.compare:
        return f"{result.name} in {group_label(result, options)}"
    return f"{result.name}, {group_label(result, options)}"


def group_values(result: Result) -> list[str]:
    """Returns the group's value in each column of --by, or the compared file, as text."""
    return list(map(str, result.group if isinstance(result.group, list) else [result.group]))


def group_label(result: Result, options: Options) -> str:
    """Names the compared file, or the group as in "city = Rome, year = 2013"."""
    if options.compare:
        return str(result.group)
    pairs = zip(options.by, group_values(result), strict=True)
    return ", ".join(f"{column} = {value}" for column, value in pairs)


def apart_label(apart: Apart) -> str:
    return apart.reason or f"{share_label(apart.share or 0, is_fine=True)} apart"


def unit_label(result: Result) -> str:
    """Returns the unit of a result's numbers or the zone of its times, or an empty string."""
    zone = result.type.zone
    return result.type.unit or (name_of_zone(zone) if zone else "")


def spelled(result: Result, values: tuple[float, ...]) -> list[str]:
    """Formats values with enough digits to differ from each other and from the result's own.

    The result's own values are its extremes, the ends of its bulk, and its quantiles.
    """
    least_digits = 4 if result.noun in ("tensor", "array") and not result.quantiles else 6
    others = [*(result.extremes or ()), *(result.bulk or ()), *result.quantiles.values()]
    return value_labels([*values, *others], result.type, least_digits)[: len(values)]


def remarks(result: Result, options: Options) -> list[str]:
    """Returns phrases on the values that the bars do not show, such as "41 below" or "2% zeros".

    With a census, missing and infinite values are given as shares. The counts below and above are
    then given only if the bins can have left out finite values.
    """
    outside = result.outside
    census_counts = {}
    if census := result.census:
        missing = "missing" if result.noun == "column" else "NaN"
        census_counts = {"zeros": census.zeros, missing: census.missing, "inf": census.infinities}
        if options.has_stated_ends or result.bulk:
            outside = {"below": outside["below"], "above": outside["above"]}
        else:
            outside = {}
    how_far = {}
    if result.bulk and result.extremes:
        low, high = spelled(result, result.extremes)
        if result.extremes[0] < result.bulk[0]:
            how_far["below"] = f" (down to {low})"
        if result.extremes[1] > result.bulk[1]:
            how_far["above"] = f" (up to {high})"
    phrases = [
        f"{count_label(count)} {where}{how_far.get(where, '')}"
        for where, count in outside.items()
        if count
    ]
    phrases += [
        f"{share_label(count / result.size)} {what}"
        for what, count in census_counts.items()
        if count
    ]
    return phrases


def wrap(text: str, width: int, length: Callable[[str], int] = len) -> list[str]:
    """Breaks text into lines: after commas, and between words where that is not enough.

    `length` measures a piece of text. A word that is longer than `width` is not broken.
    """
    lines = [""]
    for phrase in re.split("(?<=,)(?= )", text):
        parts = [phrase] if length(phrase) <= width else re.split(r"(?<=\S)(?= )", phrase)
        for part in parts:
            if length(lines[-1] + part) <= width or not lines[-1]:
                lines[-1] += part
            else:
                lines.append(part[1:])  # Without the space before it.
    return lines


def size_label(result: Result) -> str:
    if isinstance(result.size, int):
        return counted(result.size, "value")
    return f"a weight of {count_label(result.size)}"


def summary(result: Result, options: Options) -> str:
    """Returns the line after the title, such as "float64, 336,776 values, 41 below"."""
    unit = unit_label(result)
    parts = [result.type.spelled + (f" in {unit}" if unit else ""), size_label(result)]
    parts += remarks(result, options)
    if result.has_labels:
        parts.append(counted(int(np.count_nonzero(result.counts)), "label"))
    elif result.extremes and (result.census or not options.has_stated_ends):
        low, high = spelled(result, result.extremes)
        parts.append(f"all {low}" if low == high else f"from {low} to {high}")
    if result.axis.coordinate.absolute:
        parts.append("absolute")
    if options.weights is not None:
        parts.append(f"weighted by {options.weights}")
    return ", ".join(parts)


def quantile_labels(result: Result) -> list[str]:
    """Returns a phrase such as "p99 191" for each quantile that has a value."""
    known = {float(q): value for q, value in result.quantiles.items() if not math.isnan(value)}
    labels = spelled(result, tuple(known.values()))
    about = "about " if result.are_estimates else ""
    return [f"p{q * 100:.10g} {about}{label}" for q, label in zip(known, labels, strict=True)]


def statistic_name(statistic: StatisticValues) -> str:
    """Returns a phrase such as "mean of price in $"."""
    name, column = statistic.asked
    zone = statistic.type.zone
    unit = name_of_zone(zone) if zone else statistic.type.unit
    if unit and name not in ("count", "var"):  # These two are not in the column's unit.
        return f"{name} of {column} in {unit}"
    return f"{name} of {column}"


def count_name(options: Options) -> str:
    return "count" if options.weights is None else f"sum of {options.weights}"


def height_name(result: Result, options: Options) -> str:
    """Says what the heights of the bars stand for."""
    if result.statistic is not None:
        return statistic_name(result.statistic)
    return count_name(options) if result.apart is None else "share"


def basis_label(statistic: StatisticValues) -> str:
    """Says from how many values a statistic was computed, as in "3 to 80 values in a bin"."""
    counts = statistic.counts[statistic.counts > 0].tolist() or [0]
    fewest = f"{min(counts):,} to " if min(counts) < max(counts) else ""
    return f"{fewest}{counted(max(counts), 'value')} in a bin"
