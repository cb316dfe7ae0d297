"""Takes the steps from the inputs to a report: it opens them, chooses the series, and counts."""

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
    sources = [Source.of(one, run) for one in inputs]
    if not (histograms := list(filter(is_saved_histogram, sources))):
        return _counted(sources, inputs, options, run)
    if other := next(filterfalse(is_saved_histogram, sources), None):
        raise InputError(
            f"{histograms[0].label} is a saved histogram, but {other.label} holds values; "
            "count those with --save first"
        )
    from truebin._cli import saved

    return saved.report(sources, options)


def _counted(
    sources: Sequence[Source], inputs: Sequence[Input], options: Options, run: Invocation
) -> Report:
    readers = []
    for source in sources:
        with source.blamed():
            readers.append(open_reader(source, options.text))
    if any(one.partition for one in inputs):
        from truebin._cli.readers.partitioned import with_keys

        readers = with_keys(readers, inputs)
    idle_flags.check_against_files(readers, options)
    choice = choose(readers, options)
    _require_room([data_set.name for data_set in choice.data_sets], options)
    results = analysis.count(choice, options, run)
    if not any(results.values()):
        raise nothing_to_draw(readers, choice.passed_over)

    for error in choice.passed_over.values():
        if isinstance(error, SpellingError):
            run.note(f"{error}; the column is left out")
    counted_sets = [one for one in choice.data_sets if one.name not in choice.passed_over]
    for note in idle_flags.notes_on_choice(choice._replace(data_sets=counted_sets), options):
        run.note(note)
    to_save = _storable(results[SAVED][0].bins.binned) if options.save else None
    return Report(results, list(choice.passed_over), to_save)


def _storable(binned: Binned) -> Binned:
    """Bins that grow are saved as they are. Others become those of plain numbers."""
    (axis,) = binned.axes
    return binned if axis.growth else binned.having((storable(axis),), binned.storage)


def _require_room(names: Sequence[str], options: Options) -> None:
    """A comparison plots the series that differ most, however many there are."""
    plot = None if options.compare else options.plot
    for flag, output, most in (("--save", options.save, 1), ("--plot", plot, MOST_PANELS)):
        if output and len(names) > most:
            raise UsageError(
                f"{flag} writes at most {counted(most, 'histogram')}; choose with --column or "
                f"join with --pool: {listed(names)}"
            )
