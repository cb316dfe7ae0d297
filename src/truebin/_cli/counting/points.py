"""Makes one pass over the files, and turns their blocks into the points that are counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array
from truebin._cli.bounds import kind_of, read_bound, value_of
from truebin._cli.choice import Choice
from truebin._cli.counting.groups import Groups
from truebin._cli.messages import counted, quoted
from truebin._cli.options import Options
from truebin._cli.readers.reader import Block, Field, Reader, Request, Role
from truebin._cli.series import LABELS, DataSet, Series

MOST_LABELS, MOST_GROUPS = 100_000, 10_000


class Points(NamedTuple):
    """Points are a block of a data set's values, with what lies beside each."""

    values: Strided  # Labels are the numbers that their data set's `Groups` give them.
    weights: Strided | None
    columns: Mapping[str, Strided]  # Those of --stat, by their names as typed.
    group: int | Array  # The number of the file that is compared, or of each point's group.
    more_missing: int = 0  # Missing values that take no room in `values`.


class PointSource:
    """This source reads any of the chosen data sets, as often as it is asked to."""

    def __init__(self, choice: Choice, options: Options) -> None:
        self._options = options
        self._beside: dict[Reader, dict[Role, Field]] = {}
        for role, data_set in choice.beside.items():
            for reader, field, _ in data_set.members:
                self._beside.setdefault(reader, {})[role] = field
        decimal = options.text.decimal
        self.groups = Groups(f"--by {', '.join(options.by)}", MOST_GROUPS, decimal)
        self.labels = {
            one.name: Groups(quoted(one.name), MOST_LABELS, decimal)
            for one in choice.data_sets
            if one.kind == "text"
        }

    def one_pass(
        self, data_sets: Sequence[DataSet], again: bool
    ) -> Iterator[tuple[DataSet, Points]]:
        """Reads some data sets. `again` says that this is the first pass of several."""
        doing = "measuring" if again else "counting"
        owners: dict[Reader, dict[Field, tuple[DataSet, Series]]] = {}
        for data_set in data_sets:
            for series in data_set.members:
                owners.setdefault(series.reader, {})[series.field] = data_set, series
        for position, (reader, owned) in enumerate(owners.items()):
            source, lacks = reader.source, Counter[tuple[str, Role]]()
            request = Request(list(owned), self._beside.get(reader, {}), again)
            with source.blamed(), closing(reader.blocks(request)) as blocks:
                for block in blocks:
                    data_set, series = owned[block.field]
                    yield data_set, self._points(data_set, series, block, lacks)
                    done = (position + block.done) / len(owners)
                    source.run.progress.show(f"{doing} {source.name}", done)
            for (name, role), number in (+lacks).items():
                values = f"{counted(number, 'value')} of {quoted(name)}"
                if role.flag == "--stat":
                    source.note(f"--stat has left out {values} with no {quoted(role.name)}")
                else:
                    lack = "weight" if role.flag == "--weights" else "group"
                    source.note(f"left out {values} with no {lack}")

    def _points(
        self, data_set: DataSet, series: Series, block: Block, lacks: Counter[tuple[str, Role]]
    ) -> Points:
        """Drops the values without a group or a weight, and counts in `lacks` what is absent."""
        options, values = self._options, self._values(data_set, series, block.values)
        group: Any = options.files.index(series.reader.source.argument) if options.compare else 0
        if not block.beside:
            return Points(values, None, {}, group, block.more_missing)
        beside = {
            role: _marked(one, options.text.missing, with_nan=True)
            for role, one in block.beside.items()
        }
        is_kept = np.ones(values.shape, np.bool_)
        if options.by:
            group = self.groups.numbers([beside[Role("--by", name)] for name in options.by])
            is_kept = group >= 0
            lacks[block.field.name, Role("--by", "")] += int((~is_kept).sum())
        weights = beside.get(role := Role("--weights", options.weights or ""))
        if weights is not None and weights.nulls is not None:
            lacks[block.field.name, role] += int((is_kept & weights.is_null()).sum())
            is_kept = is_kept & ~weights.is_null()
        columns = {}
        for role, column in beside.items():
            if role.flag == "--stat":
                columns[role.name] = column
                lacks[block.field.name, role] += int((is_kept & column.is_null()).sum())

        if is_kept.all() and not (columns or options.by):
            return Points(values, weights, {}, group)
        flat: Any = np.ravel if is_kept.all() else itemgetter(is_kept)
        return Points(
            values.mapped(flat),
            weights and weights.mapped(flat),
            {name: column.mapped(flat) for name, column in columns.items()},
            flat(group) if options.by else group,
        )

    def _values(self, data_set: DataSet, series: Series, values: Strided) -> Strided:
        values = _marked(values, self._options.text.missing, with_nan=False)
        if series.field.as_labels:
            numbers = self.labels[data_set.name].numbers([values])
            return Strided.with_nulls(numbers, LABELS, numbers < 0)
        try:
            return values if series.as_times is None else series.as_times.converted(values)
        except ValueError as error:
            name = f"{series.reader.noun} {quoted(series.field.name)}"
            raise series.reader.source.error(f"{name}: {error}") from None


def _marked(column: Strided, missing: Sequence[str], *, with_nan: bool) -> Strided:
    """Makes nulls of the values that --missing names, and `with_nan` of NaN and NaT too."""
    with_nan = with_nan and (column.type.is_float or column.type.time is not None)
    if not (missing or with_nan):
        return column
    stored, is_null = column.as_numpy()
    if with_nan:
        is_null = is_null | np.isnan(stored)
    for word in missing:
        is_null = is_null | _equals(column, stored, word)
    if not is_null.any():
        return column
    return Strided.with_nulls(column.dense().array, column.type, is_null)


def _equals(column: Strided, stored: Any, word: str) -> Any:
    """Compares with a number as the column's type holds it, so that float32 has its -99.99."""
    if (dictionary := column.type.dictionary) is not None:
        return stored == dictionary.labels.index(word) if word in dictionary.labels else False
    is_infinite = word.lower().lstrip("+-") in ("inf", "infinity")
    value: Any = float(word) if is_infinite else read_bound(word)
    if value is None or kind_of(value) != kind_of(column.type.time):
        return False
    if not column.type.is_float:
        return stored == value_of(value, column.type.zone)
    with np.errstate(over="ignore"):
        held = np.array(float(value)).astype(stored.dtype)
    is_lost = (np.isinf(held) and not is_infinite) or (held == 0 and value != 0)
    return not is_lost and stored == held
