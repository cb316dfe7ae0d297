from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import truebin
from clusters.lazy_checks import assert_same, tenths
from reference import inputs


@pytest.fixture
def table(rng):
    x = tenths(rng, 200)
    x[::17] = np.nan
    columns = {"x": x, "n": rng.integers(0, 20, 200), "w": pd.array(rng.integers(1, 9, 200))}
    table = pd.DataFrame(columns)
    table.loc[::11, "w"] = None
    return table


def test_a_column_is_counted_as_by_the_oracle(table):
    counts, _ = truebin.histogram(dd.from_pandas(table, 7).x, 10, (0, 1))
    assert_same(counts, inputs.expected_counts(table.x.to_numpy(), 0, 1, 10))


@pytest.mark.parametrize(
    "dtype",
    [
        "Int64",
        "UInt8",
        "Float32",
        "int64[pyarrow]",
        "float[pyarrow]",
        "datetime64[ms]",
        "datetime64[us, Europe/Paris]",
        "timedelta64[s]",
        pd.ArrowDtype(pa.date32()),
    ],
    ids=str,
)
def test_nulls_are_left_out_of_columns_of_any_type(table, dtype):
    column = table.w.astype("int32[pyarrow]" if isinstance(dtype, pd.ArrowDtype) else float)
    column = column.astype(dtype)
    lazy = dd.from_pandas(column, 5)
    assert_same(truebin.histogram(lazy, 4), truebin.histogram(column, 4))
    assert_same(
        truebin.histogram_bin_edges(lazy, "sqrt"), truebin.histogram_bin_edges(column, "sqrt")
    )
    assert truebin.histogram(lazy).counts.sum().compute() == column.count() < len(column)


def test_nullable_integers_stay_exact_beyond_2_to_the_53():
    column = dd.from_pandas(pd.Series([2**60, None, 2**60 + 1, 2**60 + 3], dtype="Int64"), 2)
    assert truebin.histogram(column, 3).counts.compute().tolist() == [1, 1, 1]
    indices = truebin.histogram_fixed_width_bins(column, (2**60, 2**60 + 3), 3)
    assert indices.compute().tolist() == [0, -1, 1, 2]


CALLS = {
    "weights": lambda t: truebin.histogram(t.x, weights=t.w, where=t.n > 4),
    "index": lambda t: truebin.histogram(t.index, 4, weights=t.n),
    "bounds": lambda t: truebin.histogram(t.n, 4, (t.n.min(), t.n.max() + 1), weights=2),
    "edges": lambda t: truebin.histogram_bin_edges(t.x, 4),
    "fixed": lambda t: truebin.histogram_fixed_width(t.w, (0, 8), 4),
    "2d": lambda t: truebin.histogram2d(t.x, t.n, 4, weights=t.w),
    "frame": lambda t: truebin.histogramdd(t, 3, where=t.n != 7),
    "list": lambda t: truebin.histogramdd([t.n, t.x * 2], 3),
    "array": lambda t: truebin.histogram(t.x, weights=t.n.values),
    "each column": lambda t: truebin.histogram(t[["x", "n"]], 4, "slice", axis=0),
    "bounds of each column": lambda t: truebin.histogram_fixed_width(
        t[["x", "n"]], (-1, t[["x", "n"]].max()), 4, axis=0, nan="omit"
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_filtered_frames_with_empty_partitions_give_the_result_of_pandas(table, call):
    table["n"] = np.sort(table.n)
    lazy = dd.from_pandas(table, 9)
    assert_same(call(lazy[lazy.n > 5]), call(table[table.n > 5]))


def test_columns_of_one_frame_are_read_once(table):
    reads = []

    def read(start):
        reads.append(start)
        return table[start : start + 50]

    lazy = dd.from_map(read, [0, 50, 100, 150], meta=table[:0])
    reads.clear()
    assert_same(CALLS["2d"](lazy), CALLS["2d"](table))
    assert sorted(reads) == [0, 50, 100, 150]


def test_rows_stay_together_through_a_shuffle(table):
    lazy = dd.from_pandas(table, 5).shuffle("n")
    assert_same(CALLS["2d"](lazy), CALLS["2d"](table))


def test_parquet_files_give_the_result_of_pandas(table, tmp_path):
    wide = table.assign(**{f"unused{index}": table.x for index in range(12)})
    dd.from_pandas(wide, 8).to_parquet(tmp_path / "wide")
    dd.from_pandas(table[["w"]], 8).to_parquet(tmp_path / "narrow")
    lazy, other = dd.read_parquet(tmp_path / "wide"), dd.read_parquet(tmp_path / "narrow")
    assert_same(CALLS["weights"](lazy), CALLS["weights"](table))
    assert_same(
        truebin.histogram(lazy.x, weights=other.w), truebin.histogram(table.x, weights=table.w)
    )


def test_partitions_whose_type_differs_from_the_declared_one_are_converted():
    column = pd.Series([1, 2, 3, 4, 5, 6])
    without_six = partial(pd.Series.replace, to_replace=6, value=np.nan)
    lazy = dd.from_pandas(column, 3).map_partitions(without_six, meta=(None, float))
    assert [part.dtype for part in dask.compute(*lazy.partitions)] == [int, int, float]
    assert_same(truebin.histogram(lazy, 2), truebin.histogram(without_six(column), 2))


def test_columns_that_cannot_be_paired_or_binned_are_refused(table):
    lazy = dd.from_pandas(table, 4)
    with pytest.raises(ValueError, match="weights has 2 partitions, but a has 4"):
        truebin.histogram(lazy.x, weights=lazy.n.repartition(npartitions=2))
    with pytest.raises(ValueError, match="sizes are unknown"):
        truebin.histogram(lazy.x, weights=table.n)
    with pytest.raises(ValueError, match="weights has a chunk of shape"):
        truebin.histogram(lazy.x, weights=lazy.n[lazy.n > 3]).counts.compute()
    with pytest.raises(TypeError, match="a holds text"):
        truebin.histogram(lazy.x.astype("string[pyarrow]"))
    with pytest.raises(TypeError, match="astype"):
        truebin.histogram(dd.from_pandas(table.n.astype("category"), 2))


def test_a_frame_may_have_two_columns_of_one_name():
    table = pd.DataFrame([[0, 0.0], [0, 5.0], [1, 5.0], [1, 4.0]], columns=["x", "x"])
    counts, _ = truebin.histogramdd(dd.from_pandas(table, npartitions=2), 2)
    assert counts.compute().tolist() == [[1, 1], [0, 2]]


def test_no_layer_is_named_by_an_address_that_another_bound_could_reuse(table):
    found = CALLS["bounds"](dd.from_pandas(table, 3))
    assert [name for name in found.counts.dask.layers if str(name).isdigit()] == []
    assert_same(found, CALLS["bounds"](table))
