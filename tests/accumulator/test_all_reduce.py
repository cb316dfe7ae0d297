import os
import subprocess
import sys
from pathlib import Path

import pytest

from truebin import Histogram, all_reduce


def test_two_ranks_sum_their_histograms_and_count_a_sharded_model(tmp_path):
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, Path(__file__).with_name("on_two_ranks.py"), tmp_path / "meeting"]
    subprocess.run(command, env=os.environ | loopback, check=True, timeout=300)


def test_only_histograms_are_taken():
    with pytest.raises(TypeError, match="must be a list of Histogram"):
        all_reduce({"name": Histogram()})
