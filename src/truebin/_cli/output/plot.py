"""Draws the results for --plot."""

from __future__ import annotations

import logging
import math
import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from truebin._arrays.number_type import Array
from truebin._cli.digits import count_label, value_labels
from truebin._cli.messages import printable
from truebin._cli.options import Options
from truebin._cli.output import captions
from truebin._cli.output.axis import set_up_axis
from truebin._cli.output.order import by_distance, by_series, by_statistic, most_frequent
from truebin._cli.result import MOST_IN_FULL, MOST_PANELS, Result
from truebin._io.writing import write_safely

_MOST_SEPARATED = 60  # Up to this many bins are drawn with a gap between them.
_MOST_OVERLAID = 6  # Up to this many groups share a panel. More get a panel each.
_STYLE: dict[Any, object] = {
    "text.parse_math": False,  # Names are text, whatever dollar signs they hold.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",  # The viewer's fonts cover more scripts than matplotlib's.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "figure.constrained_layout.hspace": 0.1,  # A name must not seem to head the panel below.
}


class _Panel(NamedTuple):
    shown: Sequence[Result]  # The histograms that are drawn in this panel.
    groups: Sequence[Result]  # All the histograms of their series, some of them in other panels.


def plot(results: Sequence[Result], path: Path, options: Options) -> list[str]:
    """Draws the results into a PNG, SVG or PDF file, and returns notes for the user."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    panels, notes = _panels(results, options)
    across = math.ceil(math.sqrt(len(panels)))
    down = math.ceil(len(panels) / across)
    size = (7.5, 4.5) if len(panels) == 1 else (4.8 * across, 3.4 * down)
    picture = BytesIO()  # An older file stays as it is if drawing fails.
    with rc_context(_STYLE), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        figure = Figure(size, layout="constrained")
        for position, panel in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, position)
            _draw(axes, panel, options, letters=80 if len(panels) == 1 else 48)
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=130 if across < 5 else 90)
    write_safely(path, picture.getvalue())
    if path.suffix.lower() != ".svg" and any(
        "Glyph" in str(complaint.message) for complaint in complaints
    ):
        notes.append("matplotlib's font lacks some letters of the names; an .svg keeps them")
    return [f"{path}: {note}" for note in notes]


def _panels(results: Sequence[Result], options: Options) -> tuple[list[_Panel], list[str]]:
    """Divides the results among panels. Also returns notes on the results that are left out."""
    series: Sequence[Sequence[Result]] = by_series(results)
    notes = []
    if options.compare and len(series) > MOST_IN_FULL:
        notes.append(f"it shows the {MOST_IN_FULL} of {len(series):,} series that differ most")
        series = by_distance(series)[:MOST_IN_FULL]
    panels = []
    for results_of_series in series:
        for groups in by_statistic(results_of_series):
            if len(groups) <= _MOST_OVERLAID:
                panels.append(_Panel(groups, groups))
            else:
                panels += [_Panel([group], groups) for group in groups]
    if len(panels) > MOST_PANELS:
        notes.append(f"it shows the {MOST_PANELS} largest of {len(panels):,} histograms")
        panels.sort(key=lambda panel: -sum(result.size for result in panel.shown))
    return panels[:MOST_PANELS], notes


def _draw(axes: Axes, panel: _Panel, options: Options, letters: int) -> None:
    """Draws one panel. `letters` is the number of characters that fit across it."""
    shown = panel.shown
    first, is_alone = shown[0], len(shown) == 1
    bin_axis: Axis
    height_axis: Axis
    if first.has_labels:
        artists = _bars(axes, shown, most_frequent(panel.groups, options))
        bin_axis, height_axis = axes.yaxis, axes.xaxis
    else:
        artists = _steps(axes, shown, options)
        bin_axis, height_axis = axes.xaxis, axes.yaxis

    if is_alone:
        texts = captions.summary(first, options), ", ".join(_details(first))
        lines = (line for text in texts if text for line in captions.wrap(text, letters + 10))
        axes.set_title("\n".join(map(printable, lines)), loc="left", fontsize="small")
    else:
        entries = [_legend_entry(result, options, letters) for result in shown]
        above: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
        axes.legend(artists, entries, fontsize="small", frameon=False, labelspacing=0.2, **above)
    name = captions.title(first, options) if is_alone else first.name
    bin_axis.set_label_text(_bin_axis_label(name, first, letters), fontweight="bold")
    height_axis.set_label_text(_short(captions.height_name(first, options), 36))
    _label_heights(height_axis, first)


def _bin_axis_label(name: str, result: Result, letters: int) -> str:
    """Returns the name with its unit, and below it the distance between compared files."""
    time = result.type.time
    unit = captions.unit_label(result)
    if time is not None and time.kind == "m" and result.axis.is_even:
        unit = np.datetime_data(time)[0]  # Such an axis shows ticks.
    suffix = f" ({printable(unit)})" if unit else ""
    label = _short(name, letters - len(suffix)) + suffix
    if result.apart is not None:
        label += f"\n{captions.apart_label(result.apart)}"
    return label


def _label_heights(heights: Axis, result: Result) -> None:
    """Formats the axis of the heights: as times or durations, as per cent, or as whole counts."""
    statistic = result.statistic
    if statistic is not None and statistic.type.time is not None:
        shared = statistic.type
        heights.set_major_formatter(lambda ticks, _: value_labels([round(ticks)], shared, 4)[0])
    elif statistic is None and result.apart is not None:
        heights.set_major_formatter(ticker.PercentFormatter(1))
    elif statistic is None and result.counts.dtype.kind == "i":
        heights.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
        heights.set_major_formatter(lambda count, _: count_label(round(count)))
    heights.grid(alpha=0.3)


def _details(result: Result) -> list[str]:
    """Returns phrases on how many values the statistic rests on, and on the quantiles."""
    basis = [] if result.statistic is None else [captions.basis_label(result.statistic)]
    return [*basis, *captions.quantile_labels(result)]


def _legend_entry(result: Result, options: Options, letters: int) -> str:
    parts = [_short(captions.group_label(result, options), 40), captions.size_label(result)]
    parts += [*captions.remarks(result, options), *_details(result)]
    return "\n".join(captions.wrap(", ".join(parts), letters))


def _steps(axes: Axes, shown: Sequence[Result], options: Options) -> list[Any]:
    """Draws one histogram as a filled area, or several as outlines, with lines at the quantiles.

    Returns the outlines, for the legend.
    """
    edges, place_of = set_up_axis(axes, shown[0])
    is_alone = len(shown) == 1
    outlines = []
    for number, result in enumerate(shown):
        color = f"C{number}"
        if is_alone:
            _fill(axes, result, edges, color, options)
        else:
            baseline = None if options.stats else 0
            outline = axes.stairs(
                result.heights, edges, baseline=baseline, color=color, linewidth=1.5, alpha=0.8
            )
            outlines.append(outline)
        line_color = "0.2" if is_alone else color
        for value in result.quantiles.values():
            if math.isfinite(value) and edges[0] <= (place := place_of(value)) <= edges[-1]:
                axes.axvline(place, color=line_color, linestyle="--", linewidth=0.8)
    if not any(np.nan_to_num(result.heights).any() for result in shown):
        axes.set_ylim(0, 1)
    return outlines


def _fill(axes: Axes, result: Result, edges: Array, color: str, options: Options) -> None:
    """Draws a histogram that has its panel to itself."""
    heights = result.heights
    axes.stairs(np.nan_to_num(heights), edges, fill=True, color=color)
    # A line on top keeps a bin of one value in sight beside a bin of a million.
    is_used = ~np.isnan(heights) if options.stats else heights != 0
    tops = heights[is_used], edges[:-1][is_used], edges[1:][is_used]
    axes.hlines(*tops, color=color, linewidth=1.5, zorder=3, clip_on=False)
    if (zero_bin := result.axis.zero_bin) is not None:
        # The bin of zeros is grey, since it is no part of the logarithmic scale.
        axes.bar(zero_bin + 0.5, heights[zero_bin], 1, color="0.55", zorder=2)
    if len(heights) <= _MOST_SEPARATED:
        # A white line parts neighbouring bars as far as they touch: from zero to the shorter one.
        touching = np.median([heights[:-1], heights[1:], 0 * heights[1:]], axis=0)
        axes.vlines(edges[1:-1], 0, touching, color="white", linewidth=0.6)


def _bars(axes: Axes, shown: Sequence[Result], bins: Array) -> list[Any]:
    """Draws horizontal bars for the labels in `bins`, the first on top. Returns the bars."""
    places = np.arange(len(bins))
    thickness = 0.8 / len(shown)
    labels = [_short(str(label), 24) for label in shown[0].edges[bins]]
    axes.set_yticks(places, labels, fontsize="small")
    axes.set_ylim(len(bins) - 0.4, -0.6)
    return [
        axes.barh(places - 0.4 + number * thickness, result.heights[bins], thickness, align="edge")
        for number, result in enumerate(shown)
    ]


def _short(name: str, letters: int) -> str:
    """Shortens a name to `letters`. It keeps mostly the end, where tensors' names differ."""
    name = printable(name)
    front = letters // 5
    return name if len(name) <= letters else f"{name[:front]}…{name[front + 1 - letters :]}"
