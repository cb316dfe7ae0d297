"""Draws one line for each of many histograms: its type, its extremes, and a sparkline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment

from truebin._arrays.number_type import Array
from truebin._cli.digits import count_label, share_label, value_labels
from truebin._cli.options import Options
from truebin._cli.output import captions
from truebin._cli.output.canvas import DETAIL, NAME, SHORTEST_BAR, Canvas, Line, aligned, fitted
from truebin._cli.output.intervals import intervals
from truebin._cli.output.order import by_distance, by_statistic, shown_bins
from truebin._cli.result import Result

_LONGEST_SPARKLINE, _SHORTEST_NAME = 32, 16


def overview(
    series: Sequence[Sequence[Result]], options: Options, canvas: Canvas
) -> Iterator[Line]:
    """Groups stand indented under the name of their series, on its shared bins."""
    is_grouped = series[0][0].group is not None
    series = by_distance(series) if options.compare else series
    series = [own for groups in series for own in by_statistic(groups)]
    results = [one for groups in series for one in groups]
    names = [
        canvas.safe(f"  {', '.join(captions.group_values(one))}" if is_grouped else one.name)
        for one in results
    ]
    types = aligned([f"  {one.type.spelled}" * (not options.by) for one in results])
    sizes = aligned([f"  {count_label(one.size)}" for one in results])
    lows, highs = map(aligned, zip(*map(_ends, results), strict=True))
    # The extremes flank a sparkline only where it reaches from one to the other.
    fronts, backs = [f"  {low} " for low in lows], [f" {high}" for high in highs]
    if is_grouped or options.has_stated_ends:
        spans = (f"  {a} to {b}" if a.strip() else "" for a, b in zip(lows, highs, strict=True))
        fronts = aligned([f"{span * (not options.by)}  " for span in spans])
        backs = [""] * len(results)
    shown = [shown_bins(groups, options) for groups in series]
    remarks = [
        _remarks(one, bins, options)
        for groups, bins in zip(series, shown, strict=True)
        for one in groups
    ]

    # The size is the first to give way to the name. Then the sparkline does, and then the name.
    longest = max(map(cell_len, names))
    room = canvas.width - len(types[0] + fronts[0] + backs[0])
    shortest_spark = 2 * SHORTEST_BAR if is_grouped else SHORTEST_BAR
    spare = room - shortest_spark - min(longest, _SHORTEST_NAME)
    room -= max((len(one) + 2 for one in remarks if 0 < len(one) <= spare - 2), default=0)
    if not options.by and room - len(sizes[0]) - longest < 2 * SHORTEST_BAR:
        sizes = [""] * len(sizes)
    room -= len(sizes[0])
    most_bins = min(max(map(len, shown)), _LONGEST_SPARKLINE)
    spark_width = min(
        most_bins, max(room - longest, min(shortest_spark, max(room // 2, SHORTEST_BAR)))
    )
    name_width = min(longest, max(room - spark_width, 1))

    if options.has_stated_ends and not is_grouped:
        yield from canvas.wrapped(_about_bins(results[0]), DETAIL)
    texts = zip(names, types, sizes, fronts, backs, remarks, strict=True)
    for groups, bins in zip(series, shown, strict=True):
        if is_grouped:
            yield from canvas.heading(groups[0].name, _about_groups(groups, bins, options))
        scale = np.concatenate([one.heights[bins] for one in groups])
        scale = np.append(scale, 0) if groups[0].statistic is None else scale
        for result, (name, dtype, size, front, back, remark) in zip(groups, texts, strict=False):
            is_constant = back and front.strip() == back.strip()
            heights = result.heights[bins][: 0 if is_constant else None]
            line = [
                Segment(fitted(name, name_width), None if is_grouped else NAME),
                Segment(dtype, DETAIL),
                Segment(size + front),
                canvas.sparkline(heights, spark_width, scale if result.shares_scale else None),
                Segment(back),
                Segment(remark and f"  {canvas.safe(remark)}", DETAIL),
            ]
            if Segment.get_line_length(line) <= canvas.width:
                yield line
            else:
                yield Segment.adjust_line_length(line[:-1], canvas.width, pad=False)
                yield from canvas.wrapped(remark, DETAIL, indent=4)


def _ends(result: Result) -> list[str]:
    ends = result.bulk if result.bulk and result.group is None else result.extremes
    return captions.spelled(result, ends) if ends else ["", ""]


def _remarks(result: Result, bins: Array, options: Options) -> str:
    """Starts with the numbers that give a sparkline its scale."""
    parts = []
    if (statistic := result.statistic) is not None:
        name = captions.statistic_name(statistic) if result.group is None else statistic.asked.name
        if span := _span([result], bins):
            parts = [f"{name} {span}", captions.basis_label(statistic)]
    elif options.by and len(bins):
        parts = [f"peak {count_label(max(result.counts[bins].tolist(), key=abs))}"]
    if result.group is None and result.type.zone is not None:
        parts.append(f"in {captions.unit_label(result)}")
    return ", ".join(
        [*parts, *captions.quantile_labels(result), *captions.remarks(result, options)]
    )


def _span(groups: Sequence[Result], bins: Array) -> str:
    """Spells the lowest and the highest value that a statistic has in some bins."""
    statistics = [one.statistic for one in groups if one.statistic is not None]
    values = (one.values[at] for one in statistics for at in bins.tolist())
    if not (known := [value for value in values if value is not None and value == value]):
        return ""
    low, high = value_labels([min(known), max(known)], statistics[0].type, 4)
    return low if low == high else f"{low} to {high}"


def _about_groups(groups: Sequence[Result], bins: Array, options: Options) -> str:
    first, unit = groups[0], captions.unit_label(groups[0])
    parts = [f"by {' and '.join(options.by)}", first.type.spelled]
    if first.apart is not None:
        parts = [captions.apart_label(first.apart)]
    if first.has_labels:
        parts.append("labels " + " ".join(map(str, first.edges[bins])))
    else:
        parts.append(_about_bins(first) + f" in {unit}" * bool(unit))
    if first.statistic is not None:
        parts.append(f"{captions.height_name(first, options)} {_span(groups, bins)}".strip())
    elif first.apart is not None:
        highest = max(one.shares[bins].max(initial=0) for one in groups)
        parts.append(f"shares up to {share_label(highest)}")
    else:
        parts.append("each drawn up to its peak")
    return ", ".join(parts)


def _about_bins(result: Result) -> str:
    bins = intervals(result)
    return f"bins from {bins[0].low} to {bins[-1].high}"
