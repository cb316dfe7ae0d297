"""Makes sure that no flag is ignored in silence."""

from __future__ import annotations

from collections.abc import Sequence

from truebin._cli.choice import Choice, files_of
from truebin._cli.messages import UsageError
from truebin._cli.options import Options
from truebin._cli.readers.reader import Reader

# Without these, other values would be counted than the user has meant.
_SELECTING = ("--rows", "--header", "--sheet")
_SPELLING = ("--delimiter", "--decimal", "--encoding", "--skip-bad")


def check_against_files(readers: Sequence[Reader], options: Options) -> None:
    """Refuses a flag that selects from no file, and notes those files that a flag is not for."""
    for flag in filter(options.given.__contains__, _SELECTING + _SPELLING):
        if deaf := [reader for reader in readers if flag not in reader.flags]:
            remark = f"{files_of(deaf)}: {flag} has no effect on this format"
            if flag in _SELECTING and len(deaf) == len(readers):
                raise UsageError(remark)
            deaf[0].source.run.note(remark)


def notes_on_choice(choice: Choice, options: Options) -> list[str]:
    """Names the flags that have nothing to act on among the chosen series."""
    every = [*choice.data_sets, *choice.beside.values()]
    members = [one for data_set in every for one in data_set.members]
    are_labels = all(one.kind == "text" for one in choice.data_sets)
    reads_dates = any(
        x.kind == "times" and (x.as_times or "--dates" in x.reader.flags) for x in members
    )
    idle = {
        "--tz": not any(one.clocks for one in members)
        and "no series that is binned has a time of day",
        "--dates": not reads_dates and "no series is read as dates",
        "--closed": are_labels and "labels have no edges",
        "--clamp": are_labels and "labels have no range",
        "--bins": are_labels
        and (options.bins == "nice" or (options.json and not options.plot))
        and "each label has a bin",
    }
    notes = [
        f"{flag} has no effect: {why}"
        for flag, why in idle.items()
        if why and flag in options.given
    ]
    if options.clamp and not (are_labels or options.has_stated_ends):
        notes.append("without --range, --clamp moves only infinities")
    if options.save and options.stats:
        notes.append("--save writes the counts, and no statistic")
    if options.zone is not None:
        unzoned = (one for one in members if "no zone" in one.clocks)
        notes += [f"the times of {one.label} name no zone, and are taken as UTC" for one in unzoned]
    return notes
