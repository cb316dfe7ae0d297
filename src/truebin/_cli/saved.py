"""Makes the report on saved histograms. They are added up, or with --compare kept apart."""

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

# The flags that work on a saved histogram. All others need the values.
_FLAGS = {"--json", "--plot", "--save", "--compare", "--quantiles", "--column", "--by", "--bins"}
_FLAGS |= {"--threads", "--clamp"}
_MOST_BARS = 48  # In a picture, unless --bins sets another number.
_MOST_BYTES = 2**30  # JSON is read whole.


def report(sources: Sequence[Source], options: Options) -> Report:
    """Makes the report on inputs that are all saved histograms."""
    if unusable := sorted(options.given - _FLAGS):
        raise UsageError(f"{unusable[0]} needs values, but {sources[0].label} is a saved histogram")
    if not isinstance(options.bins, int | None) or len(options.by) > 1:
        raise UsageError("a saved histogram takes one --by, and as --bins the most that are shown")
    sums = _sums(sources, options)
    outline = _combined(Binned.union, sums.items())
    aligned = {file: binned.converted_like(outline).compact() for file, binned in sums.items()}
    results: dict[str, list[Result]] = {PICTURE: [], JSON: []}
    default_title = sources[0].name.stem if len(sources) == 1 else "values"
    for name in _axes_to_draw(outline, options):
        groups = list(_results(aligned, sums, name or default_title, name, options))
        for use in results.keys() & uses_for(options):
            most = options.bins or (_MOST_BARS if use == PICTURE else None)
            if most is None or groups[0].has_labels:
                results[use] += groups
            else:
                results[use] += _with_fewer_bins(groups, most)
    if options.quantiles:
        sources[0].run.note("the quantiles of a saved histogram are estimated from its bins")
    return Report(results, [], next(iter(sums.values())))


def _sums(sources: Sequence[Source], options: Options) -> dict[str | None, Binned]:
    """Loads the histograms, and adds them up.

    With --compare there is one sum for each argument, under its name. Otherwise there is a single
    sum, under None.
    """
    parts: dict[str | None, list[tuple[str, Binned]]] = {}
    for source in sources:
        binned = files.parsed(_content_of(source), source.label)
        if binned.shape:
            raise source.error("it has a histogram for each slice; save one of them, as h[0]")
        file = source.argument if options.compare else None
        parts.setdefault(file, []).append((source.label, binned))
    return {file: _combined(Binned.merge, labelled).compact() for file, labelled in parts.items()}


def _content_of(source: Source) -> bytes:
    whole = bytearray()
    with source.blamed(), source.opened() as (content, _):
        while block := content.read(2**20):
            whole += block
            if len(whole) > _MOST_BYTES:
                raise source.error("the limit for a saved histogram is 1 GiB")
    return bytes(whole)


def _combined(
    combine: Callable[[Binned, Binned], Binned], labelled: Iterable[tuple[str | None, Binned]]
) -> Binned:
    """Reduces histograms with `combine`. An error names the file that does not fit the first."""
    (first, total), *rest = labelled
    for label, binned in rest:
        try:
            total = combine(total, binned)
        except (TypeError, ValueError) as error:
            raise InputError(f"{label} does not fit {first}: {cause_of(error)}") from None
    return total


def _axes_to_draw(binned: Binned, options: Options) -> list[str | None]:
    """Returns the names of the axes that get a histogram. None stands for an unnamed axis.

    Each axis is treated like a column. Its histogram is the sum over all the other axes.
    """
    axes = {axis.coordinate.name: axis for axis in binned.axes}
    for name in (*options.columns, *options.by):
        if name not in axes:
            names = [known_name for known_name in axes if known_name is not None]
            known = f"there are {listed(names)}" if names else "its axis has no name"
            raise InputError(f"the saved histogram has no axis {quoted(name)}; {known}")
        if name in options.by and (
            not axes[name].has_labels or len(axes) == 1 or name in options.columns
        ):
            raise InputError(f"--by takes an axis of labels beside those drawn, not {quoted(name)}")
    if len(axes) < len(binned.axes):
        raise InputError("the saved histogram has several axes without names")
    chosen: list[str | None] = list(options.columns)
    if not chosen:
        chosen = [name for name in axes if name not in options.by]
    with_edges = [name for name in chosen if not axes[name].has_labels]
    if options.quantiles and (not with_edges or (options.columns and with_edges != chosen)):
        raise InputError("--quantiles is for numbers and times, but the axis has labels")
    return with_edges if options.quantiles else chosen


def _results(
    aligned: dict[str | None, Binned],
    originals: dict[str | None, Binned],
    title: str,
    name: str | None,
    options: Options,
) -> Iterator[Result]:
    """Yields the results for the axis `name`: one for each compared file or group, or just one.

    `aligned` holds each file's histogram on the bins that all files share. `originals` holds them
    as they were saved, which is where a file's own extremes and quantiles come from.
    """
    by_group: dict[Any, Binned] = {}
    for file, binned in aligned.items():
        if name is not None and len(binned.axes) > 1:
            binned = reshaping.projected(binned, [*options.by, name])
        if options.by:
            for label in readings.edges_of_axis(binned.axes[0]).tolist():
                by_group[label] = reshaping.selected(binned, options.by[0], label)
        else:
            by_group[file] = reshaping.tidied(binned)
    apart = _apart(list(by_group.values())) if options.compare else None
    for group, binned in by_group.items():
        (axis,) = binned.axes
        has_original = options.compare and len(originals[group].axes) == 1
        original = originals[group] if has_original else binned
        data = LABELS if axis.has_labels else axis.coordinate.type
        low, high = (end.item() for end in readings.extremes_of(original))
        counts = binned.storage[COUNT]
        yield Result(
            SharedType(title, (data,), time=data.time, zone=data.zone),
            "histogram",
            group,
            Bins.of(binned, options.clamp and not axis.has_labels, ()),
            size=counts.sum(dtype=np.float64 if binned.is_weighted else None).item(),
            extremes=(low, high) if low <= high else None,
            quantiles=_estimates(original, axis, options) if options.quantiles else {},
            are_estimates=bool(options.quantiles),
            apart=apart,
        )


def _estimates(binned: Binned, axis: Axis, options: Options) -> dict[str, Any]:
    """Estimates the quantiles of --quantiles from the bins."""
    found = quantiles(binned, list(options.quantiles.values())).values
    return dict(zip(options.quantiles, as_numbers(readings.as_values(found, axis)), strict=True))


def _apart(files: Sequence[Binned]) -> Apart:
    """Finds the distance between histograms on the same bins, or else its two limits.

    The gap between two cumulative distributions is known at the edges. Inside a bin it may be
    wider.
    """
    counts = np.array([binned.counts(flow=True) for binned in files], np.float64)
    counts = counts[counts.any(1)]
    if len(counts) < 2 or (counts < 0).any():
        return Apart(None, "no distance, for want of positive counts")
    if files[0].axes[0].has_labels:
        return Apart(distance.between_labels(counts))
    gaps = distance.gaps_in(counts / counts.sum(1, keepdims=True))
    least = min(gaps.at_end.max(), 1)
    most = min(gaps.most_inside.max(), 1)
    if most <= least + distance.TOLERANCE:
        return Apart(float(least))
    low, high = share_label(least, is_fine=True), share_label(most, is_fine=True)
    return Apart(None, f"between {low} and {high} apart")


def _with_fewer_bins(results: Sequence[Result], most: int) -> list[Result]:
    """Joins neighbouring bins, so that about `most` are left."""
    axis = results[0].axis
    if axis.size <= most:
        return list(results)
    edges = readings.edges_of_axis(axis)
    edges = edges.view(np.int64) if edges.dtype.kind in "mM" else edges
    kept = _kept_edges(axis, edges, math.ceil(axis.size / most))
    coarse = listed_axis(axis.coordinate, edges[kept])
    # The old cell at which each new cell starts. The cells are: missing, below, the bins, above.
    starts = [0, 1, *(kept + 2)]
    joined = []
    for result in results:
        cells = Storage({COUNT: np.add.reduceat(result.bins.binned.storage[COUNT], starts)})
        joined.append(replace(result, bins=result.bins._replace(binned=Binned((coarse,), cells))))
    return joined


def _kept_edges(axis: Axis, edges: Array, least_factor: int) -> Array:
    """Returns the indices of the edges that stay when runs of neighbouring bins are joined.

    A run has `least_factor` bins. On a logarithmic axis it may have more, so that the kept edges
    line up with the powers of the base. A bin for zeros is never joined.
    """
    if (per_power := axis.bins_per_power) is None:
        return np.append(np.arange(0, axis.size, least_factor), axis.size)
    factor = next(n for n in count(least_factor) if per_power % n == 0 or n % per_power == 0)
    with np.errstate(all="ignore"):
        logarithms = np.log(np.abs(edges))
        step = np.median(np.abs(np.diff(logarithms)))
        is_kept = np.rint(logarithms / step) % factor == 0
    is_kept[[0, -1]] = True
    if axis.zero_bin is not None:
        is_kept[axis.zero_bin : axis.zero_bin + 2] = True
    return np.flatnonzero(is_kept)
