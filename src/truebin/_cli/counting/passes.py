"""Lets several pieces of work share their passes over the files.

A `Job` is a function that is called with each block of a data set's points during one pass. A
`Work` is a generator that needs some passes. It yields the jobs for its next pass, is resumed when
that pass is over, and finally returns its result.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from truebin._cli.counting.points import Points

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")

Job: TypeAlias = Callable[[Points], None]
Work: TypeAlias = Generator[Sequence[Job], None, _Result]


def in_step(
    works: Mapping[_Key, Work[_Result]],
) -> Generator[dict[_Key, Sequence[Job]], None, dict[_Key, _Result]]:
    """Advances several works together, one pass at a time.

    For each pass it yields the jobs of the unfinished works, by their keys. When all have finished,
    it returns their results by the same keys.
    """
    results: dict[_Key, _Result] = {}
    while True:
        jobs = {}
        for key, work in works.items():
            if key in results:
                continue
            try:
                jobs[key] = next(work)
            except StopIteration as finished:
                results[key] = finished.value
        if not jobs:
            return {key: results[key] for key in works}
        yield jobs


def together(works: Mapping[_Key, Work[Any]]) -> Work[dict[_Key, Any]]:
    """Combines several works on the same data set into one, which returns their results by key."""
    passes = in_step(works)
    try:
        while True:
            yield [job for jobs in next(passes).values() for job in jobs]
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]
