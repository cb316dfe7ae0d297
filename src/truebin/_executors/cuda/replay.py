"""Repeats a call's allocations and launches for other arrays of the same form.

A call that never waited for the device did nothing that depends on its values. Planning it again
would take the host longer than most arrays take the device.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress
from typing import Any

from truebin._executors.cuda.memory import DeviceArray, Library, identity_of
from truebin._executors.cuda.queue import Queue

_MOST_BYTES = 2**25  # Of the tables and edges that replays keep on the device.


class Replay:
    """Keeps what the call uploaded. All of it stays on one stream, which orders its use."""

    def __init__(self, queue: Queue, given: Sequence[Any], results: Sequence[Any]) -> None:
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
        self._is_given = [one is not None for one in given]
        variables = [*compress(given, self._is_given), *(one.owner for one in made)]
        known = {id(one): (index, library.address_of(one)) for index, one in enumerate(variables)}
        self._makers = [library.maker(one.shape, one.type.name) for one in made]
        self._results = [known[id(one)][0] for one in results]
        self._batch = Batch(queue.stream, steps, known)

    def run(self, given: Sequence[Any]) -> Iterator[Any]:
        """Returns the results."""
        library, inputs = self._library, [*compress(given, self._is_given)]
        with library.current(), self._gpu:
            self._stream.refuse_capture()
            arrays = [*inputs, *map(operator.call, self._makers)]
            try:
                self._batch.run([*map(library.address_of, arrays)])
            finally:
                library.keep(inputs)
        return map(arrays.__getitem__, self._results)


class Replays(dict[Hashable, Replay]):
    """Starts afresh when it holds too many, or too much device memory."""

    def __init__(self, library: type[Library], most: int) -> None:
        self._library, self._most, self._bytes = library, most, 0

    def key_of(self, given: Sequence[Any]) -> Hashable | None:
        """Takes the values, weights and mask. Declines all but the library's own arrays."""
        library, (values, weights, where) = self._library, given
        if (form := library.form_of(values)) is None:
            return None
        stream = identity_of(library.stream_on(form[0]))
        if weights is where is None:
            return stream, form
        others = [() if one is None else library.form_of(one) for one in (weights, where)]
        return None if None in others else (stream, form, *others)

    def record(
        self, key: Hashable, queue: Queue, given: Sequence[Any], results: Sequence[Any] = ()
    ) -> None:
        """Notes what `queue` has done with the arrays of this key, if that can be repeated."""
        inputs = [one for one in given if one is not None]
        identities = {*map(id, inputs)}
        # Of an array that was passed twice, nobody could tell which argument a kernel reads.
        are_distinct = len(identities) == len(inputs) and identities == {*map(id, queue.lent)}
        size = sum(one.size * one.itemsize for one, _ in queue.uploaded)
        if queue.has_waited or not are_distinct or size > _MOST_BYTES:
            return
        if len(self) >= self._most or self._bytes + size > _MOST_BYTES:
            self.clear()
            self._bytes = 0
        self[key] = Replay(queue, given, results)
        self._bytes += size
