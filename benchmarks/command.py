"""Races the command, as a whole process, against the scripts that people write instead."""

from __future__ import annotations

import argparse
import compileall
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

import numpy as np

import truebin
from benchmarks import report

_PANDAS = """
import sys, numpy as np, pandas as pd
print(np.histogram(pd.{read}["x"].to_numpy(), 20)[0].sum())
"""
_DUCKDB = """
import sys, duckdb
duckdb.execute("SET enable_progress_bar = false")
counts = duckdb.execute('''
    WITH t AS MATERIALIZED (SELECT x FROM read_csv(?)), ends AS (SELECT min(x) lo, max(x) hi FROM t)
    SELECT count(*) FROM t, ends GROUP BY least(floor((x - lo) / (hi - lo) * 20), 19)
''', sys.argv[1:]).fetchall()
print(sum(count for count, in counts))
"""
_DUCKDB_QUANTILES = """
import sys, duckdb
duckdb.execute("SET enable_progress_bar = false")
for file in sys.argv[1:]:
    print(duckdb.execute(f"SELECT quantile_cont(x, [0.5, 0.99]) FROM '{file}'").fetchone()[0])
if sys.platform == "linux":
    print(open("/proc/self/status").read(), file=sys.stderr)
"""
_POLARS = """
import sys, polars
x = polars.scan_csv(sys.argv[1]).select("x").collect()["x"]
print(x.hist(bin_count=20)["count"].sum())
"""
_TORCH = """
import sys, torch
from safetensors.torch import load_file
tensors = load_file(sys.argv[1]).values()
ends = torch.stack([torch.stack(torch.aminmax(tensor)) for tensor in tensors])
lo, hi = ends.min().item(), ends.max().item()
print(sum(torch.histc(tensor.float(), 2048, lo, hi).long() for tensor in tensors).sum().item())
"""
# Linux's count of the most memory held at once. That of `wait4` would include this process's.
_COMMAND = """
import sys
from truebin._cli.main import main
status = main()
if sys.platform == "linux":
    print(open("/proc/self/status").read(), file=sys.stderr)
sys.exit(status)
"""


class Race(NamedTuple):
    name: str
    file: Callable[[Path], Path]
    flags: list[str]
    peer: str
    script: str
    at_least: float


def _made(name: str, write: Callable[[Path], object]) -> Callable[[Path], Path]:
    def file(folder: Path) -> Path:
        if not (folder / name).exists():
            write(folder / f"draft-{name}")
            (folder / f"draft-{name}").rename(folder / name)
        return folder / name

    return file


def _normal(size: int, seed: int = 0) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    return np.random.default_rng(seed).normal(100 + seed, 15, size)


def _write_parquet(path: Path, rows: int = 50_000_000, seed: int = 0) -> None:
    import pyarrow
    from pyarrow import parquet

    parquet.write_table(pyarrow.table({"x": _normal(rows, seed)}), path)


def _write_csv(path: Path, rows: int = 10_000_000, seed: int = 0, *, alone: bool = False) -> None:
    import pyarrow
    from pyarrow import csv

    x = _normal(rows, seed)
    row = np.arange(x.size)
    label = pyarrow.array(["north", "south", "east", "west"]).take(row % 4)
    columns = {"x": x} if alone else {"id": row, "label": label, "x": x.round(4), "y": x.round(1)}
    csv.write_csv(pyarrow.table(columns), path, csv.WriteOptions(quoting_style="none"))


def _write_wide_csv(path: Path, rows: int) -> None:
    names = ",".join(["x", *(f"c{number}" for number in range(1, 3000))])
    np.savetxt(path, _normal(rows * 3000).reshape(rows, -1), "%.2f", ",", header=names, comments="")


def _model(_: Path) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors"))


_READ_CSV = _PANDAS.format(read="read_csv(sys.argv[1], usecols=['x'])")
_FOUR_COLUMNS = _made("four.csv", _write_csv)
_PARQUET = _made("normal.parquet", _write_parquet)
RACES = [
    Race(
        "Parquet, 50 million float64",
        _PARQUET,
        ["-c", "x"],
        "pandas + NumPy",
        _PANDAS.format(read="read_parquet(sys.argv[1], columns=['x'])"),
        2,
    ),
    Race(
        "CSV, 10 million rows, 1 column of 4",
        _FOUR_COLUMNS,
        ["-c", "x"],
        "pandas + NumPy",
        _PANDAS.format(read="read_csv(sys.argv[1])"),
        2,
    ),
    Race(
        "CSV, the same, with `usecols`",
        _FOUR_COLUMNS,
        ["-c", "x"],
        "pandas + NumPy",
        _READ_CSV,
        2,
    ),
    Race("CSV, the same, against DuckDB", _FOUR_COLUMNS, ["-c", "x"], "DuckDB", _DUCKDB, 1),
    Race("CSV, the same, against Polars", _FOUR_COLUMNS, ["-c", "x"], "Polars", _POLARS, 1),
    Race(
        "CSV, 10 million rows, 17 digits",
        _made("one.csv", partial(_write_csv, alone=True)),
        [],
        "pandas + NumPy",
        _READ_CSV,
        2,
    ),
    Race(
        "SmolLM2, 134 million bfloat16, 2048 bins",
        _model,
        ["--pool", "-b", "2048"],
        "safetensors + torch.histc",
        _TORCH,
        5,
    ),
    Race(
        "start-up, 1,000 values in .npy",
        _made("small.npy", lambda path: np.save(path, _normal(1000))),
        [],
        "importing NumPy and rich",
        "import numpy, rich.console",
        0.5,
    ),
]

_FEWER_ROWS = _made("tenth.csv", partial(_write_csv, rows=1_000_000))
_SHORTER_PARQUET = _made("tenth.parquet", partial(_write_parquet, rows=5_000_000))
# Files for exact answers, each with one that it is compared with.
PAIRS = {
    "Parquet, 5 million rows": (
        _SHORTER_PARQUET,
        _made("tenth-other.parquet", partial(_write_parquet, rows=5_000_000, seed=1)),
    ),
    "Parquet, 50 million rows": (_PARQUET, _made("other.parquet", partial(_write_parquet, seed=1))),
    "CSV, 1 million rows": (
        _FEWER_ROWS,
        _made("tenth-other.csv", partial(_write_csv, rows=1_000_000, seed=1)),
    ),
    "CSV, 10 million rows": (_FOUR_COLUMNS, _made("other.csv", partial(_write_csv, seed=1))),
}
# A file, one with ten times its rows, and the flags beside `-c x`.
GROWTHS = {
    "CSV, 1 and 10 million rows": (_FEWER_ROWS, _FOUR_COLUMNS, []),
    "the same with `--by` and `--quantiles`": (
        _FEWER_ROWS,
        _FOUR_COLUMNS,
        ["--by", "label", "--quantiles", "0.5,0.99"],
    ),
    "CSV of 3,000 columns, 3,000 and 30,000 rows": (
        _made("wide-tenth.csv", partial(_write_wide_csv, rows=3_000)),
        _made("wide.csv", partial(_write_wide_csv, rows=30_000)),
        [],
    ),
    "Parquet, 5 and 50 million rows": (
        _SHORTER_PARQUET,
        _PARQUET,
        [],
    ),
}


def _run(script: str, *arguments: str) -> tuple[float, subprocess.CompletedProcess[str]]:
    command = [sys.executable, "-c", script, *arguments]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done


def _peak(done: subprocess.CompletedProcess[str]) -> str:
    peak = re.search(r"VmHWM:\s*(\d+) kB", done.stderr)
    return f"{int(peak[1]) * 1024 / 1e6:.0f} MB" if peak else ""


def _line(race: Race, file: str, rounds: int) -> str:
    """The best of each, by turns. The timed command draws its picture."""
    ours, theirs = [], []
    for _ in range(rounds):
        seconds, drawn = _run(_COMMAND, file, *race.flags)
        ours.append(seconds)
        seconds, peer = _run(race.script, file)
        theirs.append(seconds)
    (histogram,) = json.loads(_run(_COMMAND, file, *race.flags, "--json")[1].stdout)["histograms"]
    if peer.stdout and sum(histogram["counts"]) != int(peer.stdout):
        raise RuntimeError(f"{race.peer} counted {peer.stdout}, truebin {sum(histogram['counts'])}")
    cells = [
        race.name,
        f"{min(ours):.3f} s",
        f"{race.peer} {min(theirs):.3f} s",
        f"{min(theirs) / min(ours):.2f}x",
        f"{race.at_least:g}x",
        _peak(drawn),
    ]
    return f"| {' | '.join(cells)} |"


def _answers_line(name: str, files: list[str], flags: list[str], rounds: int) -> str:
    """DuckDB has no distance, so it only finds two quantiles of each of the files."""
    turns = [
        (_run(_COMMAND, *files, "-c", "x", "--json", *flags), _run(_DUCKDB_QUANTILES, *files))
        for _ in range(rounds)
    ]
    (ours, found), (theirs, peer) = (min(x, key=itemgetter(0)) for x in zip(*turns, strict=True))
    quantiles = json.loads(found.stdout)["histograms"][0].get("quantiles")
    if quantiles and not np.allclose([*quantiles.values()], json.loads(peer.stdout), 1e-14, 0):
        raise RuntimeError(f"DuckDB found {peer.stdout}, truebin {quantiles}")
    cells = [f"{ours:.2f} s", _peak(found), f"{theirs:.2f} s", _peak(peer), f"{theirs / ours:.2f}x"]
    return f"| `{flags[0]}`, {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.command", description=__doc__)
    parser.add_argument("-k", "--only", default="", metavar="REGEX", help="only rows so named")
    parser.add_argument("--rounds", type=int, default=5, help="0 only makes the files")
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(gettempdir(), "truebin-benchmarks"),
        help="where 2.4 GB of input files are made and kept",
    )
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    files = [(r, r.file(arguments.folder)) for r in RACES if re.search(arguments.only, r.name)]
    growths = [
        (name, [str(file(arguments.folder)) for file in pair], flags)
        for name, (*pair, flags) in GROWTHS.items()
        if re.search(arguments.only, name)
    ]
    pairs = {
        name: [str(file(arguments.folder)) for file in pair]
        for name, pair in PAIRS.items()
        if re.search(arguments.only, f"answers, {name}")
    }
    if arguments.rounds > 0:
        # As pip has done for the peers. A checkout may otherwise be compiled in every process.
        compileall.compile_dir(Path(truebin.__file__).parent, quiet=1)
        print(f"{report.machine()}\n")
        print("| work | truebin | peer | ratio | target | peak memory, with mapped pages |")
        print("| --- | ---: | --- | ---: | ---: | ---: |")
        for race, file in files:
            print(_line(race, str(file), arguments.rounds), flush=True)
        print("\n| work | truebin | its memory | DuckDB | its memory | ratio |")
        print("| --- | ---: | ---: | ---: | ---: | ---: |")
        for flags, count in ((["--quantiles", "0.5,0.99"], 1), (["--compare"], 2)):
            for name, paths in pairs.items():
                print(_answers_line(name, paths[:count], flags, arguments.rounds), flush=True)
        print("\n| peak memory | smaller file | larger file |\n| --- | ---: | ---: |")
        for name, paths, flags in growths:
            peaks = (_peak(_run(_COMMAND, path, "-c", "x", *flags)[1]) for path in paths)
            print(f"| {name} | {' | '.join(peaks)} |", flush=True)


if __name__ == "__main__":
    main()
