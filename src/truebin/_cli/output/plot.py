"""--plot."""

from __future__ import annotations

import logging
import math
import textwrap
import warnings
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import dates, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from truebin._arrays.number_type import Array
from truebin._cli.messages import printable
from truebin._cli.output.labels import count_label, edge_labels, summary
from truebin._cli.tally import Result
from truebin._storage.writing import write_safely

_MOST_SEPARATED = 60  # Bins that are drawn with a gap between them.
_STYLE: dict[Any, object] = {
    "text.parse_math": False,  # Names are text, whatever dollar signs they hold.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",  # The viewer's fonts cover more scripts than matplotlib's.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
}


def plot(results: Sequence[Result], path: Path, weights: str | None) -> list[str]:
    """Returns notes for the user."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    across = math.ceil(math.sqrt(len(results)))
    down = math.ceil(len(results) / across)
    size = (7.5, 4.5) if len(results) == 1 else (4.8 * across, 3.1 * down)
    picture = BytesIO()  # An older file stays as it is if drawing fails.
    with rc_context(_STYLE), warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        figure = Figure(size, layout="constrained")
        for position, result in enumerate(results, 1):
            axes = figure.add_subplot(down, across, position)
            _draw(axes, result, letters=80 if len(results) == 1 else 48)
            axes.set_ylabel("count" if weights is None else f"sum of {_short(weights, 30)}")
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=130 if across < 5 else 90)
    write_safely(path, picture.getvalue())
    if path.suffix.lower() != ".svg" and any("Glyph" in str(one.message) for one in complaints):
        return [f"{path}: matplotlib's font lacks some letters of the names; an .svg keeps them"]
    return []


def _draw(axes: Axes, result: Result, letters: int) -> None:
    positions = _positions(axes, result.edges)
    counts = result.counts.astype(np.float64)
    axes.stairs(counts, positions, fill=True, color="C0")
    # A line on top keeps a bin of one value in sight beside one of a million.
    used = counts != 0
    tops = counts[used], positions[:-1][used], positions[1:][used]
    axes.hlines(*tops, color="C0", linewidth=1.5, zorder=3, clip_on=False)
    if len(counts) <= _MOST_SEPARATED:
        shared = np.minimum(counts[:-1], counts[1:]).clip(0)
        axes.vlines(positions[1:-1], 0, shared, color="white", linewidth=0.6)
    axes.set_title(textwrap.fill(summary(result), letters + 10), loc="left", fontsize="small")
    unit = f" ({np.datetime_data(result.edges.dtype)[0]})" if result.edges.dtype.kind == "m" else ""
    axes.set_xlabel(_short(result.name, letters) + unit, fontweight="bold")
    if result.counts.dtype.kind == "i":
        axes.yaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axes.yaxis.set_major_formatter(lambda count, _: count_label(round(count)))
    if not counts.any():
        axes.set_ylim(0, 1)
    axes.grid(axis="y", alpha=0.3)


def _positions(axes: Axes, edges: Array) -> Array:
    """Of the edges, on an axis that is labelled to match."""
    if edges.dtype.kind == "M":
        days = (edges - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        if -7e5 < days[0] < days[-1] - 1e-4 < 2.9e6:  # Within the years 1 to 9999, and seconds.
            locator = dates.AutoDateLocator(maxticks=8)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
            return days
    else:
        numbers = edges.astype(np.float64)
        largest = np.abs(numbers).max()
        if 1e-280 < largest < 1e300 and numbers[-1] - numbers[0] > largest * 1e-11:
            return numbers
    # Beyond what matplotlib resolves. The bins are even, so their numbers will do.
    axes.set_xticks([0, len(edges) - 1], edge_labels(edges[[0, -1]]))
    return np.arange(len(edges))


def _short(name: str, letters: int) -> str:
    name = printable(name)
    return name if len(name) <= letters else f"{name[: letters // 2]}…{name[-letters // 2 + 1 :]}"
