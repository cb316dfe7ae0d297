"""NVRTC builds every kernel for real GPUs, without a driver."""

import contextlib
import dataclasses
import io
import re

import ml_dtypes
import numpy as np
import pytest
from cuda.core import Program

import truebin
from reference import inputs
from truebin._arrays import intake, tensors
from truebin._arrays.number_type import number_type_of
from truebin._core import TYPES
from truebin._executors.cuda import compiler, device_arrays, variants
from truebin._executors.cuda.memory import DeviceArray
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.schedule import BLOCK_THREADS, Schedule

ARCHITECTURES = [80, 90]


@dataclasses.dataclass
class Shape:
    """An array without memory."""

    shape: tuple
    dtype: object = "f4"

    def __post_init__(self):
        self.dtype = np.dtype(self.dtype)

    def __dlpack_device__(self):
        return 2, 0


class Recorder(Queue):
    """Notes the kernels that calls ask for, and runs nothing. It is its own library."""

    device, shared_bytes = 0, 99 * 1024

    def __init__(self):
        self.library = self.gpu = self
        self.variants = set()

    def take(self, array, argument):
        dtype = np.dtype(array.dtype)
        strides = np.empty(array.shape, dtype).strides
        number_type = number_type_of(dtype, argument)
        return DeviceArray(0, array.shape, strides, dtype.itemsize, number_type, array)

    def zeros(self, shape, dtype):
        return self.take(Shape(shape, dtype), "")

    empty = zeros

    def upload(self, array):
        return self.zeros(array.shape, array.dtype)

    def download(self, array):
        return np.zeros(array.shape, array.type.dtype)

    def sweep(self, template, parameters, words, *, layout, **_):
        size = len(Schedule._fields) + len(layout.words()) + len(words)
        self.variants.add(variants.Variant(template, (layout.type_name, *parameters), size))

    def for_each(self, template, parameters, words, size):
        self.variants.add(variants.Variant(template, (*parameters,), len(words)))


def variants_of(call):
    recorder = Recorder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(device_arrays, "queue_for", lambda *_: contextlib.nullcontext(recorder))
        patch.setitem(intake._READERS, (__name__, "Shape"), tensors.foreign)
        patch.setattr("truebin._executors.cuda.replay.Replays.record", lambda *_: None)
        call()
    return sorted(recorder.variants)


def row(dtype="f4"):
    return Shape((50_000,), dtype)


# Between them, these reach each kernel with each choice that it has.
CALLS = {
    **{
        f"{dtype} values": lambda dtype=dtype: truebin.histogram(row(dtype), 4, (0, 8))
        for dtype in inputs.DTYPES
    },
    **{
        f"{dtype} extent": lambda dtype=dtype: truebin.histogram_bin_edges(row(dtype))
        for dtype in ("?", "i2", "i8", "u8", "f2", "f4", "f8")
    },
    **{
        f"{dtype} indices": lambda dtype=dtype, index=index: truebin.histogram_fixed_width_bins(
            row(dtype), (0, 2**60), 100, index
        )
        for dtype, index in (("f4", "i4"), ("f8", "i1"), ("u8", "u2"), ("i1", "i8"))
    },
    **{
        f"{dtype} results": lambda dtype=dtype: truebin.histogram(row(), 4, (0, 8), dtype=dtype)
        for dtype in ("i1", "u8", "f2", "f4")
    },
    "global atomics": lambda: truebin.histogram_fixed_width(row(), (0, 1), 10**5),
    "search": lambda: truebin.histogram(row("i8"), [0, 1, 9, 10, 2**60], weights=row("i1")),
    "axes": lambda: truebin.histogram(Shape((9, 8, 7, 6)), axis=(0, 2), where=Shape((7, 6), "?")),
    "density": lambda: truebin.histogram(row(), 4, (0, 8), True, row("f2"), dtype="f2"),
    "dimensions": lambda: truebin.histogramdd([row(), row("u1"), row("f8")], 5, [(0, 5)] * 3, True),
    **{
        f"{dtype} by sign": lambda dtype=dtype: truebin.histogram(
            row(dtype), truebin.Log(per_octave=1), absolute=dtype != "f8"
        )
        for dtype in ("i1", "i8", np.dtype(ml_dtypes.bfloat16), "f8")
    },
    "channels": lambda: truebin.histogram(
        Shape((9, 8, 7000), ml_dtypes.bfloat16), axis=(0, 2), absolute=True
    ),
    "labels": lambda: truebin.histogram_bin_indices(
        row("i2"), truebin.Categories(), where=row("?")
    ),
    "groups": lambda: truebin.aggregate(row("u1"), row(), "mean", truebin.Categories([1, 2, 7])),
    "exact sums": lambda: truebin.aggregate(row(), row("i8"), "sum", 4, (0, 8), weights=row("i1")),
    "fill": lambda: truebin.Histogram(9, (0, 1)).fill(row(), row("u8"), where=row("?")),
}
_logs = {}


def build_log(variant, architecture):
    """With the assembler's report. Calls share variants, so each is built once."""
    if (variant, architecture) not in _logs:
        options = dataclasses.replace(compiler.options_for(architecture), ptxas_options=["-v"])
        log = io.StringIO()
        code = Program(variant.source(), "c++", options).compile("cubin", logs=log).code
        assert code.startswith(b"\x7fELF")
        _logs[variant, architecture] = log.getvalue()
    return _logs[variant, architecture]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("name", CALLS)
def test_kernels_compile_without_warnings_or_spills(name, architecture):
    found = variants_of(CALLS[name])
    assert found
    for variant in found:
        log = build_log(variant, architecture)
        assert "warning" not in log
        # All that a thread holds is in registers.
        assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}
        # Static shared memory would come out of what the launches take for themselves.
        assert "smem" not in log


def test_the_calls_reach_every_kernel_and_choice():
    text = " ".join(
        " ".join([one.template, *one.parameters])
        for call in CALLS.values()
        for one in variants_of(call)
    )
    assert set(variants.NUMBERS) == set(TYPES) - {"bit", "time32", "time64"}
    choices = """
        Count Indices Reduce Distinct Deliver Counts<true> Counts<false> Products<u64 Products<Wide
        Products<double Complete< Magnitude< Outside::drop Outside::clamp Outside::keep
        Method::guess Method::search Extent ExtentsBySign FloatSum AsCounts AsMeans AsDensities
        Convert< ConvertToFloat16
    """
    assert [one for one in [*choices.split(), *variants.NUMBERS.values()] if one not in text] == []


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16", "float32"])
def test_two_blocks_of_a_plain_count_share_a_multiprocessor(dtype, architecture):
    (variant,) = variants_of(CALLS[f"{dtype} values"])
    registers = int(re.search(r"Used (\d+) registers", build_log(variant, architecture))[1])
    assert 2 * BLOCK_THREADS * registers <= 2**16


def test_a_layout_that_the_host_packs_differently_does_not_compile():
    (variant,) = variants_of(CALLS["f4 extent"])
    with pytest.raises(Exception, match="the host packs other arguments"):
        build_log(variant._replace(argument_words=variant.argument_words + 1), 80)


def test_compiled_kernels_are_kept_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (variant,) = variants_of(CALLS["f4 extent"])
    built = compiler.compiled(variant.source(), 80).code
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert entry.read_bytes() == built
    entry.write_bytes(built + b"from the cache")
    assert compiler.compiled(variant.source(), 80).code.endswith(b"from the cache")
    assert not compiler.compiled(variant.source(), 90).code.endswith(b"from the cache")


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    (variant,) = variants_of(CALLS["f4 extent"])
    assert compiler.compiled(variant.source(), 80).code.startswith(b"\x7fELF")
