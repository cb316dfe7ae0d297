"""Programs that were written for a release keep working, and what it stored opens."""

import json
import pickle
from pathlib import Path

import promises
import pytest
import torch
from promises import CALLS, COMMANDS, SAVED, as_saved, described

import truebin

RELEASED = json.loads((SAVED / "b605e5a.json").read_text())


@pytest.mark.parametrize("name", RELEASED["parameters"])
def test_a_signature_may_only_gain_optional_keywords(name):
    released, present = RELEASED["parameters"][name], promises.parameters()[name]
    assert [one for one in present if one in released] == released
    added = [one for one in present if one not in released]
    assert all(kind == "KEYWORD_ONLY" and "empty" not in default for _, kind, default in added)


@pytest.mark.parametrize("name", CALLS)
def test_results_have_the_same_types_and_bits(name):
    assert as_saved(described(CALLS[name]())) == RELEASED["results"][name]


@pytest.mark.parametrize("line", COMMANDS)
def test_the_command_prints_the_same_json(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    promises.write_tables(tmp_path)
    assert promises.printed(f"{line} --json") == RELEASED["json"][line]


@pytest.mark.parametrize("line", COMMANDS[1:])
def test_the_command_saves_the_same_file(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    promises.write_tables(tmp_path)
    promises.printed(f"{line} --save h.json")
    saved, released = json.loads(Path("h.json").read_text()), RELEASED["files"][line]
    saved["writer_info"]["truebin"]["version"] = released["writer_info"]["truebin"]["version"]
    assert json.dumps(saved) == json.dumps(released)


def test_pickled_results_open():
    for name, result in pickle.loads((SAVED / "b605e5a.pickle").read_bytes()).items():
        assert type(result) is type(CALLS[name]())
        assert as_saved(described(result)) == RELEASED["results"][name]


def test_an_exported_program_runs_and_is_differentiated():
    truebin.histogram(torch.ones(1))  # The first call on a tensor registers the operators.
    loaded = torch.export.load(SAVED / "b605e5a.pt2").module()
    for model in (loaded, torch.compile(loaded, backend="aot_eager"), promises.Model()):
        assert as_saved(promises.outputs_and_gradient(model)) == RELEASED["program"]
