"""float32 in 100 bins, as a tensor of PyTorch, JAX and TensorFlow, against each one's own."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import peers
from benchmarks.data import normal
from benchmarks.row import Call, Contender, Row, Work


def _in_torch(work: Work, *, compiled: bool = False) -> Call:
    import torch

    import truebin

    def counts(values: Any) -> Any:
        return truebin.histogram(values, work.bins, work.range).counts

    function = torch.compile(counts, fullgraph=True) if compiled else counts
    return partial(function, peers.as_tensor(work.values))


def _in_jax(work: Work, *, ours: bool = True, exported: bool = False) -> Call:
    import jax

    import truebin

    histogram: Any = truebin.histogram if ours else jax.numpy.histogram
    values = jax.numpy.asarray(work.values)
    function = jax.jit(lambda x: histogram(x, work.bins, work.range)[0])
    if exported:
        function = jax.jit(jax.export.export(function)(values).call)
    return lambda: function(values).block_until_ready()


def _in_tensorflow(work: Work, *, graph: bool = True, xla: bool = False, **options: Any) -> Call:
    import tensorflow as tf

    import truebin

    def counts(values: Any) -> Any:
        return truebin.histogram_fixed_width(values, work.range, work.bins, **options)

    function = tf.function(counts, jit_compile=xla) if graph else counts
    return partial(function, tf.constant(work.values))


def _row(name: str, ours: Callable[[Work], Call], peer: Contender, at_least: float) -> Row:
    return Row(name, lambda: Work(normal()), Contender("truebin", ours), [peer], at_least)


_ON_NUMPY = peers.TRUEBIN._replace(name="truebin on a NumPy array")
_JAX = Contender("jnp.histogram", partial(_in_jax, ours=False))
_TENSORFLOW = peers.TENSORFLOW._replace(clamps=False)  # Both clamp, so all bins are compared.

ROWS = [
    _row("torch tensor, against an array", _in_torch, _ON_NUMPY, 0.9),
    _row("torch tensor", _in_torch, peers.TORCH, 6),
    _row("torch.compile", partial(_in_torch, compiled=True), peers.TORCH, 0),
    _row("jax.jit", _in_jax, _JAX, 6),
    _row("jax.export", partial(_in_jax, exported=True), _JAX, 0),
    _row("TensorFlow, eager", partial(_in_tensorflow, graph=False), _TENSORFLOW, 5),
    _row("tf.function", _in_tensorflow, _TENSORFLOW, 0.8),
    _row("tf.function, its own rule", partial(_in_tensorflow, rule="tensorflow"), _TENSORFLOW, 0.8),
    _row("tf.function with XLA", partial(_in_tensorflow, xla=True), _TENSORFLOW, 1),
]
