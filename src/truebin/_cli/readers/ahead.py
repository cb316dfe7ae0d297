"""Decodes on several threads, a bounded way ahead of the counting and in a repeatable order."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")

_MOST_THREADS = 6  # Each holds some tens of megabytes.


def interleaved(streams: Iterable[Iterator[_T]], threads: int) -> Generator[_T, None, None]:
    """Yields the items of a few streams by turns. Streams of one item keep their order."""
    workers = min(threads, _MOST_THREADS)
    if workers == 1:
        for stream in streams:
            yield from stream
        return
    waiting = iter(streams)
    turns: deque[tuple[Iterator[_T], Future[_T | None]]] = deque()
    pool = ThreadPoolExecutor(workers)

    def advance(stream: Iterator[_T]) -> None:
        turns.append((stream, pool.submit(lambda: next(stream, None))))

    try:
        while True:
            while len(turns) < 2 * workers + 1 and (fresh := next(waiting, None)) is not None:
                advance(fresh)
            if not turns:
                return
            stream, future = turns.popleft()
            if (item := future.result()) is not None:
                advance(stream)
                yield item
    finally:
        pool.shutdown(cancel_futures=True)
