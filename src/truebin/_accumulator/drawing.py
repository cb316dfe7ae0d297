"""Draws a histogram with matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from truebin._accumulator.readings import edges_of_axis
from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis
from truebin._binned import Binned

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def current_axes() -> Axes:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("plot needs matplotlib: pip install matplotlib") from None
    return pyplot.gca()


def draw(binned: Binned, ax: Axes, style: dict[str, Any]) -> None:
    """Draws a histogram on `ax`, as `Histogram.plot` describes."""
    axes = binned.axes
    with_edges = [index for index, axis in enumerate(axes) if not axis.has_labels]
    quantity = "sum of weights" if binned.is_weighted else "count"
    if len(axes) > 2 or (len(axes) == 2 and binned.shape):
        raise ValueError("plot draws one or two axes: reduce the others with project, sel or h[i]")
    if len(axes) == 2 and len(with_edges) != 1:
        _heat_map(binned, ax, style, quantity)
        return
    if not with_edges:
        for index in np.ndindex(binned.shape):
            ax.stairs(binned.counts()[index], _positions(axes[0]), **style)
        _format_side(ax, "x", axes[0])
    else:
        _lines(binned, with_edges[0], ax, style)
    if not ax.get_ylabel():
        ax.set_ylabel(quantity)


def _lines(binned: Binned, dimension: int, ax: Axes, style: dict[str, Any]) -> None:
    """Draws steps along the axis `dimension`: one line for each slice, or for each label."""
    axis = binned.axes[dimension]
    cells = binned.counts(flow=True)
    label_axis = None
    if len(binned.axes) > 1:
        label_axis = binned.axes[1 - dimension]
        cells = (cells if dimension else cells.T)[1:-1]  # A row for each label.
    edges = np.broadcast_to(_positions(axis), (*cells.shape[:-1], axis.size + 1))
    below = above = 0
    lines = []
    for index in np.ndindex(cells.shape[:-1]):
        first, stop = _finite_edges(edges[index])
        below += cells[index][: first + 1].sum()
        above += cells[index][max(stop, first + 1) :].sum()
        if stop - first > 1:
            lines.append(
                ax.stairs(cells[index][first + 1 : stop], edges[index][first:stop], **style)
            )
    _format_side(ax, "x", axis)
    if label_axis is not None and lines:
        texts = [*map(_as_text, edges_of_axis(label_axis).tolist())]
        # A legend would leave out a label that starts with an underscore, so the texts come later.
        legend = ax.legend(
            lines, ["label"] * len(lines), title=_as_text(label_axis.coordinate.name)
        )
        for line, entry, text in zip(lines, legend.get_texts(), texts, strict=True):
            line.set_label(text)
            entry.set_text(text)
    _note(ax, below, "below", 0)
    _note(ax, above, "above", 1)


def _heat_map(binned: Binned, ax: Axes, style: dict[str, Any], quantity: str) -> None:
    all_edges = [_positions(axis) for axis in binned.axes]
    spans = [_finite_edges(edges) for edges in all_edges]
    counts = binned.counts()[tuple(slice(first, stop - 1) for first, stop in spans)]
    if counts.size:
        x, y = (edges[first:stop] for edges, (first, stop) in zip(all_edges, spans, strict=True))
        ax.figure.colorbar(ax.pcolormesh(x, y, counts.T, **style), ax=ax, label=quantity)
    for side, axis in zip("xy", binned.axes, strict=True):
        _format_side(ax, side, axis)
    outside = binned.counts(flow=True).copy()
    outside[tuple(slice(first + 1, stop) for first, stop in spans)] = 0
    _note(ax, outside.sum(), "outside", 1)


def _positions(axis: Axis) -> Array:
    """Returns an axis's edges as matplotlib's coordinates. Durations are in seconds."""
    if axis.has_labels:
        return np.arange(axis.size + 1) - 0.5
    edges = edges_of_axis(axis)
    if edges.dtype.kind == "M":
        from matplotlib.dates import date2num

        return date2num(edges)  # type: ignore[no-any-return, no-untyped-call]
    return edges / np.timedelta64(1, "s") if edges.dtype.kind == "m" else edges


def _finite_edges(edges: Array) -> tuple[int, int]:
    """Returns the start and the stop index of the finite edges.

    A bin with an infinite edge cannot be drawn, so its values count as outside the plot.
    """
    return int(np.count_nonzero(edges == -np.inf)), int(np.count_nonzero(edges < np.inf))


def _format_side(ax: Axes, side: str, axis: Axis) -> None:
    """Gives the side "x" or "y" of a plot the title, the scale and the ticks of an axis."""
    drawn = getattr(ax, f"{side}axis")
    data = axis.coordinate.type
    unit = data.zone if data.unit is None else data.unit
    if data.time is not None and data.time.kind == "m":
        unit = "s"
    title = " ".join(filter(None, (axis.coordinate.name, None if unit is None else f"({unit})")))
    if not drawn.get_label_text():
        drawn.set_label_text(_as_text(title))
    if axis.has_labels:
        drawn.set_ticks(range(axis.size), [*map(_as_text, edges_of_axis(axis).tolist())])
    elif data.time is not None and data.time.kind == "M":
        from matplotlib import dates

        drawn.set_major_locator(locator := dates.AutoDateLocator(data.zone))  # type: ignore[no-untyped-call]
        drawn.set_major_formatter(dates.ConciseDateFormatter(locator, data.zone))  # type: ignore[no-untyped-call]
    elif axis.is_logarithmic and (edges := _positions(axis)).size:
        set_scale = getattr(ax, f"set_{side}scale")
        if edges.min() > 0:
            set_scale("log")
        else:
            set_scale("symlog", linthresh=abs(edges[edges != 0]).min())


def _note(ax: Axes, amount: Any, where: str, side: int) -> None:
    """Writes a note such as "3 below" above a plot: on the left if `side` is 0, else the right."""
    if amount:
        number = f"{amount:,}" if isinstance(amount, np.integer) else f"{amount:,.6g}"
        corner = "right" if side else "left"
        ax.text(side, 1, f"{number} {where}", transform=ax.transAxes, ha=corner, va="bottom")


def _as_text(label: object) -> str:
    """Keeps matplotlib from reading dollar signs as the start of a formula."""
    return str(label).replace("$", r"\$")
