"""Holds a device and a stream for one call, with the memory it takes and the work it queues."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from truebin._arrays.number_type import Array
from truebin._executors.cuda.layout import Layout
from truebin._executors.cuda.memory import DeviceArray, Library, Word
from truebin._executors.cuda.schedule import BLOCK_THREADS, Schedule, Team, schedule_for
from truebin._executors.cuda.variants import Variant

if TYPE_CHECKING:
    from truebin._executors.cuda.driver import Step

Words = Sequence[Word]

_MOST_WORDS = 512  # A kernel's arguments end at 4 KiB.


class Queue:
    """The device and the stream of one call, through which it allocates, copies and launches.

    A queue must be used inside a `with` block. It records what it does, so that a `Replay` can do
    the same again.
    """

    def __init__(self, library: Library) -> None:
        from truebin._executors.cuda import driver

        self.library = library
        self.gpu, self.stream = driver.gpu_of(library.device), driver.Stream(library.stream)
        self._driver = driver
        self._borrowed: list[Any] = []  # The caller's arrays from another library.
        self._holds_back = False
        self.lent: list[Any] = []  # The caller's arrays from this library.
        self.allocated: list[DeviceArray] = []
        self.uploaded: list[tuple[DeviceArray, Array]] = []
        self.steps: list[Step] = []
        self.has_waited = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.library.current())
            stack.enter_context(self.gpu)
            self.stream.refuse_capture()
            stack.callback(self._let_go)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        # `_close` refers to this queue. Left here, that cycle would keep the arrays until the next
        # garbage collection.
        close = vars(self).pop("_close")
        close()

    def _let_go(self) -> None:
        """Makes it safe for the caller to drop its arrays while the kernels are still queued."""
        if (
            self._borrowed
        ):  # Their library knows nothing of this stream, and may reuse them at once.
            self.stream.wait()
        elif self.lent:
            self.library.keep(self.lent)

    def take(self, array: Any, argument: str) -> DeviceArray:
        """Describes one of the caller's device arrays, and keeps it for the kernels to read."""
        if self.library.owns(array):
            described = self.library.describe(array, argument)
            self.lent.append(described.owner)
        else:
            described = self.library.describe(self.library.borrow(array), argument)
            self._borrowed.append(described.owner)
        return described

    def empty(self, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        array = self.library.describe(self.library.maker(shape, dtype)(), "the result")
        self.allocated.append(array)
        return array

    def zeros(self, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        self._do(self._driver.Write(array := self.empty(shape, dtype)))
        return array

    def upload(self, array: Array) -> DeviceArray:
        plain = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        uploaded = self.library.describe(self.library.upload(plain), "an uploaded array")
        self.uploaded.append((uploaded, plain))
        return uploaded

    def download(self, array: DeviceArray) -> Array:
        """Waits for the stream, and copies an array to the host."""
        self.has_waited = True  # The call now depends on its values, and nothing will repeat it.
        self._forget()
        return self.library.download(array.owner)

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """Holds back the steps of a `with` block, and runs them only if all were prepared.

        The record starts anew here, so that a replay repeats only these steps.
        """
        self._forget()
        self._holds_back = True
        try:
            yield
        finally:
            self._holds_back = False
        self._driver.Batch(self.stream, self.steps, {}).run()

    def _forget(self) -> None:
        del self.allocated[:], self.uploaded[:], self.steps[:]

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
        """Launches a kernel that sweeps over the operands of `layout`.

        `template` and `parameters` name the kernel's C++ type, and `words` are the values of its
        members. Both lists leave out the layout, which comes first in each.
        """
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
        self._do(self._driver.Launch(kernel, blocks, shared_bytes, [*schedule, *words]))

    def for_each(self, template: str, parameters: Sequence[str], words: Words, size: int) -> None:
        """Launches a kernel whose threads share `size` independent elements."""
        kernel = self._driver.kernel_of(self.gpu, Variant(template, (*parameters,), len(words)))
        blocks = min(-(-size // BLOCK_THREADS), kernel.blocks_at_once(0))
        self._do(self._driver.Launch(kernel, blocks, 0, words))

    def _do(self, step: Step) -> None:
        self.steps.append(step)
        if not self._holds_back:
            self._driver.Batch(self.stream, [step], {}).run()
