"""The loggers themselves take what a Histogram exports, and show its bins."""

import math

import numpy as np
import pytest
import torch
import wandb
from tensorboard import data_compat
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.util import tensor_util
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils.tensorboard import SummaryWriter

from truebin import Histogram, Log, Width

VALUES = [-2.5, 0, 0.5, 0.75, 30, math.nan]


def as_tensorboard_shows(histogram, folder):
    """Returns the stored record, and the rows of left edge, right edge and count that it draws."""
    with SummaryWriter(folder) as writer:
        writer.add_histogram_raw("h", **histogram.to_tensorboard(), global_step=3)
    (event,) = EventAccumulator(str(folder)).Reload().Histograms("h")
    *_, last = LegacyEventFileLoader(str(next(folder.iterdir()))).Load()
    drawn = tensor_util.make_ndarray(data_compat.migrate_value(last.summary.value[0]).tensor)
    return event.histogram_value, drawn.tolist()


def test_tensorboard_draws_a_log_ladder_between_its_extremes(tmp_path):
    record, rows = as_tensorboard_shows(Histogram(Log(per_decade=1)).fill(VALUES), tmp_path)
    tenth = float(np.float32(0.1))  # It draws in float32.
    assert rows == [[-2.5, -1, 1], [-1, tenth, 1], [tenth, 1, 2], [1, 10, 0], [10, 30, 1]]
    assert (record.min, record.max, record.num) == (-2.5, 30, 5)


@pytest.mark.parametrize(
    ("histogram", "expected"),
    [
        (Histogram(8, (-4, 4)).fill([0.5, 2.5], 0.5), [[0, 1, 0.5], [1, 2, 0], [2, 3, 0.5]]),
        (Histogram([0, 1, math.inf]).fill([0.5, 7]), [[0, 1, 1], [1, 1, 1]]),
        (Histogram(8).fill([2, 2]), [[2, 2, 2]]),
        (Histogram(8), []),
    ],
    ids=repr,
)
def test_tensorboard_draws_fixed_endless_constant_and_empty_bins(histogram, expected, tmp_path):
    assert as_tensorboard_shows(histogram, tmp_path)[1] == expected


def test_the_sums_for_tensorboard_are_those_of_the_centres():
    found = Histogram(4, (0, 8)).fill([0, 5, 5]).to_tensorboard()
    assert (found["sum"], found["sum_squares"]) == (1 + 5 + 5, 1 + 25 + 25)
    with pytest.raises(ValueError, match="one slice at a time"):
        Histogram(axis=0).fill([[1, 2]]).to_tensorboard()


def test_wandb_takes_the_bins_from_the_first_occupied_to_the_last():
    theirs = wandb.Histogram(np_histogram=Histogram(2048, (0, 1024)).fill([3, 4.2]).to_numpy())
    assert (theirs.histogram, theirs.bins) == ([1, 0, 1], [3, 3.5, 4, 4.5])
    assert wandb.Histogram(np_histogram=Histogram(Width(1)).to_numpy()).histogram == []


def test_slices_keep_the_bins_that_any_occupies():
    counts, edges = Histogram(10, (0, 10), axis=1).fill([[2], [4]]).to_numpy()
    assert (counts.tolist(), edges.tolist()) == ([[1, 0, 0], [0, 0, 1]], [[2, 3, 4, 5]] * 2)


@pytest.mark.parametrize(("backend", "axis"), [("aot_eager", None), ("inductor", 0)])
def test_a_model_whose_hooks_fill_compiles_to_one_graph(backend, axis):
    torch.compiler.reset()
    layers = (torch.nn.Linear(4 + i, 5 + i) for i in range(10 if axis is None else 2))
    model = torch.nn.Sequential(*(one for layer in layers for one in (layer, torch.nn.ReLU(True))))
    for parameter in model.parameters():  # Whole numbers, which no compiler can round otherwise.
        parameter.data = torch.randint(-1, 2, parameter.shape).float()

    def record(layer, _, output):
        histograms[layer].fill(output, where=output != 1)

    for layer in model:
        layer.register_forward_hook(record)
    counter, found = CompileCounterWithBackend(backend), []
    batches = torch.randint(-9, 9, (3, 8, 4)).float()
    for run in (model, *[torch.compile(model, backend=counter, fullgraph=True)] * 2):
        histograms = {layer: Histogram(64, axis=axis) for layer in model}
        for batch in batches:
            run(batch).sum().backward()
        found.append(histograms)
    assert found[0] == found[1] == found[2]
    assert found[0][model[0]].values().sum() > 50
    assert counter.frame_count == 1


@pytest.mark.parametrize("weights", [None, 2])
def test_what_a_compiled_function_reads_includes_its_own_fill(weights):
    torch.compiler.reset()
    histogram = Histogram(2, (0, 2))

    def step(x):
        return histogram.fill(x + 1, weights).above, histogram.values().tolist()

    compiled, each = torch.compile(step, backend="aot_eager"), weights or 1
    for calls in (1, 2):
        assert compiled(torch.tensor([0.0, 5])) == (calls * each, [0, calls * each])
