"""Groups, statistics and ladders, against the libraries that people use for tables and fields.

Each library starts from its own container, which is built before the timing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.data import normal, uniform
from benchmarks.reading import cores
from benchmarks.row import Array, Call, Contender, Row, Work

_ROWS = 2**23
_GROUPS = [f"group {number:02}" for number in range(16)]
_FIELD = (32, 360, 720)  # Time, latitude and longitude.
_YEAR = np.datetime64("2013-01-01T05", "us"), np.datetime64("2014-01-01T05", "us")
_ZONE = "America/New_York"


def _scattered(columns: Iterable[Any], size: int) -> Array:
    """Turns the rows of a grouped table into a dense array."""
    (cells, values), dense = columns, np.zeros(size)
    dense[np.asarray(cells)] = values
    return dense


def _in_duckdb(query: str, size: int, **columns: Any) -> Call:
    import duckdb
    import pyarrow as pa

    database = duckdb.connect(config={"threads": cores()})
    database.from_arrow(pa.table(columns)).create("points")
    return lambda: _scattered(database.sql(query).fetchnumpy().values(), size)


def _statistic(name: str, library: str, work: Work) -> Call:
    x, values, bins, bounds = work.values, work.other, work.bins, (-4, 4)
    assert values is not None
    if library == "truebin":
        from truebin import aggregate

        return lambda: aggregate(x, values, [name], bins, bounds)[0][name]
    if library == "boost-histogram":
        import boost_histogram as boost

        def fill() -> Any:
            profile = boost.Histogram(
                boost.axis.Regular(bins, *bounds), storage=boost.storage.Mean()
            )
            cells: Any = profile.fill(x, sample=values).view()  # It refuses threads for means.
            return (
                cells.value if name == "mean" else np.sqrt(cells.variance * (1 - 1 / cells.count))
            )

        return fill
    if library == "SciPy":
        from scipy.stats import binned_statistic

        return lambda: binned_statistic(x, values, name, bins, bounds).statistic
    if library == "Polars":
        import polars as pl

        index, value = ((pl.col("x") + 4) * (bins / 8)).cast(pl.Int32), pl.col("value")
        groups = (
            pl.LazyFrame({"x": x, "value": values}).filter(pl.col("x").abs() < 4).group_by(index)
        )
        query = groups.agg(value.mean() if name == "mean" else value.std(0))
        return lambda: _scattered(query.collect().get_columns(), bins)
    function = "avg" if name == "mean" else "stddev_pop"
    return _in_duckdb(
        f"select floor((x + 4) * {bins / 8}::double)::int, {function}(value) "
        "from points where abs(x) < 4 group by 1",
        bins,
        x=x,
        value=values,
    )


def _by_group(library: str, work: Work) -> Call:
    """The groups are a categorical column. boost-histogram gets its codes, which it is best at."""
    import pyarrow as pa

    x, codes, bins, size = work.values, work.other, work.bins, len(_GROUPS) * work.bins
    assert codes is not None
    groups = pa.DictionaryArray.from_arrays(codes, _GROUPS)
    if library == "truebin":
        from truebin import Categories, histogram2d

        return lambda: histogram2d(groups, x, [Categories(), bins], [None, (-4, 4)])[0].ravel()
    if library == "boost-histogram":
        import boost_histogram as boost

        axes = boost.axis.Integer(0, len(_GROUPS)), boost.axis.Regular(bins, -4, 4)
        return lambda: (
            boost.Histogram(*axes, storage=boost.storage.Int64())
            .fill(codes, x, threads=cores())
            .values()
            .ravel()
        )
    if library == "Polars":
        import polars as pl

        table = pl.DataFrame({"group": groups, "x": x}).cast({"group": pl.Enum(_GROUPS)}).lazy()
        index = ((pl.col("x") + 4) * (bins / 8)).cast(pl.Int32)
        cell = pl.col("group").to_physical().cast(pl.Int32) * bins + index
        query = table.filter(pl.col("x").abs() < 4).group_by(cell).len()
        return lambda: _scattered(query.collect().get_columns(), size)
    return _in_duckdb(
        f"select code::int * {bins} + floor((x + 4) * {bins / 8}::double)::int, count(*) "
        "from points where abs(x) < 4 group by 1",
        size,
        code=codes,
        x=x,
    )


def _by_logarithm(library: str, work: Work) -> Call:
    """Ten bins a decade from 1e-3 to 1e3."""
    x = work.values
    if library == "truebin":
        from truebin import Log, histogram

        return lambda: histogram(x, Log(per_decade=10), (1e-3, 1e3))[0]
    if library == "boost-histogram":
        import boost_histogram as boost

        axis = boost.axis.Regular(60, 1e-3, 1e3, transform=boost.axis.transform.log)
        return lambda: (
            boost.Histogram(axis, storage=boost.storage.Int64()).fill(x, threads=cores()).values()
        )
    if library == "Polars":
        import polars as pl

        within = pl.LazyFrame({"x": x}).filter(pl.col("x").is_between(1e-3, 1e3, "left"))
        query = within.group_by((pl.col("x").log10() * 10 + 30).cast(pl.Int32)).len()
        return lambda: _scattered(query.collect().get_columns(), 60)
    return _in_duckdb(
        "select floor(log10(x) * 10 + 30)::int, count(*) from points "
        "where x >= 1e-3 and x < 1e3 group by 1",
        60,
        x=x,
    )


def _by_month(library: str, work: Work) -> Call:
    import pyarrow as pa

    times = pa.array(work.values, pa.timestamp("us", _ZONE))
    if library == "truebin":
        from truebin import Calendar, histogram

        return lambda: histogram(times, Calendar("month"))[0]
    if library == "Polars":
        import polars as pl

        query = pl.LazyFrame({"time": times}).group_by(pl.col("time").dt.month() - 1).len()
        return lambda: _scattered(query.collect().get_columns(), 12)
    return _in_duckdb(
        f"select month(time at time zone '{_ZONE}') - 1, count(*) from points group by 1",
        12,
        time=times,
    )


def _joint(library: str, work: Work) -> Call:
    import xarray as xr

    dims, over = ("time", "lat", "lon"), ("lat", "lon")
    x, y = (
        xr.DataArray(work.values, dims=dims, name="x"),
        xr.DataArray(work.other, dims=dims, name="y"),
    )
    area = xr.DataArray(np.cos(np.linspace(-1.57, 1.57, x.sizes["lat"])), dims="lat")
    if library == "truebin":
        from truebin import histogram2d

        return lambda: histogram2d(x, y, work.bins, [(-4, 4)] * 2, weights=area, axis=over)[0]
    from xhistogram.xarray import histogram

    edges = np.linspace(-4, 4, work.bins + 1)
    return lambda: histogram(x, y, bins=[edges, edges], weights=area, dim=over)


def _is_close(ours: Array, theirs: Array, _: Contender) -> bool:
    """Values on an edge may be next door."""
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).sum() < 1e-3 * ours.sum())


def _row(
    name: str,
    work: Callable[[], Work],
    prepare: Callable[[str, Work], Call],
    *peers: str,
    at_least: float = 0,
) -> Row:
    ours, *others = (Contender(one, partial(prepare, one)) for one in ("truebin", *peers))
    return Row(name, work, ours, others, at_least, _is_close, against_reading=False)


def _with_values() -> Work:
    return Work(normal(_ROWS).astype(np.float64), other=uniform(_ROWS).astype(np.float64))


def _with_groups() -> Work:
    codes = (uniform(_ROWS) * len(_GROUPS)).astype(np.int8)
    return Work(normal(_ROWS).astype(np.float64), other=codes)


def _times() -> Work:
    first, last = np.array(_YEAR).view(np.int64).tolist()
    ticks = np.random.default_rng(0).integers(first, last, _ROWS)
    return Work(ticks.view("M8[us]"))


def _fields() -> Work:
    x, y = (normal(int(np.prod(_FIELD)), seed).reshape(_FIELD) for seed in (0, 1))
    return Work(x, 40, other=y)


_TABLES = ("Polars", "DuckDB")
_PROFILES = ("boost-histogram", "SciPy", *_TABLES)

ROWS = [
    _row("aggregate, mean", _with_values, partial(_statistic, "mean"), *_PROFILES, at_least=8),
    _row(
        "the same on 2\\*\\*25 float32",
        lambda: Work(normal(), other=uniform()),
        partial(_statistic, "mean"),
        "boost-histogram",
        at_least=8,
    ),
    _row("aggregate, std", _with_values, partial(_statistic, "std"), *_PROFILES),
    _row("16 groups x 100 bins", _with_groups, _by_group, "boost-histogram", *_TABLES, at_least=4),
    _row(
        "Log, 60 bins",
        lambda: Work(np.exp(normal(_ROWS), dtype=np.float64)),
        _by_logarithm,
        "boost-histogram",
        *_TABLES,
    ),
    _row("Calendar, local months", _times, _by_month, *_TABLES),
    _row("area-weighted 40 x 40 bins for each time, on xarray", _fields, _joint, "xhistogram"),
]
