"""Makes the report on the inputs: opens them, chooses the series, and counts their values."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse

from truebin._axes.stored import storable
from truebin._binned import Binned
from truebin._cli import idle_flags
from truebin._cli.choice import choose, nothing_to_draw
from truebin._cli.counting import analysis
from truebin._cli.counting.axes import SAVED
from truebin._cli.inputs import Input
from truebin._cli.messages import (
    InputError,
    SpellingError,
    UsageError,
    counted,
    listed,
)
from truebin._cli.options import Options
from truebin._cli.readers.formats import is_saved_histogram, open_reader
from truebin._cli.result import MOST_PANELS, Report
from truebin._cli.run import Invocation
from truebin._cli.source import Source


def report_on(inputs: Sequence[Input], options: Options, run: Invocation) -> Report:
    """Makes the report on files of values or on saved histograms. A mix of both is refused."""
    sources = [Source.of(given, run) for given in inputs]
    if not (histograms := list(filter(is_saved_histogram, sources))):
        return _report_on_values(sources, inputs, options, run)
    if other := next(filterfalse(is_saved_histogram, sources), None):
        raise InputError(
            f"{histograms[0].label} is a saved histogram, but {other.label} holds values; "
            "count those with --save first"
        )
    from truebin._cli import saved

    return saved.report(sources, options)


def _report_on_values(
    sources: Sequence[Source], inputs: Sequence[Input], options: Options, run: Invocation
) -> Report:
    readers = []
    for source in sources:
        with source.blamed():
            readers.append(open_reader(source, options.text))
    if any(given.partition for given in inputs):
        from truebin._cli.readers.partitioned import with_keys

        readers = with_keys(readers, inputs)
    idle_flags.check_against_files(readers, options)
    choice = choose(readers, options)
    _require_few_enough([data_set.name for data_set in choice.data_sets], options)
    results = analysis.count(choice, options, run)
    if not any(results.values()):
        raise nothing_to_draw(readers, choice.passed_over)

    for error in choice.passed_over.values():
        if isinstance(error, SpellingError):
            run.note(f"{error}; the column is left out")
    counted_sets = [
        data_set for data_set in choice.data_sets if data_set.name not in choice.passed_over
    ]
    for note in idle_flags.notes_on_choice(choice._replace(data_sets=counted_sets), options):
        run.note(note)
    to_save = _storable(results[SAVED][0].bins.binned) if options.save else None
    return Report(results, list(choice.passed_over), to_save)


def _storable(binned: Binned) -> Binned:
    """Returns a histogram in a form that can be saved.

    An axis that grows stays as it is. Any other becomes an axis of plain numbers, on which times
    are ticks.
    """
    (axis,) = binned.axes
    return binned if axis.growth else binned.with_contents((storable(axis),), binned.storage)


def _require_few_enough(names: Sequence[str], options: Options) -> None:
    """Raises a `UsageError` if there are more data sets than --save or --plot can write."""
    limits = {}
    if options.save:
        limits["--save"] = 1
    if options.plot and not options.compare:  # A comparison plots the series that differ most.
        limits["--plot"] = MOST_PANELS
    for flag, most in limits.items():
        if len(names) > most:
            raise UsageError(
                f"{flag} writes at most {counted(most, 'histogram')}; choose with --column or "
                f"join with --pool: {listed(names)}"
            )
