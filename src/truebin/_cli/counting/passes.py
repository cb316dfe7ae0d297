"""Lets several pieces of work share their passes over the files.

A piece of work is a generator. It yields the jobs of its next pass, each of which is then called
with all the points of its data set, and it returns its result.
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
    """Yields, for each pass, the jobs of the works that are not finished yet."""
    results: dict[_Key, _Result] = {}
    while True:
        jobs = {}
        for key, work in works.items():
            try:
                if key not in results:
                    jobs[key] = next(work)
            except StopIteration as finished:
                results[key] = finished.value
        if not jobs:
            return {key: results[key] for key in works}
        yield jobs


def together(works: Mapping[_Key, Work[Any]]) -> Work[dict[_Key, Any]]:
    """Makes one work of several that are about the same data set."""
    passes = in_step(works)
    try:
        while True:
            yield [job for jobs in next(passes).values() for job in jobs]
    except StopIteration as finished:
        return finished.value  # type: ignore[no-any-return]
