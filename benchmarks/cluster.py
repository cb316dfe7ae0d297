"""Races truebin against dask.array.histogram on a cluster of worker processes on this machine."""

# mypy: allow-untyped-calls
from __future__ import annotations

import argparse
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import dask.array as da
import dask.config
import numpy as np
from dask.base import persist
from distributed import Client, LocalCluster, wait

import truebin
from benchmarks import report

_LOOPBACK = "127.0.0.1"
_BINS, _RANGE = 100, (-4, 4)
_HEADER = (
    "| work | chunks | truebin | dask.array | ratio | target |\n"
    "| --- | ---: | ---: | ---: | ---: | ---: |"
)


class Match(NamedTuple):
    name: str
    dtype: str
    automatic: bool = False
    weighted: bool = False

    def ours(self, values: da.Array, weights: da.Array | None) -> Any:
        bounds = None if self.automatic else _RANGE
        return truebin.histogram(values, _BINS, bounds, weights=weights)[0]

    def theirs(self, values: da.Array, weights: da.Array | None) -> Any:
        bounds = (values.min(), values.max()) if self.automatic else _RANGE
        return da.histogram(values, _BINS, bounds, weights=weights)[0]


_MATCHES = [
    Match("float32", "float32"),
    Match("float64", "float64"),
    Match("float32, automatic range", "float32", automatic=True),
    Match("float64, weighted", "float64", weighted=True),
]


@contextmanager
def _cluster(workers: int, *, trim: bool) -> Iterator[None]:
    # Dask has its workers return freed memory at once, which slows NumPy's temporaries severely.
    settings = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    with (
        dask.config.set({} if trim else settings),
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=None,
            # Even without a dashboard the scheduler answers HTTP, by default on every interface.
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            local_directory=folder,
        ) as cluster,
        Client(cluster),
    ):
        yield


def _race(match: Match, size: int, chunk_size: str, rounds: int) -> str:
    """Times building the graph and computing it, on data that the workers already hold."""
    chunks = da.core.normalize_chunks(chunk_size, (size,), dtype=match.dtype)
    values = da.random.default_rng(0).standard_normal(size, chunks=chunks, dtype=match.dtype)
    values, weights = persist(values, abs(values) if match.weighted else None)
    wait([values] if weights is None else [values, weights])

    sides: list[Callable[..., Any]] = [match.ours, match.theirs]
    ours, theirs = (side(values, weights).compute() for side in sides)
    # Dask's counts may differ by the few values that it puts on the wrong side of an edge.
    if np.abs(ours - theirs).sum() > 1e-4 * ours.sum():
        raise RuntimeError(f"{match.name}: the two sides do different work")
    best = [math.inf, math.inf]
    for _ in range(rounds):
        for index, side in enumerate(sides):
            start = time.perf_counter()
            side(values, weights).compute()
            best[index] = min(best[index], time.perf_counter() - start)
    speeds = " | ".join(f"{size / seconds / 1e9:.2f} G/s" for seconds in best)
    return f"| {match.name} | {values.npartitions} | {speeds} | {best[1] / best[0]:.2f}x | 3x |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("-k", "--only", default="", metavar="TEXT", help="only rows with this name")
    parser.add_argument("--workers", type=int, default=2, help="processes, of one thread each")
    parser.add_argument("--values", type=int, default=2**27)
    parser.add_argument("--chunk", default="128MiB", help="Dask's own default")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side gets")
    parser.add_argument("--trim", action="store_true", help="leave Dask's malloc setting on")
    arguments = parser.parse_args()

    print(f"{report.machine()}\n{arguments.values:,} values, {_BINS} bins\n\n{_HEADER}")
    with _cluster(arguments.workers, trim=arguments.trim):
        for match in _MATCHES:
            if arguments.only in match.name:
                print(_race(match, arguments.values, arguments.chunk, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
