"""Rules that hold for any histogram: each change of form gives the same result, or an error."""

import copy
import json
import pickle
import warnings

import jsonschema
import numpy as np
import pandas as pd
import pint
import pyarrow as pa
import pytest
import unyt
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from uhi.schema import histogram_file

import truebin
from left_out import unless_left_out
from truebin import Categories, Histogram, Log, Width

astropy_units = unless_left_out("astropy.units")
pl = unless_left_out("polars")

QUANTITY = pint.UnitRegistry().Quantity
LIBRARIES = {
    "astropy": lambda x, unit: astropy_units.Quantity(x, unit),
    "pint": QUANTITY,
    "unyt": lambda x, unit: (unyt.unyt_array if np.ndim(x) else unyt.unyt_quantity)(x, unit),
}
SCHEMA = jsonschema.Draft7Validator(json.loads(histogram_file.read_text()))

bins = st.sampled_from(
    [
        (6,),
        (5, (0, 50)),
        (Width(7),),
        (Width(5), (0, 40)),
        (Log(per_decade=2),),
        ([0, 5, 5, np.inf],),
    ]
)
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def through_json(h):
    text = json.dumps(h.to_dict(), allow_nan=False)
    SCHEMA.validate(json.loads(text))
    return Histogram.from_dict(json.loads(text))


CLONES = [copy.copy, copy.deepcopy, lambda h: pickle.loads(pickle.dumps(h)), through_json]
clones = st.sampled_from(CLONES)


def answers(h):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found = [h.values(flow=True), h.variances(flow=True), h.edges, h.missing, h.min, h.max]
        return repr([np.asarray(x).tolist() for x in (*found, h.quantile([0, 0.3, 0.9]))])


@given(
    bins,
    seeds,
    st.permutations("abc"),
    st.sampled_from([pd.DataFrame, pl.DataFrame, pa.table]),
    clones,
)
def test_the_order_of_named_columns_does_not_matter(arguments, rng, order, frame, clone):
    first, second = ({x: rng.integers(0, 10 * 3**i, 9) for i, x in enumerate("abc")} for _ in "12")
    weights = {name: rng.integers(1, 5, 9) for name in "abc"}
    expected = Histogram(*arguments, axis=0).fill(pd.DataFrame(first).to_numpy())
    expected.fill(pd.DataFrame(second).to_numpy(), pd.DataFrame(weights).to_numpy())

    h, permuted = (
        clone(Histogram(*arguments, axis=0).fill(frame(first))),
        {x: second[x] for x in order},
    )
    other = clone(Histogram(*arguments, axis=0).fill(frame(permuted), frame(weights)))
    assert answers(h + other) == answers(expected)
    assert answers(h.fill(frame(permuted), frame(weights))) == answers(expected)
    with pytest.raises(ValueError, match="'z'"):
        h.fill(frame(dict(zip("abz", second.values(), strict=True))))
    assert answers(h) == answers(expected)


@given(bins, seeds, st.permutations(["t", "x", "y"]), st.permutations(range(3)), clones)
def test_the_order_of_dimensions_and_coordinates_does_not_matter(
    arguments, rng, dims, along, clone
):
    coords = {"x": pd.date_range("2031", periods=3), "y": [0.5, 2.5]}
    first, second = (xr.DataArray(rng.random((4, 3, 2)) * 60, coords, [*"txy"]) for _ in "12")
    expected = Histogram(*arguments, axis=0).fill(first.data).fill(second.data)
    permuted = second.isel(x=along).transpose(*dims)

    h = clone(Histogram(*arguments, axis="t").fill(first))
    assert answers(h + clone(Histogram(*arguments, axis="t").fill(permuted))) == answers(expected)
    assert answers(h.fill(permuted)) == answers(expected)
    assert answers(h[1:].fill(permuted.sel(x=coords["x"][1:]) * np.nan)[0, 0]) != answers(h[1, 0])
    for wrong in (second.assign_coords(y=[0.5, 3]), second.rename(y="z")):
        with pytest.raises(ValueError, match="cannot take"):
            h.fill(wrong)


@given(seeds, st.sampled_from([*LIBRARIES.values()]), st.sampled_from(["m", "km"]))
def test_converting_the_unit_of_an_argument_changes_nothing(rng, make, unit):
    metres, scale = rng.integers(0, 4000, 20).astype(float), {"m": 1.0, "km": 1e-3}[unit]
    values, size = make(metres, "m"), lambda x: make(x * scale, unit)
    for plain, converted in [
        ((4, (0, 2000)), (4, (size(0), size(2000)))),
        (([0, 500, 4000],), (size(np.array([0, 500, 4000])),)),
        ((Width(500, 250),), (Width(size(500), size(250)),)),
    ]:
        expected, found = truebin.histogram(metres, *plain), truebin.histogram(values, *converted)
        assert [x.tolist() for x in found] == [x.tolist() for x in expected]


@pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("arguments", [(4,), (4, (0, 4)), (Width(1),), ([0, 1, 4],)], ids=str)
def test_units_survive_and_are_not_mixed(make, clone, arguments):
    def filled(unit, weight_unit):
        return Histogram(*arguments).fill(make([1.0], unit), make([2.0], weight_unit))

    h = clone(filled("m", "kg"))
    assert h.to_dict()["writer_info"]["truebin"]["format"] == 3
    for units, culprit in [(("km", "kg"), "values in"), (("m", "g"), "weights in")]:
        assert h != filled(*units)
        with pytest.raises(ValueError, match=culprit):
            h + clone(filled(*units))
        with pytest.raises(ValueError, match=culprit):
            h.fill(make([1.0], units[0]), make([2.0], units[1]))
    assert (h + filled("m", "kg")).values().sum() == 4
    assert h.fill(make([1.0], "meter"), make([3.0], "kilogram")).values().sum() == 5


@settings(max_examples=300)
@given(
    bins,
    seeds,
    st.sampled_from(["u1", "i8", "f4"]),
    st.sampled_from([None, 1, 0.5]),
    st.sampled_from([None, 0]),
    st.sampled_from(["left", "right"]),
    clones,
)
def test_a_clone_gives_the_same_answers_and_takes_the_same_fills(
    arguments, rng, dtype, weight, axis, closed, clone
):
    h = Histogram(*arguments, axis=axis, closed=closed)
    for high in (3, 70):
        twin, values = clone(h), rng.integers(0, high, (9, 2)).astype(dtype)
        assert twin == h
        assert answers(twin.fill(values, weight)) == answers(h.fill(values, weight))
        assert answers(clone(h)) == answers(h)


@pytest.mark.parametrize("weight", [np.inf, -np.inf, np.nan, 1e200])
@pytest.mark.parametrize("value", [0.5, 9, np.nan])
def test_sums_that_are_not_finite_survive_strict_json(value, weight):
    h = Histogram(2, (0, 1), axis=0).fill([[0.1, value]], [[1.0, weight]])
    twin = through_json(h)
    assert twin == h
    assert repr([twin.values(True), twin.variances(True), twin.missing]) == repr(
        [h.values(True), h.variances(True), h.missing]
    )


VALUES = np.array([[-3.0, 0, 1, 1], [2, 4, 4, 9]])
CHANGES = {
    "range": (1, 4),
    "closed": "right",
    "where": VALUES < 9,
    "weights": np.arange(8).reshape(2, 4),
    "axis": 0,
    "absolute": True,
    "density": True,
}


def by_accumulator(bins, weights=None, where=None, **options):
    h = Histogram(bins, **options).fill(VALUES, weights, where=where)
    return h.values(), h.edges


CALLS = {
    "histogram": (lambda bins, **x: truebin.histogram(VALUES, bins, **x), CHANGES.keys()),
    "indices": (
        lambda bins, **x: truebin.histogram_bin_indices(VALUES, bins, **x),
        ["range", "closed", "where"],
    ),
    "aggregate": (
        lambda bins, **x: truebin.aggregate(VALUES, VALUES + 1, "sum", bins, **x),
        [*CHANGES][:5],
    ),
    "Histogram": (by_accumulator, [*CHANGES][:6]),
}


@pytest.mark.parametrize(
    "kind", [12, [-3, 1, 4, 9], Width(1), Log(per_octave=1), Categories()], ids=repr
)
@pytest.mark.parametrize("name", ["histogram", "indices", "aggregate"])
def test_every_argument_changes_the_result_or_is_refused(name, kind):
    call, arguments = CALLS[name]
    before, ignored = repr(call(kind)), []
    for argument in arguments:
        try:
            ignored += [argument] * (repr(call(kind, **{argument: CHANGES[argument]})) == before)
        except (ValueError, TypeError):
            continue
    is_ignored_by_numpy = name == "histogram" and isinstance(kind, list)
    assert ignored == ["range"] * is_ignored_by_numpy


@pytest.mark.parametrize("argument", CALLS["Histogram"][1])
@pytest.mark.parametrize("kind", [13, Width(1), Log(per_octave=1)], ids=repr)
def test_every_argument_of_an_accumulator_changes_the_result(kind, argument):
    assert repr(by_accumulator(kind, **{argument: CHANGES[argument]})) != repr(by_accumulator(kind))


@pytest.mark.parametrize(
    "call",
    [
        lambda: Histogram((20, 50), [(0, 200), (-3, 3)]),
        lambda: truebin.histogram([1], 2, "slice"),
        lambda: truebin.aggregate(([1], [2]), [3], "sum", [[0, 1], 2], [(0, 1), None]),
        lambda: Histogram(9, absolute=True).clip_threshold(percentile=99.99),
        lambda: Histogram(9, absolute=True).clip_threshold("percentile", bits=4),
        lambda: Histogram(9, absolute=True).clip_threshold("percentile", unsigned=True),
    ],
)
def test_an_argument_without_effect_is_named(call):
    with pytest.raises(ValueError, match="no effect"):
        call()
