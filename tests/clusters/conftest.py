import dask
import pytest


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    """Quicker on small graphs. Tests of other schedulers name theirs."""
    with dask.config.set(scheduler="synchronous"):
        yield
