"""A repeated call finds its plan made, and no other call is ever taken for it."""

import gc
import weakref
from fractions import Fraction

import numpy as np
import pytest

import truebin
from truebin import Categories, Log, Width, _plan

VALUES = np.arange(12, dtype="f4").reshape(3, 4)


def counts(*arguments, **options):
    """Closing on the right keeps a call off the fast path."""
    return truebin.histogram(*arguments, closed="right", **options).counts.tolist()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: truebin.histogram(x, 3, (0, 12), closed="right", where=x > 2),
        lambda x: truebin.histogram(x, Width(2.5), axis=1, weights=x),
        lambda x: truebin.histogram(x.tolist(), np.array([0.0, 3, 9])),
        lambda x: truebin.histogram(x.astype("m8[s]"), Width(np.timedelta64(5, "s"))),
        lambda x: truebin.histogram2d(x, x, [2, Log(per_decade=1)], [(0, 12), None]),
        lambda x: truebin.aggregate(x, x, ["mean", "max"], 2),
        lambda x: truebin.histogram_bin_indices(x, 4, (np.float32(0.5), 9)),
        lambda x: truebin.histogram_fixed_width(x, [0, 5], dtype=np.dtype("i2")),
        lambda x: truebin.Histogram(3, axis=0).fill(x).values(),
    ],
)
def test_a_repeated_call_is_not_planned_again(call, monkeypatch):
    call(VALUES)
    planned = repr(call(VALUES[::-1] + 1))
    monkeypatch.delattr(_plan, "_planned")
    assert repr(call(VALUES[::-1] + 1)) == planned


def test_arguments_that_are_only_equal_are_told_apart():
    # A float stands for the decimal that was typed, and a float32 for its own shorter one.
    tenth = np.float32(0.1)
    for hi, upper_edge in ((tenth, 0.1), (float(tenth), float(tenth)), (tenth, 0.1)):
        assert truebin.histogram([0.0], Width(hi), closed="left").edges[-1] == upper_edge
    assert counts([0.3], Width(0.1)) == [1]
    assert truebin.histogram([0.3], Width(Fraction(0.1))).edges[0] == 0.2
    assert counts([1], 1, (0, 1), axis=0) == [1]
    for bins, axis in ((True, 0), (1.0, 0), (1, False), (1, 0.0)):
        with pytest.raises(TypeError, match="integer"):
            counts([1], bins, (0, 1), axis=axis)


def test_times_of_the_same_ticks_in_another_unit_are_told_apart():
    waits = np.array([30, 90], "m8[s]")
    assert counts(waits, Width(np.timedelta64(2, "m"))) == [2]
    assert sum(counts(waits, Width(np.timedelta64(2, "s")))[1:]) == 1


@pytest.mark.parametrize("container", [list, np.array])
def test_edges_that_change_after_a_call_do_not_change_its_plan(container):
    edges = container([0.0, 3, 12])
    assert counts(VALUES, edges) == [4, 8]
    edges[1] = 9
    assert counts(VALUES, edges) == [10, 2]
    for values in (VALUES, VALUES.astype("i2")):  # The second type makes a plan of the first call.
        assert counts(values, container([0.0, 3, 12])) == [4, 8]


def test_arrays_of_other_types_and_shapes_get_plans_of_their_own():
    for _ in range(2):
        assert counts(VALUES, 2, (0, 12), axis=-1) == [[4, 0], [3, 1], [0, 4]]
        assert counts(VALUES.T[:2], 2, (0, 12), axis=-1) == [[2, 1], [2, 1]]
        assert counts(VALUES.ravel().astype(">i4"), 2, (0, 12), axis=-1) == [7, 5]
        assert counts(VALUES, 2, (0, 12), axis=-1, where=VALUES > 7) == [[0, 0], [0, 0], [0, 4]]
        assert counts(VALUES, 2, (0, 12), axis=-1, weights=VALUES > 7) == [[0, 0], [0, 0], [0, 4]]
        assert counts(VALUES, 2, (0, 12), axis=-1, weights=0.5)[0] == [2, 0]


def test_what_was_checked_once_is_checked_for_each_call():
    assert counts(VALUES, 1, (0, 12), weights=VALUES, where=VALUES > 9) == [21]
    with pytest.raises(ValueError, match="weights must have the same shape"):
        counts(VALUES, 1, (0, 12), weights=VALUES.T, where=VALUES > 9)
    with pytest.raises(TypeError, match="where must be boolean"):
        counts(VALUES, 1, (0, 12), weights=VALUES, where=VALUES.astype("u1"))


def test_labels_are_those_of_each_call():
    for labels in (["a", "b"], ["c"], ["b", "a", "b"]):
        assert truebin.histogram(labels, Categories()).edges.tolist() == sorted({*labels})


def test_results_belong_to_the_caller():
    for _ in range(3):
        found, edges = truebin.histogram(VALUES, [0, 5, 12])
        assert (found.tolist(), edges.tolist()) == ([5, 7], [0, 5, 12])
        found[:], edges[:] = 0, 0


def test_a_plan_keeps_no_array_alive():
    values = VALUES.copy()
    counts(values, 3, weights=values)
    values = weakref.ref(values)
    gc.collect()
    assert values() is None
