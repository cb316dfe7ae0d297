"""Decodes on several threads, a bounded way ahead of the counting and in a repeatable order."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")

_MOST_THREADS = 6  # Each holds some tens of megabytes.


def interleaved(streams: Iterable[Iterator[_T]], threads: int) -> Generator[_T, None, None]:
    """Yields the items of all streams, which a pool of threads computes ahead of the caller.

    A few streams are active at a time, and yield their items by turns. So the order does not
    depend on timing, and streams of one item keep their order. No item may be None.
    """
    workers = min(threads, _MOST_THREADS)
    if workers == 1:
        for stream in streams:
            yield from stream
        return
    waiting = iter(streams)
    most_active = 2 * workers + 1
    # Each active stream, with the future of its next item.
    turns: deque[tuple[Iterator[_T], Future[_T | None]]] = deque()
    pool = ThreadPoolExecutor(workers)

    def advance(stream: Iterator[_T]) -> None:
        turns.append((stream, pool.submit(lambda: next(stream, None))))

    try:
        while True:
            while len(turns) < most_active and (fresh := next(waiting, None)) is not None:
                advance(fresh)
            if not turns:
                return
            stream, future = turns.popleft()
            if (item := future.result()) is not None:
                advance(stream)
                yield item
    finally:
        pool.shutdown(cancel_futures=True)
