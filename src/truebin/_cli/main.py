"""Runs the command's steps in order, and turns every failure into one line and a status."""

from __future__ import annotations

import errno
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import TextIO

from truebin._cli.capped import memory_cap, run_capped
from truebin._cli.counting.axes import JSON, PICTURE
from truebin._cli.inputs import files_for
from truebin._cli.messages import (
    InputError,
    UsageError,
    cause_of,
    listed,
    printable,
)
from truebin._cli.options import Options, parse
from truebin._cli.progress import Progress
from truebin._cli.report import report_on
from truebin._cli.result import Report
from truebin._cli.run import Invocation
from truebin._settings import thread_count

# The packages that the extra `cli` installs, by the names under which they are imported.
_CLI_PACKAGES = (
    "chardet",
    "matplotlib",
    "ml_dtypes",
    "pyarrow",
    "python_calamine",
    "rich",
    "safetensors",
)
_BAD_INPUT, _BAD_USAGE = 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # As a shell reports SIGINT and SIGPIPE.


def main(arguments: Sequence[str] | None = None, screen: TextIO | None = None) -> int:
    """Runs the command, and returns its exit status.

    `arguments` default to those of the process. In that case, and under a limit on memory, the work
    is handed to a child process: see `capped.py`. Only that child passes `screen`, which is its
    parent's standard error, where it shows its progress.
    """
    try:
        with ExitStack() as cleanup:
            # SIGTERM becomes an exception, so that the clean-up runs: a child process is ended,
            # and the progress bar is taken off the screen.
            old_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            cleanup.callback(signal.signal, signal.SIGTERM, old_handler)
            options = parse(sys.argv[1:] if arguments is None else arguments)
            if arguments is None and (cap := memory_cap()):
                return run_capped(cap)
            try:
                _run(options, screen or sys.stderr, is_capped=screen is not None)
            except MemoryError:
                # The child exits at once, and its parent reports the error. While unwinding, a
                # further MemoryError could become its own __context__, and ExitStack would follow
                # that circle for ever.
                if screen is not None:
                    os._exit(_BAD_INPUT)
                raise
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        return _PIPE_CLOSED
    except UsageError as error:
        return _fail(str(error), _BAD_USAGE)
    except InputError as error:
        return _fail(str(error), _BAD_INPUT)
    except ImportError as error:
        return _fail(_what_to_install(error), _BAD_INPUT)
    except MemoryError:
        return _fail("there is not enough memory", _BAD_INPUT)
    except OSError as error:
        if error.filename is None:  # Standard output has failed.
            _abandon_output()
            if sys.platform == "win32" and error.errno == errno.EINVAL:  # The pipe is closed.
                return _PIPE_CLOSED
        return _fail(f"{error.filename or 'output'}: {cause_of(error)}", _BAD_INPUT)
    except (OverflowError, ValueError) as error:
        return _fail(cause_of(error), _BAD_INPUT)
    return 0


def _run(options: Options, screen: TextIO, is_capped: bool) -> None:
    try:
        threads = thread_count(options.threads)
    except ValueError as error:  # An environment variable holds a bad number of threads.
        raise UsageError(str(error)) from None
    # A missing package should stop the command before the work, not after it.
    for package, needed in (("rich", not options.json), ("matplotlib", options.plot)):
        if needed and find_spec(package) is None:
            raise ModuleNotFoundError(name=package)
    # Python waits for ever for a thread that has run out of memory as it started.
    decoding_threads = 1 if is_capped else threads
    with closing(Invocation(threads, Progress(screen), decoding_threads)) as run:
        inputs = [found for argument in options.files for found in files_for(argument, run)]
        if options.save or options.plot:
            from truebin._cli.output.targets import require_no_loss

            require_no_loss(options, [found.file for found in inputs])
        report = report_on(inputs, options, run)
    for note in run.notes:
        _say(f"note: {note}")
    _write_outputs(report, options)


def _write_outputs(report: Report, options: Options) -> None:
    """Writes the files of --save and --plot, and then prints the JSON or the picture."""
    results, passed_over, to_save = report
    if options.json and passed_over:
        _say(f"note: not numeric: {listed(passed_over, len(passed_over))}")
    if options.save and to_save is not None:
        from truebin._io import files

        files.save(to_save, options.save)
    if options.plot:
        from truebin._cli.output.plot import plot

        try:
            notes = plot(results[PICTURE], options.plot, options)
        except (OverflowError, RuntimeError, ValueError) as error:  # From matplotlib.
            raise InputError(f"{options.plot}: {cause_of(error)}") from error
        for note in notes:
            _say(f"note: {note}")
    if options.json:
        from truebin._cli.output.json_text import print_json

        print_json(results[JSON])
    else:
        from truebin._cli.output.terminal import draw

        draw(results[PICTURE], options, passed_over)
    sys.stdout.flush()


def _what_to_install(error: ImportError) -> str:
    """Returns the message for a failed import, with a pip command if a package is absent."""
    package = (error.name or "").partition(".")[0]
    if package not in _CLI_PACKAGES or find_spec(package) is not None:
        return cause_of(error)
    absent = " ".join(name for name in _CLI_PACKAGES if find_spec(name) is None)
    return f"this needs {package}: pip install 'truebin[cli]', or pip install {absent}"


def _abandon_output() -> None:
    """Sends standard output to the null device.

    Python flushes standard output once more as it exits, and would report the failure again.
    """
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _say(text: str) -> None:
    print(f"truebin: {printable(text)}", file=sys.stderr)


def _fail(cause: str, status: int) -> int:
    _say(cause)
    return status
