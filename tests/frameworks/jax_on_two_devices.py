"""Run by test_jax.py, in a process of its own because the number of devices is set once."""

import jax
import numpy as np
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

import truebin

values = (np.arange(64) % 11 / 10).astype(np.float32)
indices = np.minimum(np.arange(64) % 11, 9)
counts = np.bincount(indices)


def calls(x):
    return (
        truebin.histogram_fixed_width(x, (0, 1), 10),
        truebin.histogram(x).counts,
        truebin.histogram_fixed_width_bins(x, (0, 1), 10),
    )


def summed(x):
    fixed, automatic, own_indices = calls(x)
    return jax.lax.psum(fixed, "data"), jax.lax.psum(automatic, "data"), own_indices


for kind in (AxisType.Auto, AxisType.Explicit):
    mesh = jax.make_mesh((2,), ("data",), axis_types=(kind,))
    with jax.set_mesh(mesh):
        sharded = jax.device_put(values, NamedSharding(mesh, P("data")))
        by_shard = jax.shard_map(summed, in_specs=P("data"), out_specs=(P(), P(), P("data")))
        jitted = jax.jit(calls).lower(sharded).compile()
        assert "all-gather" not in jitted.as_text()
        assert_array_equal(truebin.histogram_fixed_width(sharded, (0, 1), 10), counts)
        for function in (jitted, jax.jit(by_shard)):
            found = function(sharded)
            for ours, expected in zip(found, (counts, counts, indices), strict=True):
                assert_array_equal(ours, expected)
            assert not found[2].is_fully_replicated
