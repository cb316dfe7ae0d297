"""Draws one line for each of many histograms: its type, its extremes, and a sparkline."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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

_LONGEST_SPARKLINE = 32
_SHORTEST_NAME = 16  # Remarks move to a line of their own rather than leave a name fewer columns.


class _Row(NamedTuple):
    """The texts on one histogram's line. All but the name and the remarks are aligned already."""

    name: str
    dtype: str
    size: str
    front: str  # What stands before the sparkline, such as the minimum.
    back: str  # What stands after the sparkline: the maximum, or nothing.
    remarks: str


class _Layout(NamedTuple):
    name_width: int
    sparkline_width: int
    shows_size: bool


def overview(
    series: Sequence[Sequence[Result]], options: Options, canvas: Canvas
) -> Iterator[Line]:
    """Yields a line for each histogram.

    Groups and compared files stand indented, under a heading that describes their series.
    """
    is_grouped = series[0][0].group is not None
    if options.compare:
        series = by_distance(series)
    series = [copy for groups in series for copy in by_statistic(groups)]
    shown = [shown_bins(groups, options) for groups in series]
    rows = _rows(series, shown, is_grouped, options, canvas)
    layout = _layout(rows, max(map(len, shown)), is_grouped, options, canvas.width)

    if options.has_stated_ends and not is_grouped:
        yield from canvas.wrapped(_about_bins(series[0][0]), DETAIL)
    remaining_rows = iter(rows)
    for groups, bins in zip(series, shown, strict=True):
        if is_grouped:
            yield from canvas.heading(groups[0].name, _about_groups(groups, bins, options))
        scale = np.concatenate([result.heights[bins] for result in groups])
        if groups[0].statistic is None:
            scale = np.append(scale, 0)
        for result in groups:
            row = next(remaining_rows)
            is_constant = row.back and row.front.strip() == row.back.strip()
            sparkline = canvas.sparkline(
                np.zeros(0) if is_constant else result.heights[bins],
                layout.sparkline_width,
                scale if result.has_common_scale else None,
            )
            line = [
                Segment(fitted(row.name, layout.name_width), None if is_grouped else NAME),
                Segment(row.dtype, DETAIL),
                Segment(row.size + row.front if layout.shows_size else row.front),
                sparkline,
                Segment(row.back),
            ]
            yield from _with_remarks(line, row.remarks, canvas)


def _rows(
    series: Sequence[Sequence[Result]],
    shown: Sequence[Array],
    is_grouped: bool,
    options: Options,
    canvas: Canvas,
) -> list[_Row]:
    """Returns the texts for all the histograms. `shown` holds the shown bins of each series."""
    results = [result for groups in series for result in groups]
    blanks = [""] * len(results)
    if is_grouped:
        names = [f"  {', '.join(captions.group_values(result))}" for result in results]
    else:
        names = [result.name for result in results]
    # With --by, the heading names the type and the bins.
    dtypes = blanks if options.by else aligned([f"  {result.type.spelled}" for result in results])
    sizes = aligned([f"  {count_label(result.size)}" for result in results])
    lows, highs = map(aligned, zip(*map(_ends, results), strict=True))
    # The extremes flank a sparkline only where it reaches from one to the other.
    if options.by:
        fronts, backs = ["  "] * len(results), blanks
    elif is_grouped or options.has_stated_ends:
        spans = [
            f"  {low} to {high}  " if low.strip() else "  "
            for low, high in zip(lows, highs, strict=True)
        ]
        fronts, backs = aligned(spans), blanks
    else:
        fronts, backs = [f"  {low} " for low in lows], [f" {high}" for high in highs]
    remarks = [
        _remarks(result, bins, options)
        for groups, bins in zip(series, shown, strict=True)
        for result in groups
    ]
    return list(map(_Row, map(canvas.safe, names), dtypes, sizes, fronts, backs, remarks))


def _layout(
    rows: Sequence[_Row], most_bins: int, is_grouped: bool, options: Options, width: int
) -> _Layout:
    """Divides the terminal's width among the parts of a line.

    If room is short, the size is dropped first. Then the sparkline shrinks, and then the name.
    """
    first = rows[0]
    longest_name = max(cell_len(row.name) for row in rows)
    short_sparkline = 2 * SHORTEST_BAR if is_grouped else SHORTEST_BAR
    room = width - len(first.dtype + first.front + first.back)

    # Room is set aside for the longest remarks that can stay on their line.
    spare = room - short_sparkline - min(longest_name, _SHORTEST_NAME)
    remark_widths = [len(row.remarks) + 2 for row in rows if row.remarks]
    room -= max((needed for needed in remark_widths if needed <= spare), default=0)

    shows_size = bool(options.by) or room - len(first.size) - longest_name >= 2 * SHORTEST_BAR
    if shows_size:
        room -= len(first.size)
    shortest = min(short_sparkline, max(room // 2, SHORTEST_BAR))
    sparkline_width = min(most_bins, _LONGEST_SPARKLINE, max(room - longest_name, shortest))
    name_width = min(longest_name, max(room - sparkline_width, 1))
    return _Layout(name_width, sparkline_width, shows_size)


def _with_remarks(line: Line, remarks: str, canvas: Canvas) -> Iterator[Line]:
    """Yields a line with the remarks at its end, or below it if they do not fit there."""
    whole = [*line, Segment(f"  {canvas.safe(remarks)}" if remarks else "", DETAIL)]
    if Segment.get_line_length(whole) <= canvas.width:
        yield whole
    else:
        yield Segment.adjust_line_length(line, canvas.width, pad=False)
        yield from canvas.wrapped(remarks, DETAIL, indent=4)


def _ends(result: Result) -> list[str]:
    """Formats the two extremes on a histogram's line, which may be those of its bulk."""
    ends = result.bulk if result.bulk and result.group is None else result.extremes
    return captions.spelled(result, ends) if ends else ["", ""]


def _remarks(result: Result, bins: Array, options: Options) -> str:
    """Returns the text that ends a line. It starts with the scale of the sparkline, if needed."""
    parts = []
    if (statistic := result.statistic) is not None:
        name = captions.statistic_name(statistic) if result.group is None else statistic.asked.name
        if span := _span([result], bins):
            parts = [f"{name} {span}", captions.basis_label(statistic)]
    elif options.by and len(bins):
        parts = [f"peak {count_label(max(result.counts[bins].tolist(), key=abs))}"]
    if result.group is None and result.type.zone is not None:
        parts.append(f"in {captions.unit_label(result)}")
    parts += captions.quantile_labels(result)
    parts += captions.remarks(result, options)
    return ", ".join(parts)


def _span(groups: Sequence[Result], bins: Array) -> str:
    """Formats the lowest and the highest value of the groups' statistic in some bins."""
    statistics = [result.statistic for result in groups if result.statistic is not None]
    values = (statistic.values[index] for statistic in statistics for index in bins.tolist())
    known = [value for value in values if value is not None and not math.isnan(value)]
    if not known:
        return ""
    low, high = value_labels([min(known), max(known)], statistics[0].type, 4)
    return low if low == high else f"{low} to {high}"


def _about_groups(groups: Sequence[Result], bins: Array, options: Options) -> str:
    """Returns the details in a series' heading: its groups, its bins, and its sparklines' scale."""
    first = groups[0]
    if first.apart is None:
        parts = [f"by {' and '.join(options.by)}", first.type.spelled]
    else:
        parts = [captions.apart_label(first.apart)]
    if first.has_labels:
        parts.append("labels " + " ".join(map(str, first.edges[bins])))
    elif unit := captions.unit_label(first):
        parts.append(f"{_about_bins(first)} in {unit}")
    else:
        parts.append(_about_bins(first))
    if first.statistic is not None:
        parts.append(f"{captions.height_name(first, options)} {_span(groups, bins)}".strip())
    elif first.apart is not None:
        highest = max(result.shares[bins].max(initial=0) for result in groups)
        parts.append(f"shares up to {share_label(highest)}")
    else:
        parts.append("each drawn up to its peak")
    return ", ".join(parts)


def _about_bins(result: Result) -> str:
    bins = intervals(result)
    return f"bins from {bins[0].low} to {bins[-1].high}"
