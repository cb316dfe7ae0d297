"""Repeats the allocations and launches of a plan for other arrays of the same form.

A plan that never waited for the device did nothing that depends on the values. Preparing its
kernels again would take the host longer than most arrays take the device.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from typing import Any

from truebin._arrays import tensors
from truebin._arrays.column import CUDA
from truebin._arrays.selection import Selection
from truebin._executors.cuda.device_arrays import library_type
from truebin._executors.cuda.memory import DeviceArray, identity_of
from truebin._executors.cuda.queue import Queue
from truebin._plan import Plan

_MOST_BYTES = 2**25  # Of the tables and edges that replays keep on the device.


class Replay:
    """A replay keeps what the call uploaded. That stays on one stream, which orders its use."""

    def __init__(self, queue: Queue, inputs: Sequence[Any], results: Sequence[Any]) -> None:
        from truebin._executors.cuda.driver import Batch, Write

        self._library = library = queue.library
        self._gpu, self._stream = queue.gpu, queue.stream
        self._constants: list[DeviceArray] = []
        made, steps = [*queue.allocated], [*queue.steps]
        for uploaded, contents in queue.uploaded:
            if any(uploaded.owner is one for one in results):  # The caller may write to that one.
                with library.current():
                    source = library.describe(library.upload(contents), "an uploaded array")
                made.append(uploaded)
                steps.append(Write(uploaded, source))
                self._constants.append(source)
            else:
                self._constants.append(uploaded)
        variables = [*inputs, *(one.owner for one in made)]
        known = {id(one): (index, library.address_of(one)) for index, one in enumerate(variables)}
        self._makers = [library.maker(one.shape, one.type.name) for one in made]
        self._results = [known[id(one)][0] for one in results]
        self._batch = Batch(queue.stream, steps, known)

    def run(self, inputs: list[Any]) -> tuple[Any, ...]:
        """Launches the kernels on these arrays, and returns the results."""
        library = self._library
        with library.current(), self._gpu:
            self._stream.refuse_capture()
            arrays = [*inputs, *map(operator.call, self._makers)]
            try:
                self._batch.run([*map(library.address_of, arrays)])
            finally:
                library.keep(inputs)
        return tuple(map(arrays.__getitem__, self._results))


class Replays:
    """Replays are found by the plan, the stream and the forms of the arrays.

    All are dropped when there are too many, or they hold too much device memory.
    """

    def __init__(self, most: int) -> None:
        self._replays: dict[Hashable, Replay] = {}
        self._most, self._bytes = most, 0

    def run(self, plan: Plan, selection: Selection) -> tuple[Any, ...] | None:
        """Repeats an earlier run for these arrays, and returns the results; or None."""
        if not self._replays:
            return None
        key, inputs = _key_of(plan, selection)
        replay = self._replays.get(key)
        return None if replay is None else replay.run(inputs)

    def record(
        self, plan: Plan, selection: Selection, queue: Queue, results: Sequence[Any]
    ) -> None:
        """Notes what `queue` has done for a plan, if that can be repeated."""
        key, inputs = _key_of(plan, selection)
        identities = {*map(id, inputs)}
        # Of an array that was passed twice, nobody could tell which argument a kernel reads.
        are_distinct = len(identities) == len(inputs) and identities == {*map(id, queue.lent)}
        are_on_device = all(map(queue.library.owns, results))
        size = sum(one.size * one.itemsize for one, _ in queue.uploaded)
        if (
            key is None
            or queue.has_waited
            or size > _MOST_BYTES
            or not (are_distinct and are_on_device)
        ):
            return
        if len(self._replays) >= self._most or self._bytes + size > _MOST_BYTES:
            self.clear()
        self._replays[key] = Replay(queue, inputs, results)
        self._bytes += size

    def clear(self) -> None:
        self._replays.clear()
        self._bytes = 0


def _key_of(plan: Plan, selection: Selection) -> tuple[Hashable | None, list[Any]]:
    """Returns the key and the arrays. Only plain arrays of one library have a key."""
    if not plan.is_cached:
        return None, []
    operands: list[Any] = selection.operands
    if any(one.place != CUDA for one in operands):
        return None, []
    inputs = [one.array for one in operands]
    library = library_type(tensors.is_torch(inputs[0]))
    forms: list[Any] = [*map(library.form_of, inputs)]
    if None in forms:
        return None, []
    return (plan, library, identity_of(library.stream_on(forms[0][0])), *forms), inputs
