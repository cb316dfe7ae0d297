import runpy
from collections import defaultdict
from pathlib import Path

import numpy as np

import truebin

EXAMPLE = Path(__file__).parents[2] / "examples" / "activations.py"


def test_the_example_prints_each_layers_percentile_to_within_a_bin(monkeypatch, capsys):
    largest, fill = defaultdict(list), truebin.Histogram.fill

    def fill_and_remember(histogram, tensor):
        largest[id(histogram)].append(np.sort(tensor.numpy(), axis=None)[-1000:].copy())
        return fill(histogram, tensor)

    monkeypatch.setattr(truebin.Histogram, "fill", fill_and_remember)
    histograms = runpy.run_path(str(EXAMPLE))["histograms"]
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert len(rows) > 50
    for name, size, percentile in rows:
        histogram = histograms[name]
        descending = np.sort(np.concatenate(largest[id(histogram)]))[::-1]
        beyond, slack = int(size) // 10**4, np.diff(histogram.edges)[0] + 0.001
        assert (
            descending[beyond + 1] - slack
            <= float(percentile)
            <= descending[max(beyond - 1, 0)] + slack
        )
