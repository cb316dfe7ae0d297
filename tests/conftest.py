import os
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from truebin import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("MPLBACKEND", "agg")


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that each case has its own numbers and keeps them."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=_core.isas())
def isa(request):
    """Runs the test on each instruction set that the processor has."""
    before = _core.isa()
    assert _core.use_isa(request.param)
    yield request.param
    _core.use_isa(before)


@pytest.fixture
def tune(isa):
    """Changes tuning constants for one test, on each instruction set."""
    before = _core.tuning()
    yield lambda **fields: _core.tune(fields)
    _core.tune(before)


@pytest.fixture(params=[1, 2, 5])
def threads(request, tune):
    """A thread count, with threads brought in for a few thousand values already."""
    tune(values_per_thread=1024)
    return request.param
