"""Runs the command in a child process when memory is limited, and reports how the child ends.

When memory runs out, native libraries abort or crash. A process cannot handle that for itself, but
its parent can turn the crash into one line of error.
"""

from __future__ import annotations

import os
import re
import sys

from truebin._cli.messages import InputError

# Without these settings, the libraries reserve far more address space than they use.
_THRIFTY_ENVIRONMENT = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_CHILD_PROGRAM = (
    "import sys; sys.path[:] = {path!r}; from truebin._cli.main import main; "
    "sys.exit(main(sys.argv[1:], open({screen}, 'w')))"
)
# Matches the errors of the child whose real cause is a lack of memory.
_OUT_OF_MEMORY = re.compile(
    "(allocate|enough) memory|bad_alloc|(launch worker|start new) thread|failed to map segment"
    "|cannot map zero-fill pages"
    # Python says one of these when a codec or an extension fails and its MemoryError is lost.
    "|unknown encoding: |unreported exception|without (setting an )?exception"
)


def memory_cap() -> int | None:
    """Returns the lower of the limits of `ulimit -v` and `ulimit -d`, in bytes.

    Returns None if neither is set, and on any system but Linux.
    """
    if sys.platform != "linux":
        return None
    import resource

    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((cap for cap in caps if cap != resource.RLIM_INFINITY), default=None)


def run_capped(cap: int) -> int:
    """Runs the command as a child process, and returns the child's exit status.

    The child shows its progress directly on this process's standard error. Its notes and errors are
    held back until it ends. If it crashes or runs out of memory, an `InputError` names the `cap`,
    which is in bytes.
    """
    import subprocess

    screen = os.dup(2)
    os.set_inheritable(screen, True)
    with subprocess.Popen(
        [sys.executable, "-c", _CHILD_PROGRAM.format(path=sys.path, screen=screen), *sys.argv[1:]],
        env=_THRIFTY_ENVIRONMENT | dict(os.environ),
        stderr=subprocess.PIPE,
        close_fds=False,  # An input may be /dev/fd/63.
        errors="replace",
    ) as child:
        try:
            child_stderr = child.communicate()[1]
        finally:
            child.terminate()
    if child.returncode in (0, 130, 141, 143):  # Success, Ctrl-C, a closed pipe, SIGTERM.
        sys.stderr.write(child_stderr)
        return child.returncode
    causes = re.findall(r"(?m)^truebin: (?!note: )(.+)", child_stderr)
    if not causes or _OUT_OF_MEMORY.search(causes[0]):
        raise InputError(f"there is not enough memory under the ulimit of {cap // 1024:,} KiB")
    print(f"truebin: {causes[0]}", file=sys.stderr)
    return child.returncode
