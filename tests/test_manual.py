"""The examples in the README, the manual and the docstrings give what they show."""

import doctest
import inspect
import json
import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import truebin
from manual import PAGES, ROOT, blocks

PUBLIC = [getattr(truebin, name) for name in truebin.__all__]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, tmp_path):
    """In a process of its own, as a reader would run them."""
    assert all(">>>" in block for block in blocks(page, "python"))
    (tmp_path / page.name).write_text("\n".join(blocks(page, "python")))
    command = [sys.executable, "-m", "doctest", "-o", "NORMALIZE_WHITESPACE", page.name]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_docstring_examples(public):
    members = (
        [getattr(public, name) for name in public.__all__] if inspect.ismodule(public) else [public]
    )
    for member in members:
        examples = doctest.DocTestParser().get_doctest(
            inspect.getdoc(member), {}, member.__name__, None, 0
        )
        failed, attempted = doctest.DocTestRunner().run(examples)
        assert attempted > 0
        assert failed == 0


def test_the_examples_of_a_histograms_methods():
    docstrings = [
        inspect.getdoc(getattr(truebin.Histogram, name)) for name in dir(truebin.Histogram)
    ]
    with_examples = [text for text in docstrings if text and ">>>" in text]
    assert with_examples
    for text in with_examples:
        examples = doctest.DocTestParser().get_doctest(text, {}, "Histogram", None, 0)
        assert doctest.DocTestRunner().run(examples).failed == 0


def test_no_example_has_a_language_that_no_test_runs():
    """tests/cuda and tests/clusters run the two that need a setting of their own."""
    used = {
        one for page in PAGES for one in re.findall(r"^```(.+)", page.read_text(), re.MULTILINE)
    }
    assert used == {"console", "python", "python cluster", "python gpu", "sh", "text"}


def in_shell(line, folder):
    define = f'truebin() {{ {shlex.quote(sys.executable)} -m truebin "$@"; }}; set -o pipefail'
    environment = {**os.environ, "COLUMNS": "80", "PYTHONIOENCODING": "utf-8"}
    command = ["bash", "-c", f"{define}; {line}"]
    return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")


def test_the_readmes_first_command_draws_what_it_shows():
    line = blocks("README.md", "sh")[0].partition("&& .venv/bin/truebin ")[2]
    assert in_shell(f"truebin {line}", ROOT) == blocks("README.md", "text")[0]


@pytest.mark.parametrize("session", blocks("docs/command.md", "console"))
def test_a_command_prints_what_it_is_shown_to(session):
    line, _, shown = session.removeprefix("$ ").partition("\n")
    read = json.loads if "--json" in line else str
    assert read(in_shell(line, ROOT)) == read(shown)


@pytest.mark.parametrize(
    "line",
    [
        line
        for page in ("docs/command.md", "examples/README.md")
        for line in "".join(blocks(page, "sh")).splitlines()
        if "truebin" in line
    ],
)
def test_a_command_works_on_files_like_those_that_it_names(line, tmp_path):
    flights = pd.DataFrame({"dep_delay": [2, -4], "arr_delay": [11, 20], "distance": [1400, 199]})
    flights["origin"] = ["EWR", "JFK"]
    flights["time_hour"] = ["2013-01-01T10:00:00Z", "2013-02-01T10:00:00Z"]
    flights.to_csv(tmp_path / "flights.csv.gz")
    for month in ("01", "02"):
        flights.to_parquet(tmp_path / f"2013-{month}.parquet")
    for model in ("model", "tuned"):
        tensors = {f"{n}.weight": np.eye(3, dtype="f4") for n in range(20)}
        save_file(tensors, tmp_path / f"{model}.safetensors")
    truebin.Histogram(4).fill([1, 2]).save(tmp_path / "weights.json")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    assert "█" in in_shell(line, tmp_path)
    assert all((tmp_path / name).exists() for name in re.findall(r"--(?:plot|save) (\S+)", line))


def test_the_listed_signatures_are_the_real_ones():
    listing = re.sub(r"\s*->.*", "", blocks("docs/api.md", "text")[0])
    stubs = {"np": np}
    exec(re.sub(r"^(\w+\(.*?\))$", r"def \1: ...", listing, flags=re.MULTILINE | re.DOTALL), stubs)

    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    for public in filter(callable, PUBLIC):
        assert parameters(stubs[public.__name__]) == parameters(public)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text())
    for file, section in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if section:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_rows_of_a_table_fit_its_header(page):
    """A cell under "ratio" is checked too, since a row of another table may be just as long."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", page.read_text()):
        header, _, *rows = (re.split(r"(?<!\\)\|", line) for line in table.splitlines())
        for row in rows:
            assert len(row) == len(header), row
            if " ratio " in header:
                assert re.fullmatch(r" [\d.]+x ", row[header.index(" ratio ")]), row
