"""The examples in the README, the manual and the docstrings give what they show."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import truebin

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = [getattr(truebin, name) for name in truebin.__all__]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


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


def test_the_readmes_first_command_draws_what_it_shows(monkeypatch):
    readme = ROOT / "README.md"
    arguments = shlex.split(blocks(readme, "sh")[0].partition(".venv/bin/truebin ")[2])
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    drawn = subprocess.check_output([sys.executable, "-m", "truebin", *arguments], cwd=ROOT)
    assert drawn.decode().split() == blocks(readme, "text")[0].split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
