"""Reads the files once, or twice where the first pass shows that its bins were not the final ones.

That is so when the range is automatic and the files did not state it rightly, and when a column of
text turns out to be of a wider type than its first rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from truebin import _driver
from truebin._arrays.column import Column, Strided
from truebin._arrays.number_type import NumberType
from truebin._cli.choice import Choice, DataSet
from truebin._cli.messages import counted, quoted
from truebin._cli.options import Options
from truebin._cli.readers.reader import Block, Extent, Reader, Request
from truebin._cli.run import Run
from truebin._cli.tally import Plan, Result, Tally

_Extents = dict[NumberType, Extent]


def count(choice: Choice, options: Options, run: Run) -> list[Result]:
    def new_tally(data_set: DataSet, plan: Plan) -> Tally:
        return Tally(data_set.name, plan, options, run.threads)

    def plan_of(data_set: DataSet, extents: _Extents) -> Plan:
        if options.range is None:
            return Plan.around(data_set, extents)
        return Plan.between(data_set, options.range)

    tallies: dict[str, Tally] = {}
    for data_set in choice.data_sets:
        stated = {} if options.range else _stated_extents(data_set)
        if stated is not None:
            tallies[data_set.name] = new_tally(data_set, plan_of(data_set, stated))

    measured: dict[str, _Extents] = {data_set.name: {} for data_set in choice.data_sets}
    weight_types = [reader.type_of(name) for reader, name in choice.weights.items()]
    again = len(tallies) < len(measured)
    for name, block in _one_pass(choice, choice.data_sets, run, again=again):
        if options.range is None:
            extent = _driver.extent(block.values, block.weights, run.threads)
            _widen(measured[name], block.values.type, extent)
        if name in tallies:
            tallies[name].add(block.values, block.weights, block.more_missing)
    if weight_types != [reader.type_of(name) for reader, name in choice.weights.items()]:
        tallies.clear()

    unfinished = []
    for data_set in choice.data_sets:
        plan = plan_of(data_set, measured[data_set.name])
        if data_set.name not in tallies or tallies[data_set.name].plan != plan:
            tallies[data_set.name] = new_tally(data_set, plan)
            unfinished.append(data_set)
    for name, block in _one_pass(choice, unfinished, run, again=False):
        tallies[name].add(block.values, block.weights, block.more_missing)
    return [tallies[data_set.name].finish(clamp=options.clamp) for data_set in choice.data_sets]


def _stated_extents(data_set: DataSet) -> _Extents | None:
    extents: _Extents = {}
    for series in data_set.members:
        with series.reader.source.blamed():
            stated = series.reader.stated_extent(series.name)
        if stated is None:
            return None
        _widen(extents, series.type, stated)
    return extents


def _widen(extents: _Extents, number_type: NumberType, extent: Extent) -> None:
    low, high = extents.get(number_type, extent)
    extents[number_type] = min(low, extent[0]), max(high, extent[1])


def _one_pass(
    choice: Choice, data_sets: Sequence[DataSet], run: Run, *, again: bool
) -> Iterator[tuple[str, Block]]:
    """Each block with the name of its data set."""
    owners: dict[Reader, dict[str, str]] = {}
    for data_set in data_sets:
        for reader, name in data_set.members:
            owners.setdefault(reader, {})[name] = data_set.name
    for position, (reader, owner_of) in enumerate(owners.items()):
        source = reader.source
        doing = f"{'measuring' if again else 'counting'} {source.name}"
        request = Request(list(owner_of), choice.weights.get(reader), again)
        unweighted = dict.fromkeys(owner_of, 0)
        with source.blamed(), closing(reader.blocks(request)) as blocks:
            for block in blocks:
                if block.weights is not None:
                    weights, absent = _without_nan(block.weights)
                    block = block._replace(weights=weights)
                    unweighted[block.name] += absent
                yield owner_of[block.name], block
                run.progress.show(doing, (position + block.done) / len(owners))
        for name, absent in unweighted.items():
            if absent:
                source.note(f"left out {counted(absent, 'value')} of {quoted(name)} with no weight")


def _without_nan(weights: Column) -> tuple[Column, int]:
    """A NaN weight is as missing as a null one. Also returns how many are missing."""
    stored, absent = weights.as_numpy()
    if weights.type.is_float:
        absent = absent | np.isnan(stored)
    missing = int(np.count_nonzero(absent))
    return Strided.with_nulls(stored, weights.type, absent) if missing else weights, missing
