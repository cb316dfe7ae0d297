"""Makes one pass over the files, marks what is missing in each block, and splits it by group."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from operator import itemgetter
from typing import Any

import numpy as np

from truebin._arrays.column import Strided
from truebin._cli.bounds import kind_of, read_bound
from truebin._cli.choice import Choice, DataSet
from truebin._cli.messages import counted, quoted
from truebin._cli.options import Options
from truebin._cli.readers.reader import Block, Field, Reader, Request, Role

_LACKS: dict[Role, str] = {"--weights": "no weight", "--by": "no group"}


def one_pass(
    choice: Choice, data_sets: Sequence[DataSet], options: Options, *, again: bool
) -> Iterator[tuple[DataSet, Reader, Block]]:
    owners: dict[Reader, dict[str, tuple[DataSet, Field]]] = {}
    for data_set in data_sets:
        for reader, name, as_labels in data_set.members:
            owners.setdefault(reader, {})[name] = data_set, Field(name, as_labels)
    for position, (reader, owned) in enumerate(owners.items()):
        source = reader.source
        doing = f"{'measuring' if again else 'counting'} {source.name}"
        request = Request([field for _, field in owned.values()], choice.beside[reader], again)
        left_out: Counter[tuple[str, Role]] = Counter()
        with source.blamed(), closing(reader.blocks(request)) as blocks:
            for block in blocks:
                if block.beside or options.text.missing:
                    block = _with_missing_marked(block, options.text.missing)
                for role in _LACKS.keys() & block.beside.keys():
                    left_out[block.name, role] += int(
                        np.count_nonzero(block.beside[role].is_null())
                    )
                yield owned[block.name][0], reader, block
                source.run.progress.show(doing, (position + block.done) / len(owners))
        for role, lack in _LACKS.items():
            for name in owned:
                if absent := left_out[name, role]:
                    source.note(
                        f"left out {counted(absent, 'value')} of {quoted(name)} with {lack}"
                    )


def groups_in(block: Block) -> Iterator[tuple[str, Block]]:
    """Yields the part of the block that has each label of --by."""
    by = block.beside["--by"]
    assert by.type.dictionary is not None
    labels, (codes, is_null) = by.type.dictionary.labels, by.as_numpy()
    # NumPy sorts 16 bits in linear time.
    codes = np.where(is_null, len(labels), codes).astype("u2" if len(labels) < 2**16 else "u4")
    order = np.argsort(codes, axis=None, kind="stable")
    ends = np.bincount(codes.ravel(), minlength=len(labels)).cumsum().tolist()

    def in_order(column: Strided) -> Strided:
        return column.mapped(lambda array: array.ravel()[order])

    values = in_order(block.values)
    beside = {role: in_order(one) for role, one in block.beside.items() if role != "--by"}
    for label, start, stop in zip(labels, [0, *ends], ends, strict=False):
        if start < stop:
            part = itemgetter(slice(start, stop))
            own: dict[Role, Strided] = {role: one.mapped(part) for role, one in beside.items()}
            yield label, block._replace(values=values.mapped(part), beside=own)


def _with_missing_marked(block: Block, missing: Sequence[str]) -> Block:
    """A NaN beside a value is as missing as a null."""
    beside = {role: _marked(one, missing, with_nan=True) for role, one in block.beside.items()}
    values = _marked(block.values, missing, with_nan=False) if missing else block.values
    return block._replace(values=values, beside=beside)


def _marked(column: Strided, missing: Sequence[str], *, with_nan: bool) -> Strided:
    stored, is_null = column.as_numpy()
    if with_nan and column.type.is_float:
        is_null = is_null | np.isnan(stored)
    for word in missing:
        is_null = is_null | _equals(column, stored, word)
    return (
        Strided.with_nulls(column.dense().array, column.type, is_null) if is_null.any() else column
    )


def _equals(column: Strided, stored: Any, word: str) -> Any:
    """Compares with a number as the column's type holds it, so that float32 has its -99.99."""
    if (dictionary := column.type.dictionary) is not None:
        return stored == dictionary.labels.index(word) if word in dictionary.labels else False
    is_infinite = word.lower().lstrip("+-") in ("inf", "infinity")
    value: Any = float(word) if is_infinite else read_bound(word)
    if value is None or kind_of(value) != kind_of(column.type.time):
        return False
    if not column.type.is_float:
        return stored == value
    with np.errstate(over="ignore"):
        held = np.array(float(value)).astype(stored.dtype)
    is_lost = (np.isinf(held) and not is_infinite) or (held == 0 and value != 0)
    return not is_lost and stored == held
