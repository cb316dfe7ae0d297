"""What release b605e5a offered. The files in saved/ hold its answers, and are never rewritten."""

import contextlib
import inspect
import io
import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import torch

import truebin
from truebin._cli.main import main

SAVED = Path(__file__).with_name("saved")

# Arithmetic, since a generator's stream may change. Tenths from -1.1 to 1.1 lie on edges.
STEPS = np.arange(120) ** 2 % 23 - 11
TENTHS = STEPS / 10
CUBE = TENTHS.astype("f4").reshape(4, 5, 6)
HOLES = np.where(np.arange(120) % 7 == 0, np.nan, TENTHS)
EIGHTHS = (np.arange(120) % 9) / 8
DAYS = np.datetime64("2024-02-20") + STEPS.astype("m8[D]")

CALLS = {
    "defaults": lambda: truebin.histogram(TENTHS),
    "list": lambda: truebin.histogram([1, 2, 2, None, 9], 4),
    "nothing": lambda: truebin.histogram([]),
    "constant": lambda: truebin.histogram(np.full(3, 7, "i2"), 4),
    "right": lambda: truebin.histogram(HOLES, 10, (0, 1), closed="right", threads=2),
    "float16": lambda: truebin.histogram(TENTHS.astype("f2"), 10, (0, 1)),
    "bfloat16": lambda: truebin.histogram(TENTHS.astype(ml_dtypes.bfloat16), 5),
    "large integers": lambda: truebin.histogram(STEPS + 2**60, 7, density=True),
    "listed": lambda: truebin.histogram(CUBE, [-np.inf, -0.3, 0.7, 0.7, 1]),
    "listed integers": lambda: truebin.histogram(STEPS, range(-9, 9, 4), density=True),
    "integer weights": lambda: truebin.histogram(TENTHS, 4, weights=STEPS, dtype="i2"),
    "float weights": lambda: truebin.histogram(TENTHS, 4, (-1, 1), True, EIGHTHS),
    "where": lambda: truebin.histogram(np.ma.masked_less(TENTHS, -1), 3, where=STEPS < 5),
    "out": lambda: truebin.histogram(TENTHS, out=np.zeros(3, "u1")),
    "axes": lambda: truebin.histogram(CUBE, 3, axis=(0, -1)),
    "slices": lambda: truebin.histogram(CUBE, 3, "slice", True, axis=[0, 2]),
    "bounds by slice": lambda: truebin.histogram(CUBE, 2, (-1, [0.1, 0.3, 1, 2]), axis=(1, 2)),
    "numpy's rule": lambda: truebin.histogram(TENTHS, 10, (0, 1), rule="numpy"),
    "numpy's rule by slice": lambda: truebin.histogram(CUBE[0], 3, "slice", axis=1, rule="numpy"),
    "times": lambda: truebin.histogram(DAYS, 4, ("2024-02-10", "2024-03-01")),
    "series": lambda: truebin.histogram(pd.Series(HOLES).astype("Float32"), 5),
    "chunks": lambda: truebin.histogram(pa.chunked_array([[1, None], [4, 4, 9]]), 3),
    "frame": lambda: truebin.histogram(pd.DataFrame({"a": TENTHS, "b": HOLES}), 3, axis=0),
    "tensor": lambda: truebin.histogram(torch.from_numpy(CUBE), 4, axis=(1, 2)),
    **{
        name: lambda name=name: truebin.histogram_bin_edges(TENTHS**3, name)
        for name in ("auto", "doane", "fd", "rice", "scott", "sqrt", "sturges")
    },
    "2d": lambda: truebin.histogram2d(TENTHS, STEPS % 3, (4, [0, 1, 2]), weights=EIGHTHS),
    "dd": lambda: truebin.histogramdd(CUBE.reshape(-1, 3), 2, [None, (0, 1), None], True),
    "fixed width": lambda: truebin.histogram_fixed_width(HOLES, (0, 1), 10, nan="omit"),
    "fixed width by slice": lambda: truebin.histogram_fixed_width(
        CUBE, (0, [1, 2, 3, 4]), 3, np.int64, "name", axis=(1, 2)
    ),
    "tensorflow's rule": lambda: truebin.histogram_fixed_width(
        STEPS + 21, (0, 42), 38, rule="tensorflow"
    ),
    "indices": lambda: truebin.histogram_fixed_width_bins(HOLES[:30], (0, 1), 10, nan="omit"),
    "fixed histogram": lambda: members(truebin.Histogram(4, (0, 1)).fill(HOLES).fill(STEPS)),
    "growing histogram": lambda: members(truebin.Histogram(6).fill(HOLES, EIGHTHS).fill(STEPS)),
}

COMMANDS = [
    "table.csv",
    "table.csv -c x --range -1 1 --bins 10 --closed right",
    "table.csv -c x --range 0 1 -b 4 --clamp --weights w",
    "table.csv -c n --weights n -b 3",
    "table.csv -c day -b 4",
    "table.csv -c day --range 2024-02-10 2024-03-01T12 -b 4",
    "table.parquet table.csv -c x -b 5",
    "cube.npy -b 7",
]


class Model(torch.nn.Module):
    def forward(self, x, weights):
        return [
            *truebin.histogram(x, 10, (0, 1)),
            *truebin.histogram(x, 3, "slice", axis=(1, 2), where=x > -1, closed="right"),
            *truebin.histogram(x, [-1, 0.3, 1], weights=weights),
            *truebin.histogram(x, 4, (0, x.max()), True, weights),
            *truebin.histogram(x, 10, (0, 1), rule="numpy", dtype=torch.int16, threads=1),
            truebin.histogram_bin_edges(x, 3),
            truebin.histogram_fixed_width(x, (0, 1), 10, axis=0, rule="tensorflow"),
            truebin.histogram_fixed_width_bins(x, (0, 0.7), 7, nan="omit"),
        ]


def model_inputs():
    return torch.from_numpy(CUBE), torch.from_numpy(EIGHTHS.reshape(CUBE.shape)).requires_grad_()


def outputs_and_gradient(model):
    x, weights = model_inputs()
    outputs = model(x, weights)
    (gradient,) = torch.autograd.grad(outputs[4][1] + outputs[4][0] * 3, weights)
    return described([*(one.detach() for one in outputs), gradient])


def members(h):
    parts = [h.values(), h.values(True), h.variances(), h.counts(), h.edges]
    return [*parts, h.below, h.above, h.missing, repr(h), h.rebin(2).values(), (h + h).values()]


def described(result):
    """With every type, and with floats as their shortest text."""
    if isinstance(result, tuple | list):
        return [type(result).__name__, getattr(result, "_fields", ()), *map(described, result)]
    array = np.asarray(result)
    return [type(result).__name__, str(array.dtype), array.shape, " ".join(map(str, array.flat))]


def parameters():
    """Of every public function and method."""
    owners = {"": truebin, "graph.": truebin.graph, "Histogram.": truebin.Histogram}
    found = {}
    for prefix, owner in owners.items():
        for name in getattr(owner, "__all__", None) or dir(owner):
            member = getattr(owner, name)
            if not name.startswith("_"):
                listed = inspect.signature(member).parameters if callable(member) else {}
                found[prefix + name] = [
                    [one.name, one.kind.name, repr(one.default)] for one in listed.values()
                ]
    return found


def write_tables(folder):
    table = pd.DataFrame({"x": HOLES, "n": STEPS, "w": EIGHTHS, "day": DAYS})
    table.to_csv(folder / "table.csv", index=False)
    table.astype({"x": "f4"}).to_parquet(folder / "table.parquet")
    np.save(folder / "cube.npy", CUBE)


def printed(line):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(line.split()) == 0
    return text.getvalue()


def as_saved(value):
    return json.loads(json.dumps(value))
