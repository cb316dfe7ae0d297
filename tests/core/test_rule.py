"""Edges, indices and counts equal the oracle's."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import truebin
from left_out import is_left_out
from reference import inputs, oracle
from truebin import _core

CASES = [
    json.loads(line)
    for line in Path(inputs.__file__).with_name("cases.jsonl").read_text().splitlines()
]


def test_tensorflows_example():
    values = [-1, 0, 1.5, 2, 5, 15]
    assert truebin.histogram_fixed_width_bins(values, (0, 5), 5).tolist() == [0, 0, 1, 2, 4, 4]
    assert truebin.histogram_fixed_width(values, (0, 5), 5).tolist() == [2, 1, 1, 0, 2]


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_values_on_and_beside_edges_go_where_the_oracle_puts_them(dtype, isa, rng):
    for _ in range(60 if dtype.itemsize > 1 else 15):
        (lo, hi), bins = inputs.random_range(rng, dtype), inputs.random_bins(rng)
        values = inputs.hard_values(dtype, lo, hi, bins)
        call = f"{dtype} in ({lo!r}, {hi!r}) with {bins} bins"

        indices = truebin.histogram_fixed_width_bins(values, (lo, hi), bins, nan="omit")
        expected = inputs.expected_indices(values, lo, hi, bins)
        assert np.array_equal(indices, expected), call
        clamped = truebin.histogram_fixed_width(values, (lo, hi), bins, nan="omit")
        assert np.array_equal(clamped, np.bincount(expected[expected >= 0], minlength=bins)), call

        for closed in ("left", "right"):
            counts, edges = truebin.histogram(values, bins, (lo, hi), closed=closed)
            assert np.array_equal(counts, inputs.expected_counts(values, lo, hi, bins, closed)), (
                call
            )
        assert edges.tolist() == [float(one) for one in oracle.edges(dtype, lo, hi, bins)], call


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "i4", "i8", "u8", "f2"])
@pytest.mark.parametrize("method", _core.METHODS)
def test_each_way_to_locate_is_right_wherever_it_is_accepted(dtype, method, tune, rng):
    dtype, code = np.dtype(dtype), _core.METHODS.index(method)
    tune(forced_method=code)
    ranges = [((0, 64), 16), ((-4, 4), 8), ((1, 11), 20)]
    ranges += [(inputs.random_range(rng, dtype), inputs.random_bins(rng)) for _ in range(12)]
    used = set()
    for (lo, hi), bins in ranges:
        values = inputs.hard_values(dtype, lo, hi, bins)
        for closed in ("left", "right"):
            counts, _ = truebin.histogram(values, bins, (lo, hi), closed=closed)
            assert np.array_equal(counts, inputs.expected_counts(values, lo, hi, bins, closed))
        used.add(
            _core.Binning.from_range(_core.TYPES.index(dtype.name), lo, hi, bins, False).method
        )
    assert code in used


@pytest.mark.parametrize(
    ("dtype", "lo", "hi", "bins"),
    [
        ("f4", -4, 4, 65536),
        ("f4", 0, 1, 100_000),
        ("f4", -0.37, 5.1, 30_001),
        ("f8", -0.37, 5.1, 30_001),
        ("i8", 1_700_000_000_000_000_000, 1_800_000_000_000_000_007, 30_001),
    ],
)
def test_many_bins(dtype, lo, hi, bins):
    values = inputs.hard_values(dtype, lo, hi, bins)
    expected = inputs.expected_indices(values, lo, hi, bins)
    before = _core.isa()
    for name in _core.isas():  # In a loop, since the oracle takes seconds.
        _core.use_isa(name)
        found = truebin.histogram_fixed_width_bins(values, (lo, hi), bins, nan="omit")
        _core.use_isa(before)
        assert np.array_equal(found, expected), name


def test_float32_in_more_bins_than_float32_can_guess(isa, rng):
    bins = 3_000_000
    edge_numbers = rng.integers(1, bins, 2000)
    edges = [oracle.nearest(Fraction(int(i), bins), oracle.SINGLE) for i in edge_numbers]
    on = np.array([float(edge) for edge in edges], np.float32)
    found = truebin.histogram_fixed_width_bins([on, np.nextafter(on, np.float32(0))], (0, 1), bins)
    assert np.array_equal(found, [edge_numbers, edge_numbers - 1])


@pytest.mark.parametrize("dtype", inputs.DTYPES, ids=str)
def test_automatic_range_runs_from_the_finite_minimum_to_the_maximum(dtype, threads, rng):
    for size in (70, 1024, 9001):
        pool = inputs.hard_values(dtype, *inputs.random_range(rng, dtype), 5)
        values = rng.choice(pool[rng.random(len(pool)) < 0.8] if len(pool) > 4 else pool, size)
        with np.errstate(invalid="ignore"):
            finite = values[np.isfinite(values)].tolist()
        lo, hi = (bound + 0 for bound in (min(finite), max(finite)))
        counts, edges = truebin.histogram(values, 7, threads=threads)
        assert np.array_equal(counts, inputs.expected_counts(values, lo, hi, 7))
        assert edges.tolist() == [float(one) for one in oracle.edges(dtype, lo, hi, 7)]
        assert counts.sum() == len(finite)
        assert np.array_equal(truebin.histogram(values, 7).counts, counts)


@pytest.mark.parametrize("position", [0, 7, 31, 32, 1023, 1024, 2046, 2047, 4999])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u4", "i8"])
def test_automatic_range_finds_an_extreme_at_any_position(position, dtype, threads):
    values = np.full(5000, 50, dtype)
    values[position], values[4999 - position] = 1, 99
    assert truebin.histogram(values, 1, threads=threads).edges.tolist() == [1, 99]


@pytest.mark.parametrize(
    ("value", "bins", "half_width"),
    [
        (np.float64(0.1), 10, Fraction(1, 2)),
        (np.float32(1e10), 10, Fraction(1, 2)),
        (np.float16(4096), 3, Fraction(1, 2)),
        (np.int8(-128), 2, Fraction(1, 2)),
        (np.int64(2**53), 10, 16),  # float64 steps by 2 here, and 1.6 is too narrow for a bin.
        (np.float64(2.0**80), 4, 2**29),
    ],
)
def test_constant_data_is_widened_until_the_edges_are_distinct(value, bins, half_width):
    centre = Fraction(value.item())
    expected = oracle.edges(value.dtype, centre - half_width, centre + half_width, bins)
    for given in (None, (value, value)):
        counts, edges = truebin.histogram(np.full(3, value), bins, given)
        assert edges.tolist() == [float(edge) for edge in expected]
        assert counts.tolist() == [3 * (i == bins // 2) for i in range(bins)]


@pytest.mark.parametrize("value", [np.finfo("f8").max, np.finfo("f8").min, np.finfo("f4").max])
def test_constant_data_at_the_end_of_its_type_has_finite_edges(value):
    counts, edges = truebin.histogram(np.full(3, value), 10)
    assert counts.sum() == 3
    assert np.isfinite(edges).all()
    assert (edges[:-1] < edges[1:]).all()


@pytest.mark.parametrize("values", [[], [np.nan], [np.inf, -np.inf], np.zeros((0, 3), np.int8)])
def test_without_a_finite_value_the_range_is_zero_to_one(values):
    counts, edges = truebin.histogram(np.asarray(values), 2)
    assert (counts.tolist(), edges.tolist()) == ([0, 0], [0, 0.5, 1])


def test_edges_are_float32_only_where_the_rule_rounds_to_it():
    single = np.ones(1, np.float32)
    assert truebin.histogram(single, 10, (0, 1)).edges.dtype == np.float32
    assert truebin.histogram(single, 10, (1, 1 + 2e-7)).edges.dtype == np.float64
    assert truebin.histogram(single.astype(np.float16), 10, (0, 1)).edges.dtype == np.float64


def test_density_uses_the_exact_width_where_edges_collide():
    start = 1_700_000_000_000_000_000
    density, _ = truebin.histogram([start, start + 7], 2, (start, start + 10), density=True)
    assert density.tolist() == [0.1, 0.1]


def test_a_remembered_binning_is_not_used_for_another_call():
    values = np.array([0.1, 0.3, 0.7])
    for data in (values, values.astype(np.float32), values.astype(np.float16)):
        for bins, lo, hi in [(10, 0, 1), (5, 0, 1), (5, 0.1, 1), (5, 0.1, 0.6), (10, 0, 1)] * 2:
            counts, edges = truebin.histogram(data, bins, (lo, hi))
            assert np.array_equal(counts, inputs.expected_counts(data, lo, hi, bins))
            assert edges[-1] >= np.float32(hi) - 1e-7
            edges[:] = counts[:1] = 0


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_inputs_that_other_libraries_got_wrong(case, isa):
    if case["dtype"] == "bfloat16" and is_left_out("ml_dtypes"):
        pytest.skip("this run leaves out ml_dtypes")

    def array(key, dtype):
        numbers = [float(one) if isinstance(one, str) else one for one in case[key]]
        return np.array(numbers, dtype)

    values = np.tile(array("values", case["dtype"]), case.get("repeat", 1))
    values = values.reshape(case.get("shape", -1))[:: case.get("step", 1)]
    if "mask" in case:
        values = np.ma.array(values, mask=case["mask"])
    weights = array("weights", case["weights_dtype"]) if "weights" in case else None
    counts, _ = truebin.histogram(
        values, case["bins"], case["range"], weights=weights, axis=case.get("axis")
    )
    if "counts" in case:
        np.testing.assert_array_equal(counts, array("counts", np.float64))
    elif "nonzero" in case:
        assert {str(i): counts[i] for i in np.flatnonzero(counts)} == case["nonzero"]
    else:
        assert counts.sum() == case["total"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("ends", [(-6.4, 9.6), (0.3, 51.2)])
def test_the_thresholds_of_tenths_need_no_table(dtype, ends):
    first, last = (round(end * 10) for end in ends)
    edges = (np.arange(first, last + 1) / 10).astype(dtype).astype("f8")
    code = _core.TYPES.index(dtype)
    binning = _core.Binning.from_thresholds(code, edges, len(edges) - 1, edges[0], edges[-1])
    assert _core.METHODS[binning.method] in ("through_zero", "formula")
