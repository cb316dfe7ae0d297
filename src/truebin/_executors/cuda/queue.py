"""One call's hold on a device and a stream: the memory that it takes and the work it queues."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from truebin._arrays.number_type import Array
from truebin._executors.cuda.layout import Layout
from truebin._executors.cuda.memory import DeviceArray, Library, Word
from truebin._executors.cuda.schedule import BLOCK_THREADS, Schedule, Team, schedule_for
from truebin._executors.cuda.variants import Variant

if TYPE_CHECKING:
    from truebin._executors.cuda.driver import Launch

Words = Sequence[Word]

_MOST_WORDS = 512  # A kernel's arguments end at 4 KiB.


class Queue:
    """Works inside a `with`, and notes what it does, so that a `Replay` can do it again."""

    def __init__(self, library: Library) -> None:
        from truebin._executors.cuda import driver

        self.library = library
        self.gpu, self.stream = driver.gpu_of(library.device), driver.Stream(library.stream)
        self._driver = driver
        self._borrowed: list[Any] = []
        self._holds_back = False
        self.lent: list[Any] = []
        self.allocated: list[tuple[Any, Callable[[], Any]]] = []  # Each with what makes another.
        self.uploaded: list[DeviceArray] = []
        self.launches: list[Launch] = []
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
        close = vars(self).pop("_close")  # A cycle would keep the arrays until a collection.
        close()

    def _let_go(self) -> None:
        if self._borrowed:  # Their owner knows nothing of this stream, and may reuse them at once.
            self.stream.wait()
        elif self.lent:
            self.library.keep(self.lent)

    def take(self, array: Any, argument: str) -> DeviceArray:
        """Describes one of the caller's device arrays."""
        if self.library.owns(array):
            described = self.library.describe(array, argument)
            self.lent.append(described.owner)
        else:
            described = self.library.describe(self.library.borrow(array), argument)
            self._borrowed.append(described.owner)
        return described

    def empty(self, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        return self._allocate(self.library.maker(shape, dtype, zeroed=False))

    def zeros(self, shape: tuple[int, ...], dtype: str) -> DeviceArray:
        return self._allocate(self.library.maker(shape, dtype, zeroed=True))

    def _allocate(self, make: Callable[[], Any]) -> DeviceArray:
        self.allocated.append((array := make(), make))
        return self.library.describe(array, "the result")

    def upload(self, array: Array) -> DeviceArray:
        plain = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        self.uploaded.append(self.library.describe(self.library.upload(plain), "an uploaded array"))
        return self.uploaded[-1]

    def download(self, array: DeviceArray) -> Array:
        # The call now depends on its values, so nothing will repeat it or need its scratch memory.
        self.has_waited = True
        del self.allocated[:], self.uploaded[:], self.launches[:]
        return self.library.download(array.owner)

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """Holds launches back until every one of them is compiled and ready."""
        self._holds_back, first = True, len(self.launches)
        try:
            yield
        finally:
            self._holds_back = False
        self._driver.Batch(self.stream, self.launches[first:], {}).run()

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
        self._launch(self._driver.Launch(kernel, blocks, shared_bytes, [*schedule, *words]))

    def for_each(self, template: str, parameters: Sequence[str], words: Words, size: int) -> None:
        """Launches a kernel whose threads share `size` independent elements."""
        kernel = self._driver.kernel_of(self.gpu, Variant(template, (*parameters,), len(words)))
        blocks = min(-(-size // BLOCK_THREADS), kernel.blocks_at_once(0))
        self._launch(self._driver.Launch(kernel, blocks, 0, words))

    def _launch(self, launch: Launch) -> None:
        self.launches.append(launch)
        if not self._holds_back:
            self._driver.Batch(self.stream, [launch], {}).run()
