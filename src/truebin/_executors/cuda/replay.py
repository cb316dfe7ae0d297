"""Repeats a call's allocations and launches for other arrays of the same form.

A call that never waited for the device did nothing that depends on its values. Planning it again
would take the host longer than most arrays take the device.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from truebin._executors.cuda.memory import Library
from truebin._executors.cuda.queue import Queue

_MOST_BYTES = 2**25  # Of the tables and edges that replays keep on the device.


class Replay:
    """Keeps what the call uploaded. All of it stays on one stream, which orders its use."""

    def __init__(self, queue: Queue, inputs: Sequence[Any], results: Sequence[Any]) -> None:
        from truebin._executors.cuda.driver import Batch

        self._library = library = queue.library
        self._gpu, self._stream = queue.gpu, queue.stream
        # A call without results adds to its arrays, which must therefore stay the same ones.
        made = [*queue.allocated] if results else []
        with library.current():
            for owner in (one.owner for one in queue.uploaded):
                if any(owner is one for one in results):  # The caller may write to that one.
                    made.append((owner, library.copier(library.copier(owner)())))
        variables = [*inputs, *(array for array, _ in made)]
        known = {id(one): (index, library.address_of(one)) for index, one in enumerate(variables)}
        self._makers = [make for _, make in made]
        self._results = [known[id(one)][0] for one in results]
        self._batch = Batch(queue.stream, queue.launches, known)
        self._constants = [one.owner for one in queue.uploaded if id(one.owner) not in known]

    def run(self, given: Sequence[Any]) -> list[Any]:
        library, inputs = self._library, [one for one in given if one is not None]
        with library.current(), self._gpu:
            self._stream.refuse_capture()
            arrays = inputs + [make() for make in self._makers]
            try:
                self._batch.run([*map(library.address_of, arrays)])
            finally:
                library.keep(inputs)
        return [arrays[index] for index in self._results]


class Replays(dict[Hashable, Replay]):
    """Starts afresh when it holds too many, or too much device memory."""

    def __init__(self, library: type[Library], most: int) -> None:
        self._library, self._most, self._bytes = library, most, 0

    def key_of(self, given: Sequence[Any]) -> Hashable | None:
        """Takes the values, and then other arrays or None. Declines all but the library's own."""
        forms: list[Hashable] = []
        for one in given:
            form = one if one is None else self._library.form_of(one)
            if form is None is not one:
                return None
            forms.append(form)
        return forms[0] and (self._library.place_of(given[0]), *forms)

    def record(
        self, key: Hashable, queue: Queue, given: Sequence[Any], results: Sequence[Any] = ()
    ) -> None:
        """Notes what `queue` has done with the arrays of this key, if that can be repeated."""
        inputs = [one for one in given if one is not None]
        identities = {*map(id, inputs)}
        # Of an array that was passed twice, nobody could tell which argument a kernel reads.
        are_distinct = len(identities) == len(inputs) and identities == {*map(id, queue.lent)}
        size = sum(one.size * one.itemsize for one in queue.uploaded)
        if queue.has_waited or not are_distinct or size > _MOST_BYTES:
            return
        if len(self) >= self._most or self._bytes + size > _MOST_BYTES:
            self.clear()
            self._bytes = 0
        self[key] = Replay(queue, inputs, results)
        self._bytes += size
