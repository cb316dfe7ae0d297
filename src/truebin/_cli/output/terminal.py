"""Draws in the terminal: a bar for each bin, unless there are many histograms."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments

from truebin._arrays.number_type import Array
from truebin._cli.bounds import kind_of
from truebin._cli.digits import column_labels, count_label, share_label
from truebin._cli.messages import counted, listed
from truebin._cli.options import Options
from truebin._cli.output import captions
from truebin._cli.output.canvas import DETAIL, SHORTEST_BAR, Canvas, Line, aligned, fitted
from truebin._cli.output.intervals import intervals
from truebin._cli.output.order import by_series, shown_bins
from truebin._cli.output.overview import overview
from truebin._cli.result import MOST_IN_FULL, Result

_MOST_GROUPS_IN_FULL = 6


def draw(results: Sequence[Result], options: Options, passed_over: Sequence[str]) -> None:
    """Prints the picture, and below it the names of the series that hold no numbers."""
    console = Console()
    canvas = Canvas(shutil.get_terminal_size().columns, console.encoding)
    series = by_series(results)
    if len(results) > MOST_IN_FULL or max(map(len, series)) > _MOST_GROUPS_IN_FULL:
        lines = list(overview(series, options, canvas))
    else:
        lines = _all_in_full(series, options, canvas)
    if passed_over:
        names = listed(passed_over, len(passed_over))
        lines += [[], *canvas.wrapped(f"not numeric: {names}", DETAIL)]
    segments = (part for line in lines for part in (*line, Segment.line()))
    if console.no_color:
        segments = (Segment(part.text) for part in segments)
    # rich would exit by itself on a closed pipe, which the caller is to handle.
    with console.capture() as captured:
        console.print(Segments(segments), crop=False)
    sys.stdout.write(captured.get())


def _all_in_full(
    series: Sequence[Sequence[Result]], options: Options, canvas: Canvas
) -> list[Line]:
    """Draws every histogram with its bars, and leaves an empty line between two."""
    lines: list[Line] = []
    for groups in series:
        if (apart := groups[0].apart) is not None:
            lines += [*canvas.heading(groups[0].name, captions.apart_label(apart)), []]
        for result in groups:
            lines += [*_in_full(result, groups, options, canvas), []]
    return lines[:-1]


def _in_full(
    result: Result, groups: Sequence[Result], options: Options, canvas: Canvas
) -> Iterator[Line]:
    """Draws one histogram: its heading, and a label, some numbers and a bar for each bin.

    `groups` are all the histograms of its series, which may share their scale.
    """
    yield from canvas.heading(captions.title(result, options), captions.summary(result, options))
    if quantiles := captions.quantile_labels(result):
        yield from canvas.wrapped(", ".join(quantiles), DETAIL)
    shown = shown_bins(groups, options)
    if len(shown) == 0 or not (result.extremes or result.counts.any() or options.has_stated_ends):
        return

    columns = _columns(result, shown.tolist(), options)
    if result.statistic is not None:
        *first_names, last_name = columns
        legend = f"{', '.join(first_names)}, and {last_name}"
        if len(result.bins.statistics) > 1:
            legend += f"; the bars show the {captions.statistic_name(result.statistic)}"
        yield from canvas.wrapped(legend, DETAIL)
    numbers = ["  ".join(row) for row in zip(*map(aligned, columns.values()), strict=True)]
    room = canvas.width - len(f"  {numbers[0]} ")
    labels, footer = _labels(result, shown.tolist(), canvas, room - SHORTEST_BAR)
    room -= cell_len(labels[0])
    bars = _bars(result, groups, shown, canvas, room)
    for label, number, bar in zip(labels, numbers, bars, strict=True):
        if room < 0:
            yield from canvas.wrapped(f"{label} {number}", None)
        else:
            text = f"{label}  {number}"
            yield [Segment(text if bar.text else text.rstrip()), bar]
    yield from canvas.wrapped(footer, DETAIL if result.has_labels else None)


def _bars(
    result: Result, groups: Sequence[Result], shown: Array, canvas: Canvas, room: int
) -> list[Segment]:
    """Draws a bar for each shown bin of one result."""
    # For a common scale, the bars of all the groups are drawn with these, and then dropped.
    others = [group.heights[shown] for group in groups] if result.has_common_scale else []
    heights = np.concatenate([result.heights[shown], *others])
    if result.statistic is not None and kind_of(result.statistic.type.time) == "times":
        heights -= np.nanmin(heights, initial=np.inf)  # Bars from 1970 would all look the same.
    return canvas.bars(heights, room)[: len(shown)]


def _columns(result: Result, shown: list[int], options: Options) -> dict[str, list[str]]:
    """Returns the columns of numbers beside the bars, by their names in the legend.

    Before a statistic stands the number of values that it was computed from. That may be less
    than the count of the bin, since some rows may lack the statistic's column.
    """
    counts = result.counts[shown].tolist()
    columns = {}
    if result.statistic is None or options.weights is not None:
        columns[f"the {captions.count_name(options)}"] = list(map(count_label, counts))
    if result.apart is not None and result.statistic is None:
        shares = result.shares[shown].tolist()
        columns["the share"] = [share_label(share, is_fine=True) for share in shares]
    for statistic in result.bins.statistics:
        value_counts = statistic.counts[shown].tolist()
        is_whole_count = value_counts == counts and options.weights is None
        name = "the count" if is_whole_count else f"the count with {statistic.asked.of}"
        columns[name] = list(map(count_label, value_counts))
        values = column_labels([statistic.values[index] for index in shown], statistic.type)
        columns[f"the {captions.statistic_name(statistic)}"] = values
    return columns


def _labels(result: Result, shown: list[int], canvas: Canvas, room: int) -> tuple[list[str], str]:
    """Returns the text before each bar, in about `room` columns, and a footer below the bars.

    For labels, the footer sums up those that are not shown. If intervals do not fit, each bar gets
    only its lower edge, and the footer is the last upper edge.
    """
    if result.has_labels:
        names = [canvas.safe(str(result.edges[index])) for index in shown]
        width = min(max(map(cell_len, names)), max(min(room, canvas.width // 2), 1))
        rest = np.delete(result.counts, shown)
        more = counted(int(np.count_nonzero(rest)), "more label")
        footer = f"and {more}: {count_label(rest.sum().item())}" if rest.any() else ""
        return [fitted(name, width) for name in names], footer
    bins = intervals(result)
    ends = aligned([*(interval.low for interval in bins), *(interval.high for interval in bins)])
    lows, highs = ends[: len(bins)], ends[len(bins) :]
    if len(f"[{ends[0]}, {ends[0]})") > room:
        return lows, highs[-1]
    pairs = zip(bins, lows, highs, strict=True)
    return [
        f"{interval.opening}{low}, {high}{interval.closing}" for interval, low, high in pairs
    ], ""
