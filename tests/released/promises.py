"""Lists what a release offers. The files in saved/ hold its answers, and are never rewritten.

`python tests/released/promises.py COMMIT`, with that release installed, records them.
"""

import contextlib
import inspect
import io
import json
import pickle
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import dask.array as da
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import torch
import xarray as xr

import truebin
from truebin import Calendar, Categories, Histogram, Log, Nice, Width
from truebin._cli.main import main

SAVED = Path(__file__).with_name("saved")

# Arithmetic, since a generator's stream may change. Tenths from -1.1 to 1.1 lie on edges.
STEPS = np.arange(120) ** 2 % 23 - 11
TENTHS = STEPS / 10
CUBE = TENTHS.astype("f4").reshape(4, 5, 6)
HOLES = np.where(np.arange(120) % 7 == 0, np.nan, TENTHS)
EIGHTHS = (np.arange(120) % 9) / 8
DAYS = np.datetime64("2024-02-20") + STEPS.astype("m8[D]")
HOURS = np.datetime64("2024-03-30T12") + 3 * STEPS.astype("m8[h]")
WORDS = np.array(["UA", "AA", "é"], object)[STEPS % 3]
STATISTICS = ["count", "sum", "mean", "var", "std", "min", "max"]

BINS = [
    Width(0.1),
    Width(Fraction(1, 3), origin=0.5),
    Width(np.timedelta64(90, "s")),
    Log(per_decade=3),
    Log(per_octave=2),
    Calendar("day", "Europe/Paris"),
    Nice(7),
    Categories(),
    Categories(["UA", 3]),
]

HISTOGRAMS = {
    "even": lambda: Histogram(4, (0, 1), closed="right").fill(HOLES),
    "growing": lambda: Histogram(6).fill(HOLES, EIGHTHS).fill(STEPS + 2**60),
    "listed": lambda: Histogram([-np.inf, 0, 0.3, 0.3, 1]).fill(HOLES, STEPS % 4),
    "width": lambda: Histogram(Width(0.25, 0.1)).fill(HOLES).fill(CUBE * 3),
    "fixed width": lambda: Histogram(Width(0.25), (0, 1), absolute=True).fill(HOLES),
    "log": lambda: Histogram(Log(per_decade=2)).fill(HOLES).fill(STEPS),
    "empty log": lambda: Histogram(Log(per_octave=1)),
    "channels": lambda: Histogram(4, absolute=True, axis=(1, 2)).fill(CUBE).fill(CUBE[:, :1] * 5),
    "channels of a log": lambda: Histogram(Log(per_decade=1), axis=0).fill(CUBE, CUBE * 0 + 0.5),
    "blank channels": lambda: Histogram(4, (0, 1), axis="time"),
}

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
    "width": lambda: truebin.histogram(CUBE, Width(0.1)),
    "width from a bound": lambda: truebin.histogram(STEPS, Width(4, 1), (0, None), closed="right"),
    "width of times": lambda: truebin.histogram(HOURS, Width(np.timedelta64(12, "h"))),
    "log": lambda: truebin.histogram(HOLES, Log(per_decade=2), density=True),
    "calendar": lambda: truebin.histogram(HOURS, Calendar("day", "Europe/Paris")),
    "nice": lambda: truebin.histogram(TENTHS, Nice(7), axis=0),
    "nice times": lambda: truebin.histogram(DAYS, Nice(5)),
    "categories": lambda: truebin.histogram(WORDS, Categories(), weights=EIGHTHS),
    "listed categories": lambda: truebin.histogram(STEPS, Categories([5, -11, 99])),
    "absolute": lambda: truebin.histogram(STEPS.astype("i1"), 4, absolute=True),
    "bin indices": lambda: truebin.histogram_bin_indices(HOLES[:30], Width(0.5)),
    "2d with kept axes": lambda: truebin.histogram2d(CUBE, CUBE[0], [2, Width(1)], axis=(1, 2)),
    "statistics": lambda: statistics(TENTHS, EIGHTHS, 4),
    "statistics of integers": lambda: statistics(WORDS, STEPS, Categories(), weights=STEPS % 3),
    "statistics in 2d": lambda: statistics((WORDS, HOLES), EIGHTHS, [Categories(), 2]),
    "dask": lambda: [x.compute() for x in truebin.histogram(da.from_array(HOLES, 50), Width(0.5))],
    "xarray": lambda: truebin.aggregate(
        xr.DataArray(CUBE, dims=("t", "y", "x"), name="v"), CUBE * 0 + 2, "sum", 2, axis=("t", "x")
    ),
    "quantiles": lambda: HISTOGRAMS["log"]().quantile([0.1, 0.5, 0.99]),
    "clipping": lambda: [
        Histogram(512, absolute=True)
        .fill(TENTHS**3)
        .clip_threshold(method, **{} if method == "percentile" else {"bits": 4})
        for method in ("entropy", "mse", "percentile")
    ],
    "one channel": lambda: members(HISTOGRAMS["channels"]()[1]),
    "for loggers": lambda: [*(h := HISTOGRAMS["width"]()).to_numpy(), *h.to_tensorboard().values()],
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
    "table.csv -c x --width 0.25",
    "table.csv -c x --log --abs",
    "table.csv -c x --bins=-1,0,0.3,1",
    "table.csv -c x --bins nice",
    "table.csv -c day --every week",
    "table.csv -c day --width 7d",
]

# These print JSON, but have no one histogram to save.
UNSAVED_COMMANDS = [
    "table.csv -c x -b 3 --by n",
    "table.csv -c x -b 3 --range -1 1 --clamp --stat mean:w",
    "table.csv -c x -b 3 --stat max:n --weights w",
    "table.csv table.parquet -c x -b 3 --compare",
    "words.csv -c word",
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
            *truebin.histogram(x, Width(0.25, 0.1), (0, 1), absolute=True),
            *truebin.histogram(x, Log(per_decade=2), (0.1, 1)),
            *truebin.histogram(x, Nice(5), (-1, 1)),
            *truebin.histogram(x, [-1, 0.3, 1], rule="numpy"),
            *truebin.histogram((x * 10).long(), Categories([3, -1])),
            *truebin.histogram2d(x, x[0], [2, 3], [(0, 1), None], axis=(1, 2)),
            *truebin.histogram_bin_indices(x, 3),
        ]


def model_inputs():
    return torch.from_numpy(CUBE), torch.from_numpy(EIGHTHS.reshape(CUBE.shape)).requires_grad_()


def outputs_and_gradient(model):
    x, weights = model_inputs()
    outputs = model(x, weights)
    (gradient,) = torch.autograd.grad(outputs[4][1] + outputs[4][0] * 3, weights)
    return described([*(one.detach() for one in outputs), gradient])


def statistics(sample, values, bins, **options):
    found, edges = truebin.aggregate(sample, values, STATISTICS, bins, **options)
    return [*found.values(), edges]


def contents(h):
    return [h.values(True), h.variances(True), h.edges, h.missing, h.min, h.max, repr(h)]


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
    pd.DataFrame({"word": WORDS}).to_csv(folder / "words.csv", index=False)
    np.save(folder / "cube.npy", CUBE)


def printed(line):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(line.split()) == 0
    return text.getvalue()


def as_saved(value):
    return json.loads(json.dumps(value))


def saved_by(line):
    printed(f"{line} --save h.json")
    return json.loads(Path("h.json").read_text())


def record(commit):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_tables(Path(folder))
        answers = {
            "parameters": parameters(),
            "results": {name: described(call()) for name, call in CALLS.items()},
            "json": {line: printed(f"{line} --json") for line in COMMANDS + UNSAVED_COMMANDS},
            "files": {line: saved_by(line) for line in COMMANDS[1:]},
            "documents": {name: make().to_dict() for name, make in HISTOGRAMS.items()},
            "contents": {name: described(contents(make())) for name, make in HISTOGRAMS.items()},
            "program": {"outputs": outputs_and_gradient(Model())},
        }
    sections = (
        f'"{section}": {{\n'
        + ",\n".join(f" {json.dumps(name)}: {json.dumps(one)}" for name, one in entries.items())
        + "\n}"
        for section, entries in answers.items()
    )
    (SAVED / f"{commit}.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")
    pickled = {
        "results": {name: CALLS[name]() for name in ("defaults", "2d", "dd", "categories")},
        "bins": BINS,
        "histograms": {name: make() for name, make in HISTOGRAMS.items()},
    }
    (SAVED / f"{commit}.pickle").write_bytes(pickle.dumps(pickled))
    program = torch.export.export(Model(), model_inputs())
    for node in program.graph.nodes:  # A stack trace would name folders of the recording machine.
        node.meta.pop("stack_trace", None)
    torch.export.save(program, SAVED / f"{commit}.pt2")


if __name__ == "__main__":
    SAVED = SAVED.resolve()
    record(sys.argv[1])
