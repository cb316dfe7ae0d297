"""Defines the type aliases of the public signatures. Only type checkers import this module."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Axes: TypeAlias = int | str | Sequence[int | str] | None
HostArray: TypeAlias = NDArray[Any] | Sequence[float] | Sequence[Sequence[float]]
Int32: TypeAlias = NDArray[np.int32]
Int64: TypeAlias = NDArray[np.int64]
