"""Words what a picture says about a histogram, beside its bins."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from truebin._cli.messages import counted
from truebin._cli.options import Options
from truebin._cli.output.intervals import in_zone, time_labels, zone_of
from truebin._cli.result import Result


def count_label(count: float) -> str:
    if isinstance(count, int):
        return f"{count:,}"
    return f"{count:,.0f}" if 1e5 <= abs(count) < 1e15 else f"{count:,.6g}"


def share_label(share: float) -> str:
    """Says 0% and 100% only where that is exact."""
    if share in (0, 1) or 0.0995 <= share < 0.995:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def value_labels(values: list[Any], result: Result) -> list[str]:
    """Spells numbers or ticks, with enough digits to tell them apart."""
    if (time := result.summary.time) is not None:
        ticks = [in_zone(one, result) for one in values]
        low, high = result.extremes or (0, 0)
        label = time_labels(ticks, time, (high - low) // 1000)
        return [label(one, False) for one in ticks]
    if result.summary.is_whole:
        return [str(int(one)) for one in values]
    # A table's short decimals were typed, and rounding would only make them wrong.
    are_typed = result.summary.noun == "column" and all(float(f"{x:.6g}") == x for x in values)
    for digits in range(6 if are_typed else 4, 18):
        labels = [f"{x:z.0f}" if 10**digits <= abs(x) < 1e9 else f"{x:z.{digits}g}" for x in values]
        if len({*labels}) == len({*values}):
            break
    return [label.replace("e+", "e") for label in labels]


def title(result: Result, options: Options) -> str:
    if result.group is None:
        return result.name
    return (
        f"{result.name} in {result.group}"
        if options.compare
        else f"{result.name}, {group_label(result, options)}"
    )


def group_label(result: Result, options: Options) -> str:
    return str(result.group) if options.compare else f"{options.by} = {result.group}"


def remarks(result: Result, options: Options) -> list[str]:
    """Lists what no bin shows. A census says more of it than the counts outside do."""
    outside, census = result.outside, result.census
    shares = {}
    if census:
        missing = "NaN" if result.summary.noun != "column" else "missing"
        shares = {"zeros": census.zeros, missing: census.missing, "inf": census.infinities}
        outside = {k: n for k, n in outside.items() if k != "missing" and options.has_stated_ends}
    found = [f"{count_label(count)} {where}" for where, count in outside.items() if count]
    return found + [f"{share_label(n / result.size)} {what}" for what, n in shares.items() if n]


def filled(text: str, width: int, length: Callable[[str], int] = len) -> list[str]:
    """Breaks it into lines after commas, as far as that is enough."""
    lines = [""]
    for phrase in re.split("(?<=,)(?= )", text):
        if length(lines[-1] + phrase) <= width or not lines[-1]:
            lines[-1] += phrase
        else:
            lines.append(phrase[1:])
    return lines


def summary(result: Result, options: Options) -> str:
    summary, zone = result.summary, zone_of(result)
    unit = summary.unit or zone
    parts = [summary.type_names + (f" in {unit}" if unit else ""), counted(result.size, "value")]
    parts += remarks(result, options)
    if result.has_labels:
        parts.append(counted(int(np.count_nonzero(result.counts)), "label"))
    elif result.extremes and (result.census or not options.has_stated_ends):
        low, high = value_labels(list(result.extremes), result)
        parts.append(f"all {low}" if low == high else f"from {low} to {high}")
    parts += ["absolute"] * options.absolute
    parts += [f"weighted by {options.weights}"] * (options.weights is not None)
    return ", ".join(parts)


def quantile_labels(result: Result) -> list[str]:
    known = {float(q): x for q, x in result.quantiles.items() if x is not None}
    labels = value_labels(list(known.values()), result) if known else []
    return [f"p{share * 100:.10g} {label}" for share, label in zip(known, labels, strict=True)]


def height_name(options: Options) -> str:
    if options.stat:
        return f"{options.stat.name} of {options.stat.of}"
    return "count" if options.weights is None else f"sum of {options.weights}"


def statistic_labels(values: list[float | None]) -> list[str]:
    """Gives all of them the same decimals, so that they line up."""
    known = [one for one in values if one is not None]
    largest = max(map(abs, known), default=0)
    decimals = (
        0 if all(one % 1 == 0 for one in known) else max(3 - math.floor(math.log10(largest)), 0)
    )
    form = f"z,.{decimals}f" if decimals < 8 and largest < 1e15 else ".3e"
    return ["" if one is None else format(one, form) for one in values]
