"""The jobs of those who train and quantise models: logging, calibrating, and summing over ranks."""

from __future__ import annotations

import multiprocessing
import runpy
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias

import numpy as np

from benchmarks import peers
from benchmarks.data import normal
from benchmarks.row import Array, Call, Contender, Row, Work

Method: TypeAlias = Literal["entropy", "mse"]

_BINS, _LEVELS, _CHANNELS = 2048, 128, 1536
_REFERENCE = Path(__file__).parents[2] / "tests" / "reference" / "calibration.py"
_LOOPBACK = (("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo"),)


def _resnet() -> Work:
    """Returns the float tensors of its checkpoint end to end, and where each ends."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    tensors = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")).values()
    floats = [one for one in tensors if one.dtype == np.float32]
    return Work(np.concatenate(floats, None), other=np.cumsum([one.size for one in floats]))


def _activations(*shape: int) -> Work:
    """Has heavy tails, so that the range grows from batch to batch. The first axis is of those."""
    size = int(np.prod(shape))
    return Work((normal(size) * np.exp(normal(size, 1) / 2)).reshape(shape), _BINS)


def _logging(work: Work, *, ours: bool, on_a_ladder: bool = False) -> Call:
    from torch.utils.tensorboard import SummaryWriter

    import truebin

    assert work.other is not None
    tensors = [*map(peers.as_tensor, np.split(work.values, work.other[:-1]))]
    # The ladder is as fine as TensorBoard's bins, which grow by a tenth.
    bins = truebin.Log(per_decade=24) if on_a_ladder else 64
    with tempfile.TemporaryDirectory() as folder:
        writer: Any = SummaryWriter(folder)
        writer.close()

    def log() -> list[float]:
        summaries: list[Any] = []
        unwritten = SimpleNamespace(add_summary=lambda summary, *_: summaries.append(summary))
        writer._get_file_writer = lambda: unwritten
        for tensor in tensors:
            if ours:
                histogram = truebin.Histogram(bins).fill(tensor)
                writer.add_histogram_raw("tag", **histogram.to_tensorboard())
            else:
                writer.add_histogram("tag", tensor)
        return [summary.value[0].histo.num for summary in summaries]

    return log


def _calibrating(work: Work, *, method: Method) -> Call:
    import truebin

    batches = peers.as_tensor(work.values).unbind()

    def threshold() -> Any:
        histogram = truebin.Histogram(work.bins, absolute=True)
        for batch in batches:
            histogram.fill(batch)
        return histogram.clip_threshold(method)

    return threshold


def _observing(work: Work) -> Call:
    import torch
    from torch.ao.quantization import HistogramObserver

    batches = peers.as_tensor(work.values).unbind()

    def threshold() -> Any:
        observer: Any = HistogramObserver(work.bins, torch.qint8, torch.per_tensor_symmetric)
        for batch in batches:
            observer(batch)
        return observer.calculate_qparams()[0].item() * (_LEVELS - 0.5)

    return threshold


def _growing_channels(work: Work) -> Call:
    import truebin

    def totals() -> Any:
        histogram = truebin.Histogram(work.bins, absolute=True, axis=0)
        for batch in work.values:
            histogram.fill(batch)
        return histogram.values().sum(-1)

    return totals


def _separate_channels(work: Work) -> Call:
    import truebin

    count = partial(truebin.histogram, bins=work.bins, range="slice", axis=0, absolute=True)
    return lambda: sum(count(batch).counts.sum(-1) for batch in work.values)


def _searching(work: Work, *, method: Method, ours: bool) -> Call:
    import truebin

    histogram = truebin.Histogram(work.bins, absolute=True).fill(work.values)
    if ours:
        return partial(histogram.clip_threshold, method)
    score = runpy.run_path(str(_REFERENCE))["squared_errors" if method == "mse" else "divergences"]

    def threshold() -> Any:
        scores = score(histogram.values(), _LEVELS)
        return min(min(scores, key=scores.get) * histogram.edges[1], histogram.max)

    return threshold


def _summing_as_rank(rank: int, work: Work, ours: bool, meeting: str) -> Call:
    from torch import distributed

    import truebin

    if distributed.is_initialized():  # By an earlier pass, whose second rank now ends.
        distributed.destroy_process_group()
    distributed.init_process_group("gloo", f"file://{meeting}", world_size=2, rank=rank)
    own = [truebin.Histogram(work.bins, absolute=True).fill(one) for one in work.values[rank]]
    before = [one._snapshot for one in own]

    def totals() -> list[Any]:
        distributed.barrier()
        if ours:
            for one, binned in zip(own, before, strict=True):  # Undoes the last sum.
                with one._accumulator.replacing() as replace:
                    replace(binned)
            truebin.all_reduce(summed := own)
        else:
            ranks: list[Any] = [None, None]
            distributed.all_gather_object(ranks, own)
            summed = [first + second for first, second in zip(*ranks, strict=True)]
        return [one.values() for one in summed[:: len(summed) - 1]]

    return totals


def _second_rank(*arguments: Any) -> None:
    call = _summing_as_rank(1, *arguments)
    with suppress(RuntimeError):  # The first rank has gone.
        while True:
            call()


def _summing(work: Work, *, ours: bool) -> Call:
    with tempfile.TemporaryDirectory() as folder:
        arguments = work, ours, f"{folder}/meeting"
        multiprocessing.get_context("spawn").Process(target=_second_rank, args=arguments).start()
        call = _summing_as_rank(0, *arguments)
        call()  # After which neither rank needs the folder.
    return call


def _equal(ours: Array, theirs: Array, _: Contender) -> bool:
    return np.array_equal(ours, theirs)


def _alike(ours: Array, theirs: Array, _: Contender) -> bool:
    """Searches of different kinds find different thresholds."""
    return bool(1 / 2 < ours / theirs < 2)


def _row(
    name: str, work: Callable[[], Work], ours: Any, peer: Contender, at_least: float, agrees: Any
) -> Row:
    contender = Contender("truebin", ours, peer.environment)
    return Row(
        name, work, contender, [peer], at_least, agrees, against_reading=False, is_a_job=True
    )


_METHODS: tuple[Method, ...] = ("entropy", "mse")

ROWS = [
    *(
        _row(
            f"logging ResNet-18 {'on a Log ladder' if on_a_ladder else 'in 64 bins'}",
            _resnet,
            partial(_logging, ours=True, on_a_ladder=on_a_ladder),
            Contender("add_histogram", partial(_logging, ours=False)),
            8,
            _equal,
        )
        for on_a_ladder in (False, True)
    ),
    *(
        _row(
            f"calibrating by {method}, 32 batches of 2**18",
            partial(_activations, 32, 2**18),
            partial(_calibrating, method=method),
            Contender("HistogramObserver", _observing),
            2,
            _alike,
        )
        for method in _METHODS
    ),
    *(
        _row(
            f"1,536 growing channels, 4 batches of {rows:,} rows",
            partial(_activations, 4, rows, _CHANNELS),
            _growing_channels,
            Contender('range="slice"', _separate_channels),
            0.33,
            _equal,
        )
        for rows in (256, 4096)
    ),
    *(
        _row(
            f"clip_threshold by {method}",
            partial(_activations, 2**20),
            partial(_searching, method=method, ours=True),
            Contender("brute force", partial(_searching, method=method, ours=False)),
            10,
            _equal,
        )
        for method in _METHODS
    ),
    _row(
        "all_reduce of 300 histograms",
        partial(_activations, 2, 300, 2**14),
        partial(_summing, ours=True),
        Contender("all_gather_object", partial(_summing, ours=False), _LOOPBACK),
        5,
        _equal,
    ),
]
