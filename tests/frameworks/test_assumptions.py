"""What truebin assumes of PyTorch, JAX and Dask holds, or it says so."""

import subprocess
import sys

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as collectives
from torch.testing._internal.two_tensor import TwoTensor

import truebin
from truebin import Histogram
from truebin._frameworks.torch import ops

VALUES = torch.tensor([0.1, 0.6, 0.7])
CLOSE = np.float32(101325) + np.arange(4, dtype="f4") / 128  # Ten bins need float64 edges.


@pytest.fixture(params=["gloo", None])
def one_rank(request, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    dist.init_process_group(request.param, store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


class Watched(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.histogram = Histogram(2, (0, 1))

    def forward(self, x):
        self.histogram.fill(x)
        return x + 1


@pytest.mark.parametrize("mode", [torch.inference_mode, lambda: torch.device("meta")])
def test_a_compiled_fill_works_in_any_mode(mode):
    torch._dynamo.reset()
    with mode():
        model = Watched()
        torch.compile(model, backend="aot_eager", fullgraph=True)(VALUES)
    assert model.histogram.values().tolist() == [1, 2]


@pytest.mark.skipif(torch.__version__ < "2.6", reason="it cannot export a change to a constant")
def test_a_strictly_exported_program_fills():
    model = Watched()
    torch.export.export(model, (VALUES,), strict=True).module()(VALUES)
    assert model.histogram.values().tolist() == [1, 2]


def test_listed_labels_may_be_made_in_a_compiled_function():
    def count(x):
        return truebin.histogram(x, truebin.Categories([2, 0])).counts

    compiled = torch.compile(count, backend="eager", fullgraph=True)
    assert compiled(torch.tensor([0, 2, 2, 1])).tolist() == [2, 1]


def test_the_output_of_a_collective_is_waited_for(one_rank):
    values = collectives.all_reduce(VALUES, "sum", dist.group.WORLD)
    assert type(values).__name__ == "AsyncCollectiveTensor"
    h = Histogram(2, (0, 1)).fill(values)
    truebin.all_reduce([h])
    assert h.values().tolist() == truebin.histogram(values, 2, (0, 1))[0].tolist() == [1, 2]


def test_another_wrapper_of_tensors_is_refused():
    with pytest.raises(TypeError, match=r"TwoTensor.*does not own its memory"):
        Histogram().fill(TwoTensor(VALUES, VALUES))


def test_a_fill_copies_from_a_device_without_kernels(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    monkeypatch.setattr(truebin._arrays.tensors, "fetched", lambda x: np.array(x.tolist(), "f4"))
    assert not ops.has_kernels(VALUES)
    assert Histogram(2, (0, 1)).fill(VALUES, VALUES * 0 + 2).values().tolist() == [2, 4]


ON_FOUR_RANKS = """
import sys, pandas, torch, truebin, torch.distributed as dist
from torch.distributed.tensor import Shard, distribute_tensor

def run(rank, path):
    dist.init_process_group("gloo", f"file://{path}", world_size=4, rank=rank)
    mesh = dist.init_device_mesh("cpu", (2, 2), mesh_dim_names=("rows", "columns"))
    x = distribute_tensor(torch.tensor([0.0, 0, 1, 1]), mesh["rows"], [Shard(0)])
    w = distribute_tensor(torch.tensor([1, 1, 100, 100]), mesh["columns"], [Shard(0)])
    sums = truebin.histogram(x, 2, (0, 1), weights=w).counts.tolist()
    order = [*"ab"][:: 1 - 2 * (rank % 2)]
    h = truebin.Histogram(2, axis=0).fill(pandas.DataFrame({"a": [1], "b": [50]})[order])
    truebin.all_reduce([h])
    dist.destroy_process_group()
    assert (sums, h.max.tolist(), h.values().tolist()) == ([2, 200], [1, 50], [[4, 0], [4, 0]])

if __name__ == "__main__":
    torch.multiprocessing.spawn(run, (sys.argv[1],), nprocs=4)
"""


def test_ranks_match_meshes_and_columns(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    (script := tmp_path / "ranks.py").write_text(ON_FOUR_RANKS)
    ended = subprocess.run(
        [sys.executable, script, tmp_path / "store"], capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize(
    "function", [truebin.histogram_fixed_width, truebin.histogram_fixed_width_bins]
)
def test_nan_raises_under_jit(function):
    with pytest.raises(Exception, match="holds NaN"):
        jax.jit(lambda x: function(x, (0, 1), 2))(jnp.array([0.1, np.nan])).block_until_ready()


@pytest.mark.parametrize("values", [CLOSE, np.int32([1_700_000_000, 1_700_000_050])])
def test_edges_are_never_rounded_together(values):
    true = truebin.histogram(values, 10).edges.tolist()
    assert truebin.histogram(jnp.array(values), 10).edges.tolist() == true
    assert truebin.histogram_bin_edges(jnp.array(values), 10).tolist() == true
    lazy = truebin.histogram(da.from_array(values, 1), 10).edges
    assert (lazy.dtype, lazy.compute().tolist()) == (np.float64, true)
    assert pd.isna(np.asarray(jax.jit(lambda x: truebin.histogram(x, 10).edges)(values))).all()
