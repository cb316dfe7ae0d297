"""Reads the files once, or twice where the first pass shows that its bins were not the final ones.

That is so when the bins depend on values that the files did not state rightly, and when a column of
text turns out to be of a wider type than its first rows.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from truebin import _driver
from truebin._arrays.number_type import NumberType
from truebin._arrays.selection import Arrays
from truebin._axes.probe import EXTENT, Extent
from truebin._cli import summary as summaries
from truebin._cli.blocks import groups_in, one_pass
from truebin._cli.choice import LABELS, Choice, DataSet
from truebin._cli.messages import InputError, quoted
from truebin._cli.options import Options
from truebin._cli.readers.reader import Block, Reader
from truebin._cli.result import Result
from truebin._cli.run import Invocation
from truebin._cli.summary import CENSUS, DISTANCE, PICTURE, PROGRAM, QUANTILES, Answers, Summary
from truebin._cli.tally import GroupTally

MOST_LABELS, MOST_GROUPS = 100_000, 10_000


def count(choice: Choice, options: Options, run: Invocation) -> dict[str, list[Result]]:
    """Returns the results for a picture and for a program, as far as the flags ask for them."""
    shown = [PICTURE] * bool(options.plot or not options.json)
    shown += [PROGRAM] * bool(options.json or options.save)
    each = len(options.files) if options.compare else 1
    is_many = len(choice.data_sets) * each > summaries.MOST_IN_FULL
    totals = {
        one.name: _DataSetTallies(one, shown, is_many, options, run) for one in choice.data_sets
    }

    types_beside = _types_beside(choice)
    again = not all(one.is_counting for one in totals.values())
    for data_set, reader, block in one_pass(choice, choice.data_sets, options, again=again):
        totals[data_set.name].measure(reader, block)
        totals[data_set.name].add(reader, block)
    is_void = types_beside != _types_beside(choice)
    unfinished = [one.data_set for one in totals.values() if one.restarted(is_void)]
    for data_set, reader, block in one_pass(choice, unfinished, options, again=False):
        totals[data_set.name].add(reader, block)
    return {use: [result for one in totals.values() for result in one.finish(use)] for use in shown}


class _DataSetTallies:
    """These are what is measured of one data set, and a tally for each of its groups."""

    def __init__(
        self, data_set: DataSet, shown: list[str], is_many: bool, options: Options, run: Invocation
    ) -> None:
        self.data_set, self._options, self._threads = data_set, options, run.threads
        self._question = summaries.question_for(data_set, options)
        self._answers: dict[NumberType, Any] = {}
        self._of_group: defaultdict[Any, dict[NumberType, Extent]] = defaultdict(dict)
        self._uses = [*shown, *[QUANTILES] * bool(options.quantiles)]
        if PICTURE in shown and options.compare:
            self._uses.append(DISTANCE)
        is_tensor = data_set.members[0].reader.noun == "tensor" and not data_set.is_pooled
        if not options.json and data_set.kind == "numbers" and (is_many or is_tensor):
            self._uses.append(CENSUS)
        self._is_measured = summaries.depends_on_values(options) or CENSUS in self._uses
        stated = self._stated_extents() if summaries.depends_on_values(options) else {}
        self.is_counting = stated is not None
        if stated is not None:
            self._start(Summary.of(data_set, options, stated))

    def measure(self, reader: Reader, block: Block) -> None:
        for group, part in self._parts(reader, block) if self._is_measured else ():
            arrays = Arrays((part.values,), part.beside.get("--weights"))
            found = _driver.probe_of(arrays, self._options.absolute, self._threads)(self._question)
            if not isinstance(found, Extent):
                labels = self._answers[LABELS] = found | self._answers.get(LABELS, found)
                _require_few(labels, MOST_LABELS, quoted(self.data_set.name))
                continue
            extent, key = found.as_objects(), part.values.type
            for extents in (self._answers, self._of_group[group]):
                extents[key] = extent.merge(extents.get(key, extent))

    def add(self, reader: Reader, block: Block) -> None:
        for group, part in self._parts(reader, block) if self.is_counting else ():
            self._tally(group).add(part)

    def restarted(self, is_void: bool) -> bool:
        """Tells, after the first pass, whether it needs a second one."""
        answers = self._answers if summaries.depends_on_values(self._options) else {}
        summary = Summary.of(self.data_set, self._options, answers)
        if self.is_counting and summary == self._summary and not is_void:
            return False
        self._start(summary)
        return True

    def finish(self, use: str) -> list[Result]:
        if self._options.by is None:
            files = (one.reader.source.argument for one in self.data_set.members)
            groups: dict[Any, Any] = {
                one: one for one in (files if self._options.compare else [None])
            }
        elif not (groups := _as_values(self._tallies)):
            raise InputError(f"no {quoted(self.data_set.name)} has a value of --by beside it")
        summary_of = partial(Summary.of, self.data_set, self._options)
        return [
            self._tally(key).finish(use, group, summary_of(self._of_group[key]))
            for key, group in groups.items()
        ]

    def _parts(self, reader: Reader, block: Block) -> Iterator[tuple[Any, Block]]:
        if "--by" not in block.beside:
            yield reader.source.argument if self._options.compare else None, block
            return
        for group, part in groups_in(block):
            self._of_group.setdefault(group, {})
            _require_few(self._of_group, MOST_GROUPS, f"--by {self._options.by}")
            yield group, part

    def _start(self, summary: Summary) -> None:
        self._summary, self.is_counting = summary, True
        self._axes = axes = {use: summary.axis_for(use, self._options) for use in self._uses}
        if PICTURE in axes and PROGRAM in axes and axes[PICTURE] == axes[PROGRAM]:
            axes[PROGRAM] = axes[PICTURE]
        self._tallies: dict[Any, GroupTally] = {}

    def _tally(self, group: Any) -> GroupTally:
        if group not in self._tallies:
            self._tallies[group] = GroupTally(
                self._summary, self._axes, self._options, self._threads
            )
        return self._tallies[group]

    def _stated_extents(self) -> Answers | None:
        if self._question != EXTENT or self._options.absolute or self._options.text.missing:
            return None
        extents: dict[NumberType, Extent] = {}
        for series in self.data_set.members:
            with series.reader.source.blamed():
                stated = series.reader.stated_extent(series.name)
            if stated is None:
                return None
            found = Extent(np.array(stated[0], object), np.array(stated[1], object))
            extents[series.type] = found.merge(extents.get(series.type, found))
        return extents


def _types_beside(choice: Choice) -> list[NumberType]:
    fields = ((reader, one) for reader, beside in choice.beside.items() for one in beside.values())
    return [reader.type_of(one.name) for reader, one in fields if not one.as_labels]


def _require_few(labels: Collection[str], most: int, owner: str) -> None:
    if len(labels) > most:
        raise InputError(f"{owner} has over {most:,} different values, which is the limit")


def _as_values(labels: Collection[str]) -> dict[str, Any]:
    """Sorts groups. They are numbers or truth values, if all are spelled as such and none lost."""
    for read in (int, float, {"false": False, "true": True}.__getitem__):
        with suppress(ValueError, KeyError, OverflowError):
            values = {label: read(label.lower()) for label in labels}
            has_zeros = any(label[:1] == "0" and label[1:2].isdigit() for label in labels)
            is_plain = all(map(math.isfinite, values.values())) and "_" not in "".join(labels)
            if len({*values.values()}) == len(labels) and is_plain and not has_zeros:
                return dict(sorted(values.items(), key=lambda pair: pair[1]))
    return {label: label for label in sorted(labels)}
