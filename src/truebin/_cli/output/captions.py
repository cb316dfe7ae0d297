"""Words what a picture says about a histogram, beside its bins."""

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
    if result.group is None:
        return result.name
    return f"{result.name}{' in' if options.compare else ','} {group_label(result, options)}"


def group_values(result: Result) -> list[str]:
    return list(map(str, result.group if isinstance(result.group, list) else [result.group]))


def group_label(result: Result, options: Options) -> str:
    if options.compare:
        return str(result.group)
    return ", ".join(map(" = ".join, zip(options.by, group_values(result), strict=True)))


def apart_label(apart: Apart) -> str:
    return apart.reason or f"{share_label(apart.share or 0, is_fine=True)} apart"


def unit_label(result: Result) -> str:
    """Names the unit of its numbers or the clock of its times, if it has one."""
    zone = result.type.zone
    return result.type.unit or (name_of_zone(zone) if zone else "")


def spelled(result: Result, values: tuple[float, ...]) -> list[str]:
    """Spells some values so that they differ from one another, and from the result's extremes."""
    least_digits = 4 if result.noun in ("tensor", "array") and not result.quantiles else 6
    others = [*(result.extremes or ()), *(result.bulk or ()), *result.quantiles.values()]
    return value_labels([*values, *others], result.type, least_digits)[: len(values)]


def remarks(result: Result, options: Options) -> list[str]:
    """Lists what no bin shows. A census says more of it than the counts outside do."""
    outside, census, shares = result.outside, result.census, {}
    if census:
        missing = "NaN" if result.noun != "column" else "missing"
        shares = {"zeros": census.zeros, missing: census.missing, "inf": census.infinities}
        has_ends = options.has_stated_ends or result.bulk
        outside = {where: n for where, n in outside.items() if where != "missing" and has_ends}
    reaches = {}
    if result.bulk and result.extremes:
        low, high = spelled(result, result.extremes)
        reaches["below"] = f" (down to {low})" * (result.extremes[0] < result.bulk[0])
        reaches["above"] = f" (up to {high})" * (result.extremes[1] > result.bulk[1])
    found = [
        f"{count_label(n)} {where}{reaches.get(where, '')}" for where, n in outside.items() if n
    ]
    return found + [f"{share_label(n / result.size)} {what}" for what, n in shares.items() if n]


def filled(text: str, width: int, length: Callable[[str], int] = len) -> list[str]:
    """Breaks it into lines after commas, and between words where that is not enough."""
    lines = [""]
    for phrase in re.split("(?<=,)(?= )", text):
        for part in [phrase] if length(phrase) <= width else re.split(r"(?<=\S)(?= )", phrase):
            if length(lines[-1] + part) <= width or not lines[-1]:
                lines[-1] += part
            else:
                lines.append(part[1:])
    return lines


def size_label(result: Result) -> str:
    if isinstance(result.size, int):
        return counted(result.size, "value")
    return f"a weight of {count_label(result.size)}"


def summary(result: Result, options: Options) -> str:
    unit = unit_label(result)
    parts = [result.type.spelled + (f" in {unit}" if unit else ""), size_label(result)]
    parts += remarks(result, options)
    if result.has_labels:
        parts.append(counted(int(np.count_nonzero(result.counts)), "label"))
    elif result.extremes and (result.census or not options.has_stated_ends):
        low, high = spelled(result, result.extremes)
        parts.append(f"all {low}" if low == high else f"from {low} to {high}")
    parts += ["absolute"] * result.axis.coordinate.absolute
    parts += [f"weighted by {options.weights}"] * (options.weights is not None)
    return ", ".join(parts)


def quantile_labels(result: Result) -> list[str]:
    known = {float(q): value for q, value in result.quantiles.items() if not math.isnan(value)}
    pairs = zip(known, spelled(result, tuple(known.values())), strict=True)
    return [f"p{q * 100:.10g} {'about ' * result.are_estimates}{label}" for q, label in pairs]


def statistic_name(statistic: StatisticValues) -> str:
    (name, of), unit = statistic.asked, statistic.type.unit
    unit = name_of_zone(zone) if (zone := statistic.type.zone) else unit
    return f"{name} of {of}" + f" in {unit}" * bool(unit and name not in ("count", "var"))


def count_name(options: Options) -> str:
    return "count" if options.weights is None else f"sum of {options.weights}"


def height_name(result: Result, options: Options) -> str:
    if result.statistic is not None:
        return statistic_name(result.statistic)
    return count_name(options) if result.apart is None else "share"


def basis_label(statistic: StatisticValues) -> str:
    """Says on how many values the statistic rests in the bins that have one."""
    counts = statistic.counts[statistic.counts > 0].tolist() or [0]
    fewest = f"{min(counts):,} to " * (min(counts) < max(counts))
    return f"{fewest}{counted(max(counts), 'value')} in a bin"
