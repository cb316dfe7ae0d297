"""The programs in examples/ that check themselves against another library run, and draw."""

import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("name", ["hadron_spectra", "delays_by_month", "humidity_profile"])
def test_it_agrees_with_its_reference(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.close("all")
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    pyplot.close("all")
    assert (tmp_path / f"{name}.png").stat().st_size > 10_000
