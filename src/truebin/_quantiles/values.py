"""Computes quantiles from their two neighbouring values, in the type that their method gives."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

import numpy as np

from truebin import _core
from truebin._arrays.number_type import Array, NumberType
from truebin._quantiles.keys import keys_of
from truebin._quantiles.questions import Neighbours
from truebin._quantiles.ranks import RankTable, table_for, table_for_one
from truebin._quantiles.shares import PICKING


def result_type(method: str, data: NumberType) -> np.dtype[Any]:
    """Returns the type of the quantiles that a method finds among values of this type."""
    if data.time is not None:
        return data.time
    # Without ml_dtypes, float32 holds the small floats of PyTorch exactly.
    if method in PICKING and (data.is_numpys_own or find_spec("ml_dtypes")):
        return data.dtype
    return keys_of(data.name).carrier if data.is_float else np.dtype(np.float64)


def quantiles_of(found: Neighbours, data: NumberType) -> Array:
    """Returns the quantiles, with a row for each share and a column for each cell.

    The methods of the shares must either all pick a value, or all interpolate.
    """
    is_picked = bool(found.shares) and found.shares[0].method in PICKING
    values: Array
    if data.time is not None:
        lower, above, denominators = exactly(found, data)
        ticks = lower + (2 * above + denominators) // (2 * denominators)  # The nearest tick.
        values = ticks.astype(np.int64).view(data.time)
    elif is_picked:
        values = keys_of(data.name).values(found.keys[::2]).astype(result_type(PICKING[0], data))
    else:
        table, columns = _table_of(found)
        fractions = table.fractions if found.are_alike else table.fractions.take(columns, 1)
        # An array that has come over a cluster's network may not be aligned.
        keys = found.keys if found.keys.flags.aligned else found.keys.copy()
        values = _core.interpolate(keys, keys_of(data.name).carrier.kind, fractions)
    if not found.are_alike and (is_empty := found.counts == 0).any():
        if values.dtype.kind in "biu":
            raise ValueError(
                f"a quantile has no values to pick from, and {values.dtype} has no NaN: convert "
                "the values to floats, or take a method that interpolates"
            )
        values[:, is_empty] = np.nan if data.time is None else "NaT"
    return values


def statistic_of(found: Neighbours, data: NumberType) -> Array:
    """Returns a single quantile of each cell as `aggregate` does: in a type with NaN or NaT.

    If the method picks integers that float64 would round, the result is instead a masked array of
    integers, in which the empty cells are masked.
    """
    (share,) = found.shares
    keys = keys_of(data.name)
    if share.method in PICKING and keys.carrier.itemsize == 8 and data.dtype.kind in "iu":
        picked = keys.values(found.keys[0])
        is_empty = found.counts == 0
        if ((picked.astype(np.float64).astype(object) != picked.astype(object)) & ~is_empty).any():
            return np.ma.masked_array(picked, is_empty).reshape(found.shape)
    if share.method in PICKING:  # Both neighbours are equal, so their midpoint is that value.
        found = found._replace(shares=(share._replace(method="midpoint"),))
    return quantiles_of(found, data).reshape(found.shape)


def exactly(found: Neighbours, data: NumberType) -> tuple[Array, Array, Array]:
    """Returns quantiles of integers or ticks without rounding, as arrays of Python's integers.

    The results are `lower`, `above` and `denominators`. A quantile is `lower + above /
    denominator`.
    """
    numbers = keys_of(data.name).values(found.keys).astype(object)
    table, columns = _table_of(found)
    above = (numbers[1::2] - numbers[::2]) * table.numerators[:, columns].astype(object)
    return numbers[::2], above, table.denominators.astype(object)


def _table_of(found: Neighbours) -> tuple[RankTable, Any]:
    """Returns a table for the counts of the cells, and the index of each cell's count in it."""
    if found.are_alike and found.counts.size:
        return table_for_one(found.shares, found.counts.item(0)), slice(None)
    return table_with_places(found.shares, found.counts)


def table_with_places(shares: Any, counts: Array) -> tuple[RankTable, Array]:
    """Returns a rank table that covers all the counts, and each count's row in the table."""
    if (highest := counts.max(initial=0)) <= counts.size:  # A row for every count avoids a sort.
        return table_for(shares, np.arange(highest + 1, dtype=np.int64)), counts
    distinct, places = np.unique(counts, return_inverse=True)
    return table_for(shares, distinct), places
