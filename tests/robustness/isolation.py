"""Runs a scenario in a new interpreter, where a crash or a hang fails one test."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SETTINGS = ("TRUEBIN_ISA", "TRUEBIN_NUM_THREADS", "OMP_NUM_THREADS")


def run_python(code, **variables):
    """Returns what the code prints. It must succeed, and write nothing to standard error."""
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    path = [*filter(None, [os.environ.get("PYTHONPATH")]), str(HERE), str(HERE.parent)]
    environment |= {"PYTHONPATH": os.pathsep.join(path), "OPENBLAS_NUM_THREADS": "1", **variables}
    # Python 3.12 and later warn of every fork beside a thread.
    command = [sys.executable, "-X", "faulthandler", "-W", "ignore::DeprecationWarning", "-c", code]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, ""), f"{done.stdout[-500:]}\n{done.stderr}"
    return done.stdout.strip()


def isolated(test):
    """Makes the body of a test run in its own process. Its parameters must be literals."""

    def in_new_process(**parameters):
        call = f"{test.__module__}.{test.__name__}.body(**{parameters!r})"
        assert run_python(f"import {test.__module__}; {call}; print('done')").endswith("done")

    in_new_process.body = test
    in_new_process.__name__ = test.__name__
    in_new_process.__signature__ = inspect.signature(test)
    return in_new_process
