"""Makes one pass over the files, and turns their blocks into the points that are counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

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
from truebin._cli.source import Source

MOST_LABELS = 100_000  # In a column that is counted by label.
MOST_GROUPS = 10_000  # Of --by.

# For the name of a series and a role: how many of its values have nothing beside them in that role.
_LeftOut: TypeAlias = Counter[tuple[str, Role]]


class Points(NamedTuple):
    """A block of a data set's values, with the weight, group and --stat columns of each value."""

    values: Strided  # Labels are replaced by the numbers that their data set's `Groups` give them.
    weights: Strided | None
    columns: Mapping[str, Strided]  # The columns of --stat, by their names as typed.
    # With --by, an array of each point's group number. With --compare, the file's number. Else 0.
    group: int | Array
    more_missing: int = 0  # Missing values that take no room in `values`.


class PointSource:
    """Reads the chosen data sets as `Points`, in any number of passes.

    It keeps the numbers of groups and labels, so that they are the same in every pass.
    """

    def __init__(self, choice: Choice, options: Options) -> None:
        self._options = options
        self._beside: dict[Reader, dict[Role, Field]] = {}
        for role, data_set in choice.beside.items():
            for reader, field, _ in data_set.members:
                self._beside.setdefault(reader, {})[role] = field
        decimal = options.text.decimal
        self.groups = Groups(f"--by {', '.join(options.by)}", MOST_GROUPS, decimal)
        self.labels = {  # For each data set that is counted by label.
            data_set.name: Groups(quoted(data_set.name), MOST_LABELS, decimal)
            for data_set in choice.data_sets
            if data_set.kind == "text"
        }

    def one_pass(
        self, data_sets: Sequence[DataSet], again: bool
    ) -> Iterator[tuple[DataSet, Points]]:
        """Reads each file once, and yields every block of the data sets with its data set.

        `again` says that this pass is the first of several. A reader of text then keeps what it
        has parsed.
        """
        doing = "measuring" if again else "counting"
        by_reader: dict[Reader, dict[Field, tuple[DataSet, Series]]] = {}
        for data_set in data_sets:
            for series in data_set.members:
                by_reader.setdefault(series.reader, {})[series.field] = data_set, series
        for position, (reader, by_field) in enumerate(by_reader.items()):
            source = reader.source
            left_out: _LeftOut = Counter()
            request = Request(list(by_field), self._beside.get(reader, {}), again)
            with source.blamed(), closing(reader.blocks(request)) as blocks:
                for block in blocks:
                    data_set, series = by_field[block.field]
                    yield data_set, self._points(data_set, series, block, left_out)
                    done = (position + block.done) / len(by_reader)
                    source.run.progress.show(f"{doing} {source.name}", done)
            _note_left_out(source, left_out)

    def _points(
        self, data_set: DataSet, series: Series, block: Block, left_out: _LeftOut
    ) -> Points:
        """Turns a reader's block into points, without the values that lack a group or a weight.

        `left_out` counts the dropped values, and also the values that lack a column of --stat.
        """
        options = self._options
        values = self._values(data_set, series, block.values)
        group: Any = options.files.index(series.reader.source.argument) if options.compare else 0
        if not block.beside:
            return Points(values, None, {}, group, block.more_missing)
        beside = {
            role: _with_missing_as_null(column, options.text.missing, with_nan=True)
            for role, column in block.beside.items()
        }
        is_kept = np.ones(values.shape, np.bool_)
        if options.by:
            group = self.groups.numbers([beside[Role("--by", name)] for name in options.by])
            is_kept = group >= 0
            left_out[block.field.name, Role("--by", "")] += int((~is_kept).sum())
        weights_role = Role("--weights", options.weights or "")
        weights = beside.get(weights_role)
        if weights is not None and weights.nulls is not None:
            left_out[block.field.name, weights_role] += int((is_kept & weights.is_null()).sum())
            is_kept = is_kept & ~weights.is_null()
        columns = {}
        for role, column in beside.items():
            if role.flag == "--stat":
                columns[role.name] = column
                left_out[block.field.name, role] += int((is_kept & column.is_null()).sum())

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
        """Applies --missing to a block, and numbers its labels or reads its numbers as times."""
        values = _with_missing_as_null(values, self._options.text.missing, with_nan=False)
        if series.field.as_labels:
            numbers = self.labels[data_set.name].numbers([values])
            return Strided.with_nulls(numbers, LABELS, numbers < 0)
        try:
            return values if series.as_times is None else series.as_times.converted(values)
        except ValueError as error:
            name = f"{series.reader.noun} {quoted(series.field.name)}"
            raise series.reader.source.error(f"{name}: {error}") from None


def _note_left_out(source: Source, left_out: _LeftOut) -> None:
    for (name, role), number in left_out.items():
        if not number:
            continue
        values = f"{counted(number, 'value')} of {quoted(name)}"
        if role.flag == "--stat":
            source.note(f"--stat has left out {values} with no {quoted(role.name)}")
        else:
            lacking = "weight" if role.flag == "--weights" else "group"
            source.note(f"left out {values} with no {lacking}")


def _with_missing_as_null(column: Strided, missing: Sequence[str], *, with_nan: bool) -> Strided:
    """Marks as null the values that --missing names. `with_nan` also marks NaN and NaT."""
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
    """Returns a mask of the values that equal one word of --missing, or False if none can.

    `stored` is the column as a NumPy array. A number is first rounded to the column's type, so that
    -99.99 also matches in float32. A number that would then overflow or become zero matches
    nothing.
    """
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
