"""One call's hold on a device and a stream: the memory that it takes and the work it queues."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._executors.cuda import requirements
from truebin._executors.cuda.layout import Layout
from truebin._executors.cuda.memory import DeviceArray, Library, Word
from truebin._executors.cuda.schedule import BLOCK_THREADS, Schedule, Team, schedule_for
from truebin._executors.cuda.variants import Variant

Words = Sequence[Word]

_MOST_WORDS = 512  # A kernel's arguments end at 4 KiB.


class Queue:
    def __init__(self, library: Library) -> None:
        requirements.require_packages()
        from truebin._executors.cuda import driver

        self.library = library
        self.gpu = driver.gpu_of(library.device)
        self._driver = driver
        self._lent: list[Any] = []
        self._borrowed: list[Any] = []

    @classmethod
    @contextmanager
    def on(cls, library: Library) -> Iterator[Queue]:
        queue = cls(library)
        with library.current(), queue.gpu.current():
            if queue._driver.is_capturing(library.stream):
                raise RuntimeError(
                    "truebin cannot be captured in a CUDA graph: it uploads its edges on each call"
                )
            try:
                yield queue
            finally:
                queue._let_go()

    def _let_go(self) -> None:
        if self._borrowed:  # Their owner knows nothing of this stream, and may reuse them at once.
            self._driver.wait_for(self.library.stream)
        elif self._lent:
            self.library.keep(self._lent)

    def take(self, array: Any, argument: str) -> DeviceArray:
        """One of the caller's device arrays."""
        if self.library.owns(array):
            described = self.library.describe(array, argument)
            self._lent.append(described.owner)
        else:
            described = self.library.describe(self.library.borrow(array), argument)
            self._borrowed.append(described.owner)
        return described

    def empty(self, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        return self.library.describe(self.library.empty(shape, dtype), "the result")

    def zeros(self, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        return self.library.describe(self.library.zeros(shape, dtype), "the result")

    def upload(self, array: Array) -> DeviceArray:
        plain = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        return self.library.describe(self.library.upload(plain), "an uploaded array")

    def download(self, array: DeviceArray) -> Array:
        return self.library.download(array.owner)

    def sweep(
        self,
        template: str,
        parameters: Sequence[str],
        words: Words,
        *,
        layout: Layout,
        team: Team,
        shared_bytes: int,
    ) -> None:
        """Launches a kernel whose first parameter and first member are its layout."""
        words = [*layout.words(), *words]
        size = len(Schedule._fields) + len(words)
        if size > _MOST_WORDS:
            raise ValueError(
                f"{len(layout.operands)} arrays that broadcast along "
                f"{len(layout.kept) + len(layout.reduced)} axes are too many for a GPU"
            )
        variant = Variant(template, (layout.type_name, *parameters), size)
        kernel = self._driver.kernel_of(self.gpu, variant)
        at_once = kernel.blocks_at_once(shared_bytes)
        schedule = schedule_for(layout, team, at_once)
        blocks = min(schedule.groups * schedule.parts, at_once)
        kernel.launch(self.library.stream, blocks, shared_bytes, [*schedule, *words])

    def for_each(self, template: str, parameters: Sequence[str], words: Words, size: int) -> None:
        """Launches a kernel whose threads share `size` independent elements."""
        kernel = self._driver.kernel_of(self.gpu, Variant(template, (*parameters,), len(words)))
        blocks = min(-(-size // BLOCK_THREADS), kernel.blocks_at_once(0))
        kernel.launch(self.library.stream, blocks, 0, words)
