"""A sparse array gives what its dense form gives, which is never built."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
import torch
from jax.experimental import sparse as jax_sparse
from numpy.testing import assert_array_equal

import truebin
from truebin import Histogram, histogram
from truebin._arrays import sparse

DENSE = np.float32([[0, 0.3, 0, 0.1], [0, 0, 0, 0], [0.7, np.nan, -1, 2], [0, 0, 0.3, 0], [0] * 4])


def with_repeats(dense):
    rows, columns = np.tile(np.nonzero(dense), 2)
    return scipy.sparse.coo_matrix((dense[rows, columns] / 2, (rows, columns)), dense.shape)


FORMS = {
    "csr": scipy.sparse.csr_array,
    "csc matrix": scipy.sparse.csc_matrix,
    "dia": scipy.sparse.dia_array,
    "repeated indices": with_repeats,
    "torch": lambda dense: torch.tensor(dense).to_sparse(),
    "torch rows": lambda dense: torch.tensor(dense).to_sparse(1),
    "torch csr": lambda dense: torch.tensor(dense).to_sparse_csr(),
    "jax": jax_sparse.BCSR.fromdense,
    "tensorflow": tf.sparse.from_dense,
    "indexed slices": lambda x: tf.IndexedSlices(
        tf.constant(x[[3, 0, 2]]), tf.constant([3, 0, 2]), tf.constant(x.shape)
    ),
}
CALLS = [
    *(
        lambda a, axis=axis, bounds=bounds: histogram(a, 10, bounds, axis=axis)
        for axis in (None, 0, 1, ())
        for bounds in (None, (0, 1), "slice")[: 2 + (axis is not None)]
    ),
    lambda a: histogram(a, 4, (0.1, np.arange(1, 6)), True, axis=1),
    lambda a: histogram(a, 4, "slice", axis=0, rule="numpy"),
    lambda a: histogram(a, "sqrt"),
    lambda a: histogram(
        a, 5, weights=np.arange(4), where=np.c_[[True, False, True, True, True]], axis=1
    ),
    lambda a: histogram(np.arange(20).reshape(5, 4), 3, weights=a),
    lambda a: [truebin.histogram_fixed_width(a, (0.1, 1), 9, nan="omit", axis=0)],
    lambda a: [truebin.histogram_fixed_width_bins(a, (0, 1), 10, nan="omit")],
    lambda a: truebin.histogram2d(a, a, 3),
    lambda a: [truebin.histogramdd(a, 2)[0]],
    lambda a: [Histogram(8).fill(a).variances(True), Histogram(8).fill(a, 0.5).variances(True)],
]


@pytest.mark.filterwarnings("ignore:Sparse CSR")
@pytest.mark.parametrize("form", FORMS)
def test_results_are_those_of_the_dense_form(form, monkeypatch):
    monkeypatch.setattr(sparse, "_DENSE_AT_ONCE", 8)
    for index, call in enumerate(CALLS):
        for found, expected in zip(call(FORMS[form](DENSE)), call(DENSE), strict=True):
            assert_array_equal(np.asarray(found), expected, f"call {index}", strict=True)


def test_a_matrix_of_a_trillion_entries_is_counted():
    side = 10**6
    matrix = scipy.sparse.csr_array(([1.0, 3, 3], ([0, 7, 7], [5, 0, 9])), (side, side))
    assert histogram(matrix, 3).counts.tolist() == [side**2 - 3, 1, 2]
    rows = histogram(matrix, 3, axis=1).counts
    assert rows[[0, 1, 7]].tolist() == [[side - 1, 1, 0], [side, 0, 0], [side - 2, 0, 2]]


def test_weights_make_only_a_few_rows_dense_at_a_time():
    matrix = scipy.sparse.eye_array(4096, format="csr")
    tracemalloc.start()
    counts, _ = histogram(matrix, 2, weights=np.full(4096, 2))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts.tolist() == [2 * 4096 * 4095, 2 * 4096]
    assert peak < 4096**2 * 8 / 4


def test_the_gradient_of_an_embedding_is_counted_in_a_graph():
    table = tf.Variable(tf.ones((5, 2)))

    def counts():
        with tf.GradientTape() as tape:
            rows = tf.gather(table, [0, 0, 4])
        return histogram(tape.gradient(rows, table), 3, (0, 3)).counts

    for function in (counts, tf.function(counts)):
        assert function().numpy().tolist() == [6, 2, 2]
