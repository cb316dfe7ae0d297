"""Programs that were written for a release keep working, and what it stored opens."""

import json
import pickle
import re

import promises
import pytest
import torch
from promises import CALLS, COMMANDS, HISTOGRAMS, SAVED, UNSAVED_COMMANDS, as_saved, described

import truebin

RELEASED = json.loads((SAVED / "76e446f.json").read_text())
PICKLED = pickle.loads((SAVED / "76e446f.pickle").read_bytes())


def as_text(document):
    """Leaves out the version that wrote it, and the keys that the release does not know."""
    ours = document["writer_info"]["truebin"]
    for key in ("version", "checksum", "integers", "kept"):
        ours.pop(key, None)
    return json.dumps(document, sort_keys=True)


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    promises.write_tables(tmp_path)


@pytest.mark.parametrize("name", RELEASED["parameters"])
def test_a_signature_may_only_gain_optional_parameters(name):
    released, present = RELEASED["parameters"][name], promises.parameters()[name]
    assert [one for one in present if one in released] == released
    added = [one for one in present if one not in released]
    assert all(kind == "VAR_KEYWORD" or "empty" not in default for _, kind, default in added)
    before, now = ([one for one in each if "POSITIONAL" in one[1]] for each in (released, present))
    assert now[: len(before)] == before


@pytest.mark.parametrize("name", CALLS)
def test_results_have_the_same_types_and_bits(name):
    for _ in range(2):  # The second call finds its plan made.
        assert as_saved(described(CALLS[name]())) == RELEASED["results"][name]


@pytest.mark.parametrize("line", COMMANDS + UNSAVED_COMMANDS)
def test_the_command_prints_the_same_json(line, tables):
    printed = re.sub(r', "apart": [\d.]+', "", promises.printed(f"{line} --json"))  # A new key.
    assert printed == RELEASED["json"][line]


@pytest.mark.parametrize("line", COMMANDS[1:])
def test_the_command_saves_the_same_file(line, tables):
    upgraded = f"{line} --bins 32" if "--log" in line else line  # As the changelog advises.
    assert as_text(promises.saved_by(upgraded)) == as_text(as_saved(RELEASED["files"][line]))


@pytest.mark.parametrize("name", HISTOGRAMS)
def test_a_histogram_saves_the_same_file(name):
    released = as_saved(RELEASED["documents"][name])
    present = HISTOGRAMS[name]().to_dict()
    if "Infinity" in json.dumps(released):  # Which is no strict JSON.
        assert present["writer_info"]["truebin"]["format"] == 3
    else:
        assert as_text(present) == as_text(released)


@pytest.mark.parametrize("name", HISTOGRAMS)
def test_saved_and_pickled_histograms_open_whole(name, tmp_path):
    (tmp_path / "h.json").write_text(json.dumps(RELEASED["documents"][name]))
    for opened in (truebin.Histogram.load(tmp_path / "h.json"), PICKLED["histograms"][name]):
        assert as_saved(described(promises.contents(opened))) == RELEASED["contents"][name]
        assert opened == HISTOGRAMS[name]()


def test_pickled_bins_open():
    assert PICKLED["bins"] == promises.BINS


def test_pickled_results_open():
    earlier = pickle.loads((SAVED / "b605e5a.pickle").read_bytes())
    for name, result in [*earlier.items(), *PICKLED["results"].items()]:
        assert type(result) is type(CALLS[name]())
        assert as_saved(described(result)) == RELEASED["results"][name]


def test_an_exported_program_runs_and_is_differentiated():
    truebin.histogram(torch.ones(1))  # The first call on a tensor registers the operators.
    loaded = torch.export.load(SAVED / "76e446f.pt2").module()
    for model in (loaded, torch.compile(loaded, backend="aot_eager"), promises.Model()):
        assert as_saved(promises.outputs_and_gradient(model)) == RELEASED["program"]["outputs"]
