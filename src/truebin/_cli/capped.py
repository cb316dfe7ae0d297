"""Under a cap on memory, runs the command as a child, and reports for it.

When memory runs out, native libraries abort or crash, which no process can handle for itself.
"""

from __future__ import annotations

import os
import re
import sys

from truebin._cli.messages import InputError

# Without these, the libraries reserve far more address space than they use.
_THRIFT = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_CHILD = (
    "import sys; sys.path[:] = {path!r}; from truebin._cli.main import main; "
    "sys.exit(main(sys.argv[1:], open({screen}, 'w')))"
)
_OUT_OF_MEMORY = re.compile(
    "(allocate|enough) memory|bad_alloc|(launch worker|start new) thread|failed to map segment"
    "|cannot map zero-fill pages"
    # Python's words for a codec or an extension that found no room, and whose error was lost.
    "|unknown encoding: |unreported exception|without (setting an )?exception"
)


def memory_cap() -> int | None:
    """Return the bytes that `ulimit -v` and `ulimit -d` allow, where the system enforces them."""
    if sys.platform != "linux":
        return None
    import resource

    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((cap for cap in caps if cap != resource.RLIM_INFINITY), default=None)


def run_capped(cap: int) -> int:
    """Return the child's status. Of its standard error, only progress is shown at once."""
    import subprocess

    screen = os.dup(2)
    os.set_inheritable(screen, True)
    with subprocess.Popen(
        [sys.executable, "-c", _CHILD.format(path=sys.path, screen=screen), *sys.argv[1:]],
        env=_THRIFT | dict(os.environ),
        stderr=subprocess.PIPE,
        close_fds=False,  # An input may be /dev/fd/63.
        errors="replace",
    ) as child:
        try:
            said = child.communicate()[1]
        finally:
            child.terminate()
    if child.returncode in (0, 130, 141, 143):
        sys.stderr.write(said)
        return child.returncode
    causes = re.findall(r"(?m)^truebin: (?!note: )(.+)", said)
    if not causes or _OUT_OF_MEMORY.search(causes[0]):
        raise InputError(f"there is not enough memory under the ulimit of {cap // 1024:,} KiB")
    print(f"truebin: {causes[0]}", file=sys.stderr)
    return child.returncode
