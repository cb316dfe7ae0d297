"""Draws a histogram with matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from truebin._accumulator.readings import edges_of
from truebin._binned import Binned

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def current_axes() -> Axes:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("plot needs matplotlib: pip install matplotlib") from None
    return pyplot.gca()


def draw(binned: Binned, ax: Axes) -> None:
    """Draws each slice as steps, and says how much lies where no step can show it."""
    cells, edges = binned.counts(flow=True), edges_of(binned)
    below = above = 0
    for index in np.ndindex(binned.shape):
        own = edges[index]
        # A bin with an infinite edge counts like a flow cell.
        first, stop = np.count_nonzero(own == -np.inf), np.count_nonzero(own < np.inf)
        below += cells[index][: first + 1].sum()
        above += cells[index][max(stop, first + 1) :].sum()
        if stop - first > 1:
            ax.stairs(cells[index][first + 1 : stop], own[first:stop])
    if binned.axes[0].is_logarithmic and edges.size:
        if edges.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=abs(edges[edges != 0]).min())
    for amount, side, place, corner in ((below, "below", 0, "left"), (above, "above", 1, "right")):
        if amount:
            number = f"{amount:,}" if cells.dtype.kind == "i" else f"{amount:,.6g}"
            ax.text(place, 1, f"{number} {side}", transform=ax.transAxes, ha=corner, va="bottom")
    if not ax.get_ylabel():
        ax.set_ylabel("sum of weights" if binned.is_weighted else "count")
