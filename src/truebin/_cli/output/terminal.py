"""Draws in the terminal: a bar for each bin, unless there are many histograms."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments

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
    console = Console()
    canvas = Canvas(shutil.get_terminal_size().columns, console.encoding)
    series = by_series(results)
    lines: list[Line] = []
    if len(results) > MOST_IN_FULL or max(map(len, series)) > _MOST_GROUPS_IN_FULL:
        lines += overview(series, options, canvas)
    else:
        for groups in series:
            if (apart := groups[0].apart) is not None:
                lines += [[]] if lines else []
                lines += canvas.heading(groups[0].name, captions.apart_label(apart))
            for result in groups:
                lines += [[]] if lines else []
                lines += _in_full(result, groups, options, canvas)
    if passed_over:
        names = listed(passed_over, len(passed_over))
        lines += [[], *canvas.wrapped(f"not numeric: {names}", DETAIL)]
    segments = (part for line in lines for part in (*line, Segment.line()))
    if console.no_color:
        segments = (Segment(part.text) for part in segments)
    with console.capture() as captured:  # A closed pipe is for the caller to handle.
        console.print(Segments(segments), crop=False)
    sys.stdout.write(captured.get())


def _in_full(
    result: Result, groups: Sequence[Result], options: Options, canvas: Canvas
) -> Iterator[Line]:
    yield from canvas.heading(captions.title(result, options), captions.summary(result, options))
    if quantiles := captions.quantile_labels(result):
        yield from canvas.wrapped(", ".join(quantiles), DETAIL)
    shown = shown_bins(groups, options)
    if len(shown) == 0 or not (result.extremes or result.counts.any() or options.has_stated_ends):
        return

    columns = _columns(result, shown.tolist(), options)
    if result.statistic is not None:
        *first, last = columns
        drawn = f"; the bars show the {captions.statistic_name(result.statistic)}"
        legend = f"{', '.join(first)}, and {last}" + drawn * (len(result.bins.statistics) > 1)
        yield from canvas.wrapped(legend, DETAIL)
    numbers = list(map("  ".join, zip(*map(aligned, columns.values()), strict=True)))
    room = canvas.width - len(f"  {numbers[0]} ")
    labels, last = _labels(result, shown.tolist(), canvas, room - SHORTEST_BAR)
    room -= cell_len(labels[0])
    others = [one.heights[shown] for one in groups if result.shares_scale]
    heights = np.concatenate([result.heights[shown], *others])
    if result.statistic is not None and kind_of(result.statistic.type.time) == "times":
        heights -= np.nanmin(heights, initial=np.inf)  # Their zero, in 1970, means nothing.
    bars = canvas.bars(heights, room)
    for label, number, bar in zip(labels, numbers, bars, strict=False):
        if room < 0:
            yield from canvas.wrapped(f"{label} {number}", None)
        else:
            text = f"{label}  {number}"
            yield [Segment(text if bar.text else text.rstrip()), bar]
    yield from canvas.wrapped(last, DETAIL if result.has_labels else None)


def _columns(result: Result, shown: list[int], options: Options) -> dict[str, list[str]]:
    """Returns the numbers beside the bars, by what they are.

    A statistic follows the count that it rests on, which may be less than that of its bin.
    """
    counts, columns = result.counts[shown].tolist(), {}
    if result.statistic is None or options.weights is not None:
        columns[f"the {captions.count_name(options)}"] = list(map(count_label, counts))
    if result.apart is not None and result.statistic is None:
        columns["the share"] = [share_label(x, True) for x in result.shares[shown].tolist()]
    for statistic in result.bins.statistics:
        behind = statistic.counts[shown].tolist()
        is_all = behind == counts and options.weights is None
        columns["the count" + f" with {statistic.asked.of}" * (not is_all)] = list(
            map(count_label, behind)
        )
        values = column_labels([statistic.values[at] for at in shown], statistic.type)
        columns[f"the {captions.statistic_name(statistic)}"] = values
    return columns


def _labels(result: Result, shown: list[int], canvas: Canvas, room: int) -> tuple[list[str], str]:
    """Returns one for each bar, and what stands below the last."""
    if result.has_labels:
        names = [canvas.safe(str(result.edges[at])) for at in shown]
        width = min(max(map(cell_len, names)), max(min(room, canvas.width // 2), 1))
        rest = np.delete(result.counts, shown)
        more = counted(int(np.count_nonzero(rest)), "more label")
        last = f"and {more}: {count_label(rest.sum().item())}" if rest.any() else ""
        return [fitted(name, width) for name in names], last
    bins = intervals(result)
    ends = aligned([*(one.low for one in bins), *(one.high for one in bins)])
    lows, highs = ends[: len(bins)], ends[len(bins) :]
    if len(f"[{ends[0]}, {ends[0]})") > room:
        return lows, highs[-1]
    pairs = zip(bins, lows, highs, strict=True)
    return [f"{one.opening}{low}, {high}{one.closing}" for one, low, high in pairs], ""
