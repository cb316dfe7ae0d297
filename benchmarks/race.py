"""Times the contenders of a row, each in its own process and in turns.

Some peers crash, and some leave threads spinning, so all but one process is suspended at a time.
A shared host changes speed from second to second, so the best of several rounds counts.
"""

from __future__ import annotations

import dataclasses
import multiprocessing
import os
import pickle
import signal
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import reading
from benchmarks.row import Array, Call, Contender, Outcome, Row

_SECONDS_PER_TURN = 0.06
_HOPELESS = 2.5  # A peer that is this many times behind the best one sits out later rounds.


def _best_time(call: Call) -> float:
    """Short calls are timed in batches of about a millisecond."""
    best, batch, deadline = float("inf"), 1, time.perf_counter() + _SECONDS_PER_TURN
    while best == float("inf") or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        best = min(best, (time.perf_counter() - start) / batch)
        batch = max(1, int(1e-3 / best))
    return best


def _serve(pipe: Connection, environment: dict[str, str]) -> None:
    os.environ.update(environment, TF_CPP_MIN_LOG_LEVEL="3")
    call: Call = tuple
    while True:
        command, *arguments = pipe.recv()
        try:
            if command == "prepare":
                prepare, path = arguments
                work = pickle.loads(Path(path).read_bytes())
                # Copied by NumPy, so that every contender has the same kind of pages.
                values = work.values.copy()[:: work.step]
                other = None if work.other is None else work.other.copy()
                call = prepare(dataclasses.replace(work, values=values, other=other))
                del work, values, other
                pipe.send(np.asarray(call()))
            elif command == "time":
                pipe.send(_best_time(call))
            else:
                call = tuple
                pipe.send(None)
        except Exception as error:
            pipe.send(RuntimeError(f"fails with {type(error).__name__}: {str(error)[:80]}"))


class _Process:
    def __init__(self, contender: Contender) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, dict(contender.environment)))
        self.process.start()
        theirs.close()

    def ask(self, *message: object) -> Any:
        assert self.process.pid is not None
        os.kill(self.process.pid, signal.SIGCONT)
        self._pipe.send(message)
        try:
            answer = self._pipe.recv()
        except EOFError:
            self.process.join()
            raise RuntimeError("crashes") from None
        os.kill(self.process.pid, signal.SIGSTOP)
        if isinstance(answer, RuntimeError):
            raise answer
        return answer


def same_counts(ours: Array, theirs: Array, peer: Contender) -> bool:
    """Peers misplace values on edges, so a count may have moved to the next bin but no further."""
    if ours.shape != theirs.shape:
        return False
    mine, other = ours.astype(np.float64), theirs.astype(np.float64)
    if peer.clamps:
        mine, other = mine[..., 1:-1], other[..., 1:-1]
    padded = np.pad(mine, [(0, 0)] * (mine.ndim - 1) + [(1, 1)], mode="edge")
    slack = np.maximum(mine, padded[..., 2:]) + padded[..., 1:2]
    drift = np.abs(np.cumsum(other - mine, axis=-1))
    return bool((drift <= slack + 1e-6 * mine.sum()).all() and other.sum() > 0.97 * mine.sum())


class Track:
    """Keeps each contender's process from row to row, since some take long to import."""

    def __init__(self, rounds: int) -> None:
        self._rounds = rounds
        self._processes: dict[object, _Process] = {}
        self._folder = tempfile.TemporaryDirectory()

    def close(self) -> None:
        for one in self._processes.values():
            one.process.kill()
        self._folder.cleanup()

    def _process(self, contender: Contender) -> _Process:
        key = contender.name, contender.environment
        if key not in self._processes or not self._processes[key].process.is_alive():
            self._processes[key] = _Process(contender)
        return self._processes[key]

    def race(self, row: Row) -> Outcome:
        work, path = row.work(), Path(self._folder.name, "work")
        path.write_bytes(pickle.dumps(work))
        outcome = Outcome(row, work.values[:: work.step].size)
        ours = self._process(row.ours).ask("prepare", row.ours.prepare, path)
        running = [row.ours]
        for peer in row.peers:
            try:
                theirs = self._process(peer).ask("prepare", peer.prepare, path)
                if not (row.agrees or same_counts)(ours, theirs, peer):
                    raise RuntimeError("gives another result")
                running.append(peer)
            except RuntimeError as error:
                outcome.excluded[peer.name] = str(error)
        if row.against_reading:
            self._process(reading.LOOP).ask("prepare", reading.LOOP.prepare, path)
            running.append(reading.LOOP)

        times = dict.fromkeys(running, float("inf"))
        for turn in range(self._rounds):
            best_peer = min((times[one] for one in running if one in row.peers), default=0)
            for one in running:
                if turn < 2 or one not in row.peers or times[one] < _HOPELESS * best_peer:
                    times[one] = min(times[one], self._process(one).ask("time"))
        for one in [*row.peers, row.ours, reading.LOOP]:
            self._process(one).ask("forget")
        outcome.reading = times.pop(reading.LOOP, None)
        outcome.seconds = {one.name: seconds for one, seconds in times.items()}
        return outcome
