"""The values that the rows count, the same on every run."""

from __future__ import annotations

import functools

import numpy as np

from benchmarks.row import Array

SIZE = 2**25


@functools.lru_cache(maxsize=2)
def normal(size: int = SIZE, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(size, np.float32)


def uniform(size: int = SIZE) -> Array:
    """In [0, 1)."""
    return np.random.default_rng(2).random(size, np.float32)
