"""What only a process of its own can show."""

import subprocess
import sys

import numpy as np
import pytest


def run_after(setup, *arguments):
    code = f"import sys\n{setup}\nfrom truebin._cli.main import main\nsys.exit(main())"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def small(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(10.0))
    return tmp_path / "x.npy"


def test_without_the_extra_it_names_the_packages_to_install(small):
    done = run_after("sys.modules.update(rich=None, safetensors=None)", small)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == (
        "truebin: this needs rich: pip install 'truebin[cli]', or pip install rich safetensors\n"
    )
