"""Makes the results of saved histograms: of their sum, or for --compare of each."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from truebin._accumulator import readings, reshaping
from truebin._accumulator.quantiles import quantiles
from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis
from truebin._axes.listed import listed_axis
from truebin._binned import Binned
from truebin._cli.counting.axes import JSON, PICTURE, uses_for
from truebin._cli.digits import share_label
from truebin._cli.messages import InputError, UsageError, cause_of, listed, quoted
from truebin._cli.options import Options
from truebin._cli.result import Apart, Bins, Report, Result, as_numbers
from truebin._cli.series import LABELS, SharedType
from truebin._cli.source import Source
from truebin._io import files
from truebin._quantiles import distance
from truebin._storage.storage import COUNT, Storage

_FLAGS = {"--json", "--plot", "--save", "--compare", "--quantiles", "--column", "--by", "--bins"}
_FLAGS |= {"--threads", "--clamp"}
_MOST_BARS = 48
_MOST_BYTES = 2**30  # JSON is read whole.


def report(sources: Sequence[Source], options: Options) -> Report:
    if unusable := sorted(options.given - _FLAGS):
        raise UsageError(f"{unusable[0]} needs values, but {sources[0].label} is a saved histogram")
    if not isinstance(options.bins, int | None) or len(options.by) > 1:
        raise UsageError("a saved histogram takes one --by, and as --bins the most that are shown")
    sums = _sums(sources, options)
    outline = _added(Binned.union, sums.items())
    each = {file: binned.converted_like(outline).compact() for file, binned in sums.items()}
    results: dict[str, list[Result]] = {PICTURE: [], JSON: []}
    unnamed = sources[0].name.stem if len(sources) == 1 else "values"
    for name in _axes_to_draw(outline, options):
        own = list(_results(each, sums, name or unnamed, name, options))
        for use in results.keys() & uses_for(options):
            most = options.bins or (_MOST_BARS if use == PICTURE else None)
            results[use] += own if most is None or own[0].has_labels else _joined(own, most)
    if options.quantiles:
        sources[0].run.note("the quantiles of a saved histogram are estimated from its bins")
    return Report(results, [], next(iter(sums.values())))


def _sums(sources: Sequence[Source], options: Options) -> dict[str | None, Binned]:
    """Adds the histograms of each argument that is compared, or else all."""
    parts: dict[str | None, list[tuple[str, Binned]]] = {}
    for source in sources:
        binned = files.parsed(_whole(source), source.label)
        if binned.shape:
            raise source.error("it has a histogram for each slice; save one of them, as h[0]")
        file = source.argument if options.compare else None
        parts.setdefault(file, []).append((source.label, binned))
    return {file: _added(Binned.merge, own).compact() for file, own in parts.items()}


def _whole(source: Source) -> bytes:
    whole = bytearray()
    with source.blamed(), source.opened() as (content, _):
        while block := content.read(2**20):
            whole += block
            if len(whole) > _MOST_BYTES:
                raise source.error("the limit for a saved histogram is 1 GiB")
    return bytes(whole)


def _added(
    add: Callable[[Binned, Binned], Binned], labelled: Iterable[tuple[str | None, Binned]]
) -> Binned:
    (first, total), *rest = labelled
    for label, binned in rest:
        try:
            total = add(total, binned)
        except (TypeError, ValueError) as error:
            raise InputError(f"{label} does not fit {first}: {cause_of(error)}") from None
    return total


def _axes_to_draw(binned: Binned, options: Options) -> list[str | None]:
    """Each named axis is like a column. Its histogram is the sum over all the others."""
    axes = {axis.coordinate.name: axis for axis in binned.axes}
    for name in (*options.columns, *options.by):
        if name not in axes:
            names = [one for one in axes if one is not None]
            known = f"there are {listed(names)}" if names else "its axis has no name"
            raise InputError(f"the saved histogram has no axis {quoted(name)}; {known}")
        if name in options.by and (
            not axes[name].has_labels or len(axes) == 1 or name in options.columns
        ):
            raise InputError(f"--by takes an axis of labels beside those drawn, not {quoted(name)}")
    if len(axes) < len(binned.axes):
        raise InputError("the saved histogram has several axes without names")
    chosen: list[str | None] = [*options.columns] or [x for x in axes if x not in options.by]
    with_edges = [name for name in chosen if not axes[name].has_labels]
    if options.quantiles and (not with_edges or (options.columns and with_edges != chosen)):
        raise InputError("--quantiles is for numbers and times, but the axis has labels")
    return with_edges if options.quantiles else chosen


def _results(
    each: dict[str | None, Binned],
    originals: dict[str | None, Binned],
    title: str,
    name: str | None,
    options: Options,
) -> Iterator[Result]:
    """`each` has the bins that all files share. The `originals` know each file's own extremes."""
    parts: dict[Any, Binned] = {}
    for file, binned in each.items():
        if name is not None and len(binned.axes) > 1:
            binned = reshaping.projected(binned, [*options.by, name])
        if not options.by:
            parts[file] = reshaping.tidied(binned)
        for label in readings.edges_of_axis(binned.axes[0]).tolist() if options.by else ():
            parts[label] = reshaping.selected(binned, options.by[0], label)
    apart = _apart(list(parts.values())) if options.compare else None
    for group, binned in parts.items():
        (axis,) = binned.axes
        own = originals[group] if options.compare and len(originals[group].axes) == 1 else binned
        data = LABELS if axis.has_labels else axis.coordinate.type
        low, high = (one.item() for one in readings.extremes_of(own))
        counts = binned.storage[COUNT]
        yield Result(
            SharedType(title, (data,), "", data.time, data.zone),
            "histogram",
            group,
            Bins.of(binned, options.clamp and not axis.has_labels, ()),
            size=counts.sum(dtype=np.float64 if binned.is_weighted else None).item(),
            extremes=(low, high) if low <= high else None,
            quantiles=_estimates(own, axis, options) if options.quantiles else {},
            are_estimates=bool(options.quantiles),
            apart=apart,
        )


def _estimates(binned: Binned, axis: Axis, options: Options) -> dict[str, Any]:
    found = quantiles(binned, list(options.quantiles.values())).values
    return dict(zip(options.quantiles, as_numbers(readings.as_values(found, axis)), strict=True))


def _apart(files: Sequence[Binned]) -> Apart:
    counts = np.array([one.counts(flow=True) for one in files], np.float64)
    counts = counts[counts.any(1)]
    if len(counts) < 2 or (counts < 0).any():
        return Apart(None, "no distance, for want of positive counts")
    if files[0].axes[0].has_labels:
        return Apart(distance.between_labels(counts))
    gaps = distance.gaps_in(counts / counts.sum(1, keepdims=True))
    least, most = min(gaps.at_end.max(), 1), min(gaps.most_inside.max(), 1)
    if most <= least + distance.TOLERANCE:
        return Apart(float(least))
    return Apart(None, f"between {share_label(least, True)} and {share_label(most, True)} apart")


def _joined(results: Sequence[Result], most: int) -> list[Result]:
    """Joins neighbouring bins, so that about `most` are left."""
    axis = results[0].axis
    if axis.size <= most:
        return list(results)
    edges = readings.edges_of_axis(axis)
    edges = edges.view(np.int64) if edges.dtype.kind in "mM" else edges
    kept = _kept_edges(axis, edges, math.ceil(axis.size / most))
    coarse, starts = listed_axis(axis.coordinate, edges[kept]), [0, 1, *(kept + 2)]
    joined = []
    for result in results:
        cells = Storage({COUNT: np.add.reduceat(result.bins.binned.storage[COUNT], starts)})
        joined.append(replace(result, bins=result.bins._replace(binned=Binned((coarse,), cells))))
    return joined


def _kept_edges(axis: Axis, edges: Array, least_factor: int) -> Array:
    """Returns the numbers of the edges that stay. On a logarithmic axis, the powers do."""
    if (per := axis.bins_per_power) is None:
        return np.append(np.arange(0, axis.size, least_factor), axis.size)
    factor = next(one for one in count(least_factor) if per % one == 0 or one % per == 0)
    with np.errstate(all="ignore"):
        logarithms = np.log(np.abs(edges))
        is_kept = np.rint(logarithms / np.median(np.abs(np.diff(logarithms)))) % factor == 0
    is_kept[[0, -1]] = True
    if axis.zero_bin is not None:
        is_kept[axis.zero_bin : axis.zero_bin + 2] = True
    return np.flatnonzero(is_kept)
