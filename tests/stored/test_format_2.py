"""Histograms of listed edges, ladders, magnitudes and slices survive files, and reach others."""

import io
import json
import pickle
from importlib import resources
from pathlib import Path

import boost_histogram as boost
import hist
import jsonschema
import mplhep
import pytest
import uhi.io.json
from format_2_kinds import KINDS, VALUES
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from left_out import unless_left_out
from truebin import Histogram

torch = unless_left_out("torch")

SAVED = Path(__file__).with_name("saved")
SCHEMA = json.loads(resources.files("uhi").joinpath("resources/histogram.schema.json").read_text())
SHARED = [kind for kind in KINDS if kind != "channels"]


def assert_same_and_stays_so(loaded, kind):
    original = KINDS[kind]()
    assert loaded == original
    assert loaded.values().dtype == original.values().dtype
    assert loaded.fill(VALUES * 9) == original.fill(VALUES * 9)
    assert_array_equal(loaded.max, original.max)


@pytest.mark.parametrize("kind", KINDS)
def test_format_2_opens_whole(kind):
    assert_same_and_stays_so(Histogram.load(SAVED / f"format-2-{kind}.json"), kind)
    assert_same_and_stays_so(pickle.loads((SAVED / "format-2.pickle").read_bytes())[kind], kind)


@pytest.mark.parametrize("kind", KINDS)
def test_files_validate_and_keep_everything(kind, tmp_path):
    KINDS[kind]().save(tmp_path / "h.json")
    document = json.loads((tmp_path / "h.json").read_text())
    jsonschema.validate(document, SCHEMA)
    assert document["writer_info"]["truebin"]["format"] == (
        3 if kind == "listed" else 2
    )  # It has -inf.
    assert_same_and_stays_so(Histogram.load(tmp_path / "h.json"), kind)
    assert_same_and_stays_so(pickle.loads(pickle.dumps(KINDS[kind]())), kind)


@pytest.mark.parametrize("bounds", [None, (0, 1)])
def test_what_format_1_can_hold_is_written_in_it(bounds):
    one_slice = Histogram(4, bounds, axis=1).fill(VALUES)[0]
    assert one_slice.to_dict()["writer_info"]["truebin"]["format"] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_torch_loads_a_checkpoint_with_it_by_default(kind):
    file = io.BytesIO()
    torch.save({"weights": torch.ones(2), "histogram": KINDS[kind]().to_dict()}, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert_same_and_stays_so(Histogram.from_dict(loaded["histogram"]), kind)


@pytest.mark.parametrize("kind", SHARED)
@pytest.mark.parametrize("library", [boost.Histogram, hist.Hist])
def test_other_libraries_take_it(library, kind):
    ours = KINDS[kind]()
    theirs = library(ours)
    assert_array_equal(theirs.values(flow=True), ours.values(flow=True))
    assert_array_equal(theirs.axes[-1].edges, ours.axes[-1].edges)


@pytest.mark.parametrize("kind", ["width", "log", "absolute"])
def test_mplhep_draws_it(kind):
    ours = KINDS[kind]()
    (drawn,) = mplhep.histplot(ours, ax=Figure().subplots(), flow="none")
    assert_array_equal(drawn.stairs.get_data().values, ours.values())
    assert_array_equal(drawn.stairs.get_data().edges, ours.edges)


def test_slices_with_bins_of_their_own_are_not_passed_off_as_one_axis():
    channels = KINDS["channels"]()
    for use in (boost.Histogram, lambda h: h.axes, lambda h: h.rebin(2)):
        with pytest.raises(ValueError, match=r"take h\[i\]"):
            use(channels)


def test_a_variable_axis_of_another_library_opens(tmp_path):
    theirs = boost.Histogram(boost.axis.Variable([0, 1, 10])).fill([-1, 0.5, 3, 4])
    (tmp_path / "h.json").write_text(json.dumps(theirs, default=uhi.io.json.default))
    ours = Histogram.load(tmp_path / "h.json")
    assert (ours.edges.tolist(), ours.values(flow=True).tolist()) == ([0, 1, 10], [1, 1, 2, 0])


@pytest.mark.parametrize(
    ("kind", "key", "value", "cause"),
    [
        ("log", "log", {"per_decade": 4}, "do not follow from its ladder"),
        ("log", "log", {"base": 3}, "do not follow from its ladder"),
        ("log", "runs", [[], [], [10**17, 10**17 + 14]], "do not follow from its ladder"),
        ("log", "runs", 5, "do not follow from its ladder"),
        ("width", "width", {"width": [1, 0], "origin": [0, 1]}, "do not follow from its ladder"),
        ("listed", "growing", True, "names no ladder"),
        ("absolute", "minimum", -1, "does not follow from its extremes"),
        ("channels", "maximum", [1, 2], "an entry for each"),
        ("channels", "maximum", [0.3, 7, 1], "does not follow from its extremes"),
        ("channels", "missing", 0, "wrong type"),
        ("channels", "axis", [1.5], "numbers or names"),
    ],
)
def test_a_damaged_document_gives_a_clear_error(kind, key, value, cause):
    document = KINDS[kind]().to_dict()
    holder = document["axes"][-1] if "writer_info" in document["axes"][-1] else document
    holder["writer_info"]["truebin"][key] = (
        json.dumps(value) if isinstance(value, list | dict) else value
    )
    with pytest.raises(ValueError, match=cause):
        Histogram.from_dict(document)
