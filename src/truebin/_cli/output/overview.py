"""Draws one line for each of many histograms: its type, its extremes, and a sparkline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.segment import Segment

from truebin._cli.options import Options
from truebin._cli.output import captions
from truebin._cli.output.canvas import DETAIL, NAME, SHORTEST_BAR, Canvas, Line, aligned, fitted
from truebin._cli.output.intervals import intervals
from truebin._cli.output.order import by_distance, distance, most_frequent
from truebin._cli.result import Result

_LONGEST_SPARKLINE, _SHORTEST_NAME = 32, 16


def overview(
    series: Sequence[Sequence[Result]], options: Options, canvas: Canvas
) -> Iterator[Line]:
    """Groups stand indented under the name of their series, on its shared bins."""
    is_grouped = series[0][0].group is not None
    series = by_distance(series) if options.compare else series
    results = [one for groups in series for one in groups]
    names = [canvas.safe(f"  {one.group}" if is_grouped else one.name) for one in results]
    types = aligned([f"  {one.summary.type_names}" * (options.by is None) for one in results])
    sizes = aligned([f"  {one.size:,}" for one in results])
    lows, highs = map(aligned, zip(*map(_extremes, results), strict=True))
    # The extremes flank a sparkline only where it reaches from one to the other.
    fronts, backs = [f"  {low} " for low in lows], [f" {high}" for high in highs]
    if is_grouped or options.has_stated_ends:
        spans = (f"  {a} to {b}" if a.strip() else "" for a, b in zip(lows, highs, strict=True))
        fronts = aligned([f"{span * (options.by is None)}  " for span in spans])
        backs = [""] * len(results)
    remarks = [
        ", ".join([*captions.quantile_labels(one), *captions.remarks(one, options)])
        for one in results
    ]

    # The size is the first to give way to the name. Then the sparkline does, and then the name.
    longest = max(map(cell_len, names))
    room = canvas.width - len(types[0] + fronts[0] + backs[0])
    spare = room - SHORTEST_BAR - min(longest, _SHORTEST_NAME)
    room -= max((len(one) + 2 for one in remarks if 0 < len(one) <= spare - 2), default=0)
    if options.by is None and room - len(sizes[0]) - longest < 2 * SHORTEST_BAR:
        sizes = [""] * len(sizes)
    room -= len(sizes[0])
    bins = min(max(len(one.counts) for one in results), _LONGEST_SPARKLINE)
    spark_width = min(bins, max(room - longest, 2 * SHORTEST_BAR if is_grouped else SHORTEST_BAR))
    name_width = min(longest, max(room - spark_width, 1))

    if options.has_stated_ends and not is_grouped:
        yield from canvas.wrapped(_about_bins(results[0]), DETAIL)
    texts = zip(names, types, sizes, fronts, backs, remarks, strict=True)
    for groups in series:
        shown = most_frequent(groups, options) if groups[0].has_labels else slice(None)
        if is_grouped:
            yield from canvas.heading(groups[0].name, _about_groups(groups, options))
        for result, (name, dtype, size, front, back, remark) in zip(groups, texts, strict=False):
            is_constant = back and front.strip() == back.strip()
            line = [
                Segment(fitted(name, name_width), None if is_grouped else NAME),
                Segment(dtype, DETAIL),
                Segment(size + front),
                canvas.sparkline(result.heights[shown][: 0 if is_constant else None], spark_width),
                Segment(back),
                Segment(remark and f"  {remark}", DETAIL),
            ]
            if Segment.get_line_length(line) <= canvas.width:
                yield line
            else:
                yield Segment.adjust_line_length(line[:-1], canvas.width, pad=False)
                yield from canvas.wrapped(remark and f"    {remark}", DETAIL)


def _extremes(result: Result) -> list[str]:
    return captions.value_labels(list(result.extremes), result) if result.extremes else ["", ""]


def _about_groups(groups: Sequence[Result], options: Options) -> str:
    first = groups[0]
    parts = [f"by {options.by}", first.summary.type_names]
    if options.compare:
        apart = f"{captions.share_label(distance(groups))} apart"
        parts = [apart if len(groups) > 1 else "in one file only"]
    if first.has_labels:
        parts.append("labels " + " ".join(first.edges[most_frequent(groups, options)]))
    else:
        parts.append(_about_bins(first))
    return ", ".join(parts + [captions.height_name(options)] * bool(options.stat))


def _about_bins(result: Result) -> str:
    bins = intervals(result)
    return f"bins from {bins[0].low} to {bins[-1].high}"
