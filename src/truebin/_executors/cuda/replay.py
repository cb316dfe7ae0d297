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
    """The recorded steps of one call, ready to run on other input arrays.

    A replay keeps the arrays that the call uploaded, such as tables. It runs only on the stream
    that uploaded them, which orders each use after the upload.
    """

    def __init__(self, queue: Queue, inputs: Sequence[Any], results: Sequence[Any]) -> None:
        from truebin._executors.cuda.driver import Batch, Write

        self._library = library = queue.library
        self._gpu, self._stream = queue.gpu, queue.stream
        self._constants: list[DeviceArray] = []  # Held only to keep their memory.
        allocated, steps = [*queue.allocated], [*queue.steps]
        for uploaded, contents in queue.uploaded:
            if any(uploaded.owner is result for result in results):
                # The caller may write to a result, so each run returns a copy of a private upload.
                with library.current():
                    source = library.describe(library.upload(contents), "an uploaded array")
                allocated.append(uploaded)
                steps.append(Write(uploaded, source))
                self._constants.append(source)
            else:
                self._constants.append(uploaded)
        # These arrays differ in each run, which numbers them in the same order.
        arrays = [*inputs, *(array.owner for array in allocated)]
        variables = {
            id(array): (number, library.address_of(array)) for number, array in enumerate(arrays)
        }
        self._makers = [library.maker(array.shape, array.type.name) for array in allocated]
        self._results = [variables[id(result)][0] for result in results]
        self._batch = Batch(queue.stream, steps, variables)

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
    """A cache of replays, by their plan, their stream and the forms of their arrays.

    It is emptied when it has `most` replays, or when they would hold too much device memory.
    """

    def __init__(self, most: int) -> None:
        self._replays: dict[Hashable, Replay] = {}
        self._most = most
        self._bytes = 0

    def run(self, plan: Plan, selection: Selection) -> tuple[Any, ...] | None:
        """Replays an earlier call on these arrays and returns the results, or None if none fits."""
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
        # If one array was passed twice, the record cannot tell which argument a kernel reads.
        are_distinct = len(identities) == len(inputs) and identities == {*map(id, queue.lent)}
        are_on_device = all(map(queue.library.owns, results))
        size = sum(array.size * array.itemsize for array, _ in queue.uploaded)
        is_repeatable = are_distinct and are_on_device and not queue.has_waited
        if key is None or not is_repeatable or size > _MOST_BYTES:
            return
        if len(self._replays) >= self._most or self._bytes + size > _MOST_BYTES:
            self.clear()
        self._replays[key] = Replay(queue, inputs, results)
        self._bytes += size

    def clear(self) -> None:
        self._replays.clear()
        self._bytes = 0


def _key_of(plan: Plan, selection: Selection) -> tuple[Hashable | None, list[Any]]:
    """Returns the key of a call in the cache, and its input arrays.

    The key is None unless the plan is cached and all inputs are plain device arrays of one library.
    """
    if not plan.is_cached:
        return None, []
    operands: list[Any] = selection.operands
    if any(column.place != CUDA for column in operands):
        return None, []
    inputs = [column.array for column in operands]
    library = library_type(tensors.is_torch(inputs[0]))
    forms: list[Any] = [*map(library.form_of, inputs)]
    if None in forms:
        return None, []
    return (plan, library, identity_of(library.stream_on(forms[0][0])), *forms), inputs
