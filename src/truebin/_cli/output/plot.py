"""Draws the results for --plot."""

from __future__ import annotations

import logging
import math
import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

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
from truebin._cli.output.axis import laid_out
from truebin._cli.output.order import by_distance, by_series, by_statistic, most_frequent
from truebin._cli.result import MOST_IN_FULL, MOST_PANELS, Result
from truebin._io.writing import write_safely

_MOST_SEPARATED = 60  # Bins that are drawn with a gap between them.
_MOST_OVERLAID = 6  # More groups get a panel each.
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


def plot(results: Sequence[Result], path: Path, options: Options) -> list[str]:
    """Returns notes for the user."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    panels, notes = _panels(results, options)
    across = math.ceil(math.sqrt(len(panels)))
    down = math.ceil(len(panels) / across)
    size = (7.5, 4.5) if len(panels) == 1 else (4.8 * across, 3.4 * down)
    picture = BytesIO()  # An older file stays as it is if drawing fails.
    with rc_context(_STYLE), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        figure = Figure(size, layout="constrained")
        for position, (shown, groups) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, position)
            _draw(axes, shown, groups, options, letters=80 if len(panels) == 1 else 48)
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=130 if across < 5 else 90)
    write_safely(path, picture.getvalue())
    if path.suffix.lower() != ".svg" and any("Glyph" in str(one.message) for one in complaints):
        notes.append("matplotlib's font lacks some letters of the names; an .svg keeps them")
    return [f"{path}: {note}" for note in notes]


def _panels(results: Sequence[Result], options: Options) -> tuple[list[Any], list[str]]:
    """Pairs the histograms of each panel with all those of their series, and adds any notes."""
    series: Sequence[Sequence[Result]] = by_series(results)
    notes = []
    if options.compare and len(series) > MOST_IN_FULL:
        notes.append(f"it shows the {MOST_IN_FULL} of {len(series):,} series that differ most")
        series = by_distance(series)[:MOST_IN_FULL]
    panels = [
        (shown, groups)
        for each in series
        for groups in by_statistic(each)
        for shown in ([groups] if len(groups) <= _MOST_OVERLAID else ([one] for one in groups))
    ]
    if len(panels) > MOST_PANELS:
        notes.append(f"it shows the {MOST_PANELS} largest of {len(panels):,} histograms")
        panels = sorted(panels, key=lambda panel: -sum(one.size for one in panel[0]))
    return panels[:MOST_PANELS], notes


def _draw(
    axes: Axes, shown: Sequence[Result], groups: Sequence[Result], options: Options, letters: int
) -> None:
    first, is_alone = shown[0], len(shown) == 1
    if first.has_labels:
        drawn = _bars(axes, shown, most_frequent(groups, options))
    else:
        drawn = _steps(axes, shown, options)
    names, heights = (axes.yaxis, axes.xaxis) if first.has_labels else (axes.xaxis, axes.yaxis)

    if is_alone:
        texts = captions.summary(first, options), ", ".join(_details(first))
        lines = (line for one in texts if one for line in captions.filled(one, letters + 10))
        axes.set_title("\n".join(map(printable, lines)), loc="left", fontsize="small")
    else:
        entries = [_entry(one, options, letters) for one in shown]
        above: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
        axes.legend(drawn, entries, fontsize="small", frameon=False, labelspacing=0.2, **above)
    time, unit = first.type.time, captions.unit_label(first)
    if time is not None and time.kind == "m" and first.axis.is_even:
        unit = np.datetime_data(time)[0]
    unit = unit and f" ({printable(unit)})"
    name = captions.title(first, options) if is_alone else first.name
    name = _short(name, letters - len(unit)) + unit
    if first.apart is not None:
        name += f"\n{captions.apart_label(first.apart)}"
    names.set_label_text(name, fontweight="bold")
    heights.set_label_text(_short(captions.height_name(first, options), 36))
    _label_heights(heights, first)


def _label_heights(heights: Axis, result: Result) -> None:
    """Makes the scale speak of shares, of whole counts, or of the times in a statistic."""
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
    basis = [] if result.statistic is None else [captions.basis_label(result.statistic)]
    return [*basis, *captions.quantile_labels(result)]


def _entry(result: Result, options: Options, letters: int) -> str:
    parts = [_short(captions.group_label(result, options), 40), captions.size_label(result)]
    parts += [*captions.remarks(result, options), *_details(result)]
    return "\n".join(captions.filled(", ".join(parts), letters))


def _steps(axes: Axes, shown: Sequence[Result], options: Options) -> list[Any]:
    """Fills a histogram that is alone, and outlines each of several."""
    (edges, place_of), drawn = laid_out(axes, shown[0]), []
    for number, result in enumerate(shown):
        heights, color = result.heights, f"C{number}"
        if len(shown) > 1:
            baseline = None if options.stats else 0
            drawn.append(
                axes.stairs(
                    heights, edges, baseline=baseline, color=color, linewidth=1.5, alpha=0.8
                )
            )
        else:
            axes.stairs(np.nan_to_num(heights), edges, fill=True, color=color)
            # A line on top keeps a bin of one value in sight beside one of a million.
            used = ~np.isnan(heights) if options.stats else heights != 0
            tops = heights[used], edges[:-1][used], edges[1:][used]
            axes.hlines(*tops, color=color, linewidth=1.5, zorder=3, clip_on=False)
        if len(shown) == 1 and (zeros := result.axis.zero_bin) is not None:
            axes.bar(zeros + 0.5, heights[zeros], 1, color="0.55", zorder=2)  # It has no ratio.
        if len(shown) == 1 and len(heights) <= _MOST_SEPARATED:
            shared = np.median([heights[:-1], heights[1:], 0 * heights[1:]], axis=0)
            axes.vlines(edges[1:-1], 0, shared, color="white", linewidth=0.6)
        for value in result.quantiles.values():
            if math.isfinite(value) and edges[0] <= (place := place_of(value)) <= edges[-1]:
                axes.axvline(
                    place, color=color if len(shown) > 1 else "0.2", linestyle="--", linewidth=0.8
                )
    if not any(np.nan_to_num(one.heights).any() for one in shown):
        axes.set_ylim(0, 1)
    return drawn


def _bars(axes: Axes, shown: Sequence[Result], bins: Array) -> list[Any]:
    """Lays the labels' bars on their side, the most frequent on top."""
    places, thickness = np.arange(len(bins)), 0.8 / len(shown)
    axes.set_yticks(
        places, [_short(str(label), 24) for label in shown[0].edges[bins]], fontsize="small"
    )
    axes.set_ylim(len(bins) - 0.4, -0.6)
    return [
        axes.barh(places - 0.4 + number * thickness, one.heights[bins], thickness, align="edge")
        for number, one in enumerate(shown)
    ]


def _short(name: str, letters: int) -> str:
    """Keeps mostly the end, where the names of a model's tensors differ."""
    name, front = printable(name), letters // 5
    return name if len(name) <= letters else f"{name[:front]}…{name[front + 1 - letters :]}"
