import io
import json
import sys
from typing import NamedTuple

import pytest

from truebin._cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Command:
    """Runs `truebin` in this process."""

    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch
        self.notes = ""

    def __call__(self, *arguments, stdin=b""):
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *self._capsys.readouterr())

    def output(self, *arguments, stdin=b""):
        status, out, self.notes = self(*arguments, stdin=stdin)
        assert status == 0, self.notes
        return out

    def histograms(self, *arguments, stdin=b""):
        found = json.loads(self.output(*arguments, "--json", stdin=stdin))
        return {histogram["name"]: histogram for histogram in found["histograms"]}

    def histogram(self, *arguments, stdin=b""):
        (only,) = self.histograms(*arguments, stdin=stdin).values()
        return only

    def refusal(self, *arguments, stdin=b"", status=1):
        outcome = self(*arguments, stdin=stdin)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1), outcome
        return outcome.err


@pytest.fixture
def truebin(capsys, monkeypatch, tmp_path):
    """The command, in an empty folder and with 80 plain columns."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    return Command(capsys, monkeypatch)
