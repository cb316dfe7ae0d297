"""Runs the command's steps in order, and turns every failure into one line and a status."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from typing import TextIO

from truebin._cli import passes
from truebin._cli.capped import memory_cap, run_capped
from truebin._cli.choice import choose
from truebin._cli.inputs import expanded
from truebin._cli.messages import (
    InputError,
    SpellingError,
    UsageError,
    cause_of,
    counted,
    listed,
    printable,
)
from truebin._cli.options import Options, parse
from truebin._cli.progress import Progress
from truebin._cli.readers.formats import open_reader
from truebin._cli.run import Invocation
from truebin._cli.source import Source
from truebin._cli.summary import MOST_PANELS, PICTURE, PROGRAM
from truebin._settings import thread_count

_EXTRA = ("chardet", "matplotlib", "ml_dtypes", "pyarrow", "python_calamine", "rich", "safetensors")
_BAD_INPUT, _BAD_USAGE = 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # As a shell reports SIGINT and SIGPIPE.


def main(arguments: Sequence[str] | None = None, screen: TextIO | None = None) -> int:
    """Run the command and return its status. A capped child shows its progress on `screen`."""
    try:
        with ExitStack() as cleanup:
            # Unwinding removes the copy of standard input.
            before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            cleanup.callback(signal.signal, signal.SIGTERM, before)
            options = parse(sys.argv[1:] if arguments is None else arguments)
            if arguments is None and (cap := memory_cap()):
                return run_capped(cap, cleanup)
            try:
                _run(options, cleanup, screen or sys.stderr)
            except MemoryError:
                # The parent reports and cleans up. Here a further MemoryError could be its own
                # context, and ExitStack would follow that circle for ever.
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
        if error.filename is None:
            _abandon_output()
        return _fail(f"{error.filename or 'output'}: {cause_of(error)}", _BAD_INPUT)
    except (OverflowError, ValueError) as error:
        return _fail(cause_of(error), _BAD_INPUT)
    return 0


def _run(options: Options, cleanup: ExitStack, screen: TextIO) -> None:
    try:
        threads = thread_count(options.threads)
    except ValueError as error:  # From the environment.
        raise UsageError(str(error)) from None
    # A missing package should stop the command before the work, not after it.
    for package, needed in (("rich", not options.json), ("matplotlib", options.plot)):
        if needed and find_spec(package) is None:
            raise ModuleNotFoundError(name=package)
    with closing(Progress(screen)) as progress:
        run = Invocation(threads, cleanup, progress)
        inputs = [one for argument in options.files for one in expanded(argument, run)]
        if options.save or options.plot:
            from truebin._cli.output.targets import require_no_loss

            require_no_loss(options, [one.file for one in inputs])
        readers = []
        for one in inputs:
            source = Source.of(one, run)
            with source.blamed():
                readers.append(open_reader(source, options.text))
        while True:
            choice = choose(readers, options)
            _require_room([data_set.name for data_set in choice.data_sets], options)
            with suppress(SpellingError):  # The next choice leaves that column out, or ends here.
                results = passes.count(choice, options, run)
                break

    notes = list(run.notes)
    if options.json and choice.passed_over:
        notes.append(f"not numeric: {listed(choice.passed_over, len(choice.passed_over))}")
    for note in notes:
        _say(f"note: {note}")
    if options.save:
        from truebin._cli.output.saved import save

        save(results[PROGRAM][0], options.save)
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

        print_json(results[PROGRAM], options)
    else:
        from truebin._cli.output.terminal import draw

        draw(results[PICTURE], options, choice.passed_over)
    sys.stdout.flush()


def _require_room(names: Sequence[str], options: Options) -> None:
    """A comparison plots the series that differ most, however many there are."""
    plot = None if options.compare else options.plot
    for flag, output, most in (("--save", options.save, 1), ("--plot", plot, MOST_PANELS)):
        if output and len(names) > most:
            raise UsageError(
                f"{flag} writes at most {counted(most, 'histogram')}; choose with --column or "
                f"join with --pool: {listed(names)}"
            )


def _what_to_install(error: ImportError) -> str:
    package = (error.name or "").partition(".")[0]
    if package not in _EXTRA or find_spec(package) is not None:
        return cause_of(error)
    absent = " ".join(name for name in _EXTRA if find_spec(name) is None)
    return f"this needs {package}: pip install 'truebin[cli]', or pip install {absent}"


def _abandon_output() -> None:
    """Python flushes standard output once more as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _say(text: str) -> None:
    print(f"truebin: {printable(text)}", file=sys.stderr)


def _fail(cause: str, status: int) -> int:
    _say(cause)
    return status
