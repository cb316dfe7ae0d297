"""Reads the instruction set and the default thread count from the environment, once."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TypedDict

from truebin import _arguments, _core, _threadpoolctl

_MAX_THREADS = 1024


class Info(TypedDict):
    version: str
    isa: str
    isas: list[str]
    threads: int


def info() -> Info:
    """Describe this build and how it will run.

    Returns
    -------
    dict
        ``version``; ``isa``, the instruction set in use; ``isas``, all that this processor can
        run; and ``threads``, the most that a call uses unless it is told otherwise.

    Examples
    --------
    >>> import truebin
    >>> truebin.info()["isa"] in truebin.info()["isas"]
    True
    """
    threads = thread_count(None)
    return {"version": _core.VERSION, "isa": _core.isa(), "isas": _core.isas(), "threads": threads}


def thread_count(threads: object) -> int:
    """Returns the most threads that a call with this `threads` argument may use."""
    if _problem is not None:
        raise ValueError(_problem)
    if threads is None:
        return _core.threads()
    return min(_arguments.positive_integer("threads", threads), _MAX_THREADS)


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _cgroup_quotas(membership: str, root: str) -> Iterator[int]:
    """Yields the CPU quota, in whole cores, of the process's control group and of each ancestor.

    `membership` is the text of /proc/self/cgroup, and `root` is where the groups are mounted.
    """
    for line in membership.splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = path.rstrip("/").split("/")
        for depth in range(1, len(names) + 1):
            folder = "/".join(names[:depth])
            if controllers:  # Only version 1 of control groups lists them.
                files = [f"{root}/cpu{folder}/cpu.cfs_{name}_us" for name in ("quota", "period")]
            else:
                files = [f"{root}{folder}/cpu.max"]
            fields = " ".join(map(_read, files)).split()
            if len(fields) == 2 and all(field.isdecimal() and int(field) for field in fields):
                yield -(-int(fields[0]) // int(fields[1]))


def _available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_cgroup_quotas(_read("/proc/self/cgroup"), "/sys/fs/cgroup")])


def _threads_in(text: str) -> int:
    """Parses a thread count, and returns zero for text that is no count."""
    # Unlike `int`, `float` takes any number of digits.
    return int(min(float(text), _MAX_THREADS)) if text.isdecimal() else 0


def _apply(environment: Mapping[str, str]) -> str | None:
    """Applies the environment variables to the core, and returns a message if one is invalid.

    The message is raised by the first call, because a mere import should not fail.
    """
    isa = environment.get("TRUEBIN_ISA", "").strip()
    if isa and not (isa.isascii() and _core.use_isa(isa.lower())):
        return f"TRUEBIN_ISA is {isa!r}, but this processor runs only {', '.join(_core.isas())}"

    ours = environment.get("TRUEBIN_NUM_THREADS", "").strip()
    if ours and not _threads_in(ours):
        return f"TRUEBIN_NUM_THREADS must be a positive integer, not {ours!r}"
    # OpenMP's variable may list a count for each level of nesting, and is not ours to reject.
    asked = ours or environment.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    _core.set_threads(_threads_in(asked) or min(_available_cores(), _MAX_THREADS))
    return None


_problem = _apply(os.environ)
# After a problem the core's thread count stays zero, so that the fast path declines and the error
# is raised. threadpoolctl must then not be able to set a count.
if _problem is None:
    _threadpoolctl.register_when_imported()
