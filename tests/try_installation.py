"""Runs the README's examples with the truebin that is installed, with its `cli` extra.

This is a program and no test of pytest, so that the environment need hold nothing else.
"""

import datetime
import doctest
import os
import subprocess
import sys
import sysconfig
from importlib import resources
from pathlib import Path

import numpy as np
import pyarrow as pa

import truebin
from manual import ROOT, blocks


def check_the_files():
    assert Path(truebin.__file__).parents[1] == Path(sysconfig.get_path("platlib"))
    for name in ("py.typed", "_core.pyi", "_executors/cuda/kernels/count.cuh"):
        assert resources.files("truebin").joinpath(name).is_file(), name


class WithoutInt64(doctest.OutputChecker):
    """NumPy 1 on Windows prints the type int64, since its default integer has 32 bits."""

    def check_output(self, want, got, optionflags):
        return super().check_output(want, got.replace(", dtype=int64", ""), optionflags)


def check_the_python_example():
    text = "\n".join(blocks("README.md", "python"))
    example = doctest.DocTestParser().get_doctest(text, {}, "README.md", None, 0)
    failed, attempted = doctest.DocTestRunner(WithoutInt64()).run(example)
    assert failed == 0 < attempted


def check_the_command():
    arguments = blocks("README.md", "sh")[0].partition("&& .venv/bin/truebin ")[2].split()
    command = [Path(sysconfig.get_path("scripts"), "truebin"), *arguments]
    environment = {**os.environ, "COLUMNS": "80", "PYTHONIOENCODING": "utf-8"}
    shown = subprocess.check_output(command, cwd=ROOT, env=environment, encoding="utf-8")
    assert shown == blocks("README.md", "text")[0], shown


def check_the_zone_database():
    """Windows has none of its own. In Berlin, this day had 23 hours."""
    start = int(datetime.datetime(2024, 3, 30, 23, tzinfo=datetime.UTC).timestamp())
    hours = pa.array(range(start, start + 24 * 3600, 3600), pa.timestamp("s", "Europe/Berlin"))
    assert truebin.histogram(hours, truebin.Calendar("day")).counts.tolist() == [23, 1]


if __name__ == "__main__":
    print(sys.version, sysconfig.get_platform(), "NumPy", np.__version__, truebin.info())
    check_the_files()
    check_the_python_example()
    check_the_command()
    check_the_zone_database()
