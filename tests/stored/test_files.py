"""Histograms survive files and pickles, and pass to and from other libraries."""

import copy
import json
import mmap
import os
import pickle
from importlib import resources
from pathlib import Path

import boost_histogram as boost
import hist
import jsonschema
import mplhep
import numpy as np
import pytest
import uhi.io
import uhi.io.json
from format_1_kinds import KINDS, VALUES
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from uhi.typing.plottable import PlottableHistogram

import truebin
from systems import needs_posix
from truebin import Calendar, Histogram

SAVED = Path(__file__).with_name("saved")
SCHEMA = json.loads(resources.files("uhi").joinpath("resources/histogram.schema.json").read_text())


def assert_same_and_stays_so(loaded, kind):
    original = KINDS[kind]()
    assert loaded == original
    assert loaded.values().dtype == original.values().dtype
    assert loaded.fill([0.2, 0.30001]) == original.fill([0.2, 0.30001])


@pytest.mark.parametrize("kind", KINDS)
def test_format_1_opens_whole(kind):
    assert_same_and_stays_so(Histogram.load(SAVED / f"format-1-{kind}.json"), kind)
    assert_same_and_stays_so(pickle.loads((SAVED / "format-1.pickle").read_bytes())[kind], kind)


@pytest.mark.parametrize("kind", KINDS)
def test_files_pickles_and_copies_keep_everything(kind, tmp_path):
    histogram = KINDS[kind]()
    histogram.save(tmp_path / "h.json")
    assert_same_and_stays_so(Histogram.load(str(tmp_path / "h.json")), kind)
    assert_same_and_stays_so(pickle.loads(pickle.dumps(histogram)), kind)
    assert_same_and_stays_so(copy.copy(histogram), kind)
    assert histogram == KINDS[kind]()


@pytest.mark.parametrize("kind", KINDS)
def test_files_validate_and_open_in_boost_histogram(kind, tmp_path):
    ours = KINDS[kind]()
    ours.save(tmp_path / "h.json")
    text = (tmp_path / "h.json").read_text()
    jsonschema.validate(json.loads(text), SCHEMA)
    document = json.loads(text, object_hook=uhi.io.json.object_hook)
    for theirs in (boost.Histogram(document), boost.Histogram(ours), hist.Hist(ours)):
        assert np.array_equal(theirs.values(flow=True), ours.values(flow=True))
        assert np.array_equal(theirs.variances(), ours.variances())
        assert np.allclose(theirs.axes[0].edges, ours.edges, rtol=1e-15)


def test_sums_that_are_not_finite_survive(tmp_path):
    histogram = Histogram(2, (0, 2)).fill([0, 1], [np.nan, np.inf])
    histogram.save(tmp_path / "h.json")
    assert Histogram.load(tmp_path / "h.json") == histogram


@pytest.mark.parametrize(
    "storage", [boost.storage.Int64, boost.storage.Double, boost.storage.Weight]
)
@pytest.mark.parametrize(("underflow", "overflow"), [(True, True), (False, True), (False, False)])
@pytest.mark.parametrize("sparse", [False, True])
def test_files_of_boost_histogram_open(storage, underflow, overflow, sparse, tmp_path):
    axis = boost.axis.Regular(4, 0, 1, underflow=underflow, overflow=overflow)
    weight = 2 if storage is boost.storage.Weight else 1
    theirs = boost.Histogram(axis, storage=storage()).fill(VALUES[:-1], weight=weight)
    document = uhi.io.to_sparse(theirs._to_uhi_()) if sparse else theirs
    (tmp_path / "h.json").write_text(json.dumps(document, default=uhi.io.json.default))
    ours = Histogram.load(tmp_path / "h.json")
    assert (ours.values(flow=True) / weight).tolist() == [underflow, 1, 2, 0, 1, overflow]
    assert (ours.variances() / weight**2).tolist() == [1, 2, 0, 1]
    assert ours.edges.tolist() == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    ("theirs", "cause"),
    [
        (boost.Histogram(boost.axis.Regular(2, 0, 1, circular=True)), "a circular axis"),
        (boost.Histogram(boost.axis.Regular(2, 0, 1), storage=boost.storage.Mean()), "'mean'"),
    ],
)
def test_other_kinds_of_histogram_are_refused(theirs, cause, tmp_path):
    (tmp_path / "h.json").write_text(json.dumps(theirs, default=uhi.io.json.default))
    with pytest.raises(ValueError, match=cause):
        Histogram.load(tmp_path / "h.json")


def test_mplhep_draws_it():
    histogram, axes = KINDS["float-weights"](), Figure().subplots()
    assert isinstance(histogram, PlottableHistogram)
    (artists,) = mplhep.histplot(histogram, ax=axes, flow="none")
    assert np.array_equal(artists.stairs.get_data().values, histogram.values())
    assert (
        list(histogram.axes[0])
        == [histogram.axes[0][0], histogram.axes[0][-1]]
        == [(0, 0.5), (0.5, 1)]
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("}}\n", "", "not valid JSON"),
        ('"format": 1', '"format": 4', "needs a newer truebin"),
        ('"bins": 8', '"bins": 9', "does not follow"),
        ('"bins": 8', '"bins": 1000000000000', "limit is"),
        ('"values": [0, ', '"values": [', "must hold 10 numbers"),
        ('"values": [0', '"values": [0.5', "list of int64"),
        ('"values": [0', '"values": [99999999999999999999', "list of int64"),
        ("0, 1]}", "5, 1]}", "in a bin that no value so far"),
        ('"missing": 1', '"lost": 1', "'missing' is missing"),
    ],
)
def test_a_damaged_file_gives_a_clear_error(old, new, cause, tmp_path):
    text = (SAVED / "format-1-growing.json").read_text()
    assert old in text
    (tmp_path / "h.json").write_text(text.replace(old, new))
    with pytest.raises(ValueError, match=f"h.json.*{cause}"):
        Histogram.load(tmp_path / "h.json")


@given(st.sampled_from(sorted(KINDS)), st.data())
def test_any_damage_is_a_value_error_or_a_usable_histogram(kind, data):
    document = holder = json.loads((SAVED / f"format-1-{kind}.json").read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder)))
        )
        if not isinstance(holder[key], dict | list) or data.draw(st.integers(0, 5)) == 0:
            break
        holder = holder[key]
    holder[key] = data.draw(
        st.sampled_from([None, True, -1, 3, 10**400, 0.5, np.nan, "x", [], [[1]], {}])
    )
    try:
        histogram = Histogram._from_uhi_(document)
    except ValueError:
        return
    assert len(histogram.fill([0.5]).values()) + 1 == len(histogram.edges)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "h.json"
    KINDS["fixed"]().save(path)

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        KINDS["growing"]().save(path)
    assert Histogram.load(path) == KINDS["fixed"]()
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(FileNotFoundError, match=r"absent.+h\.json"):
        Histogram().save(tmp_path / "absent" / "h.json")


@needs_posix
def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "h.json", tmp_path / "link.json"
    path.touch(0o600)
    link.symlink_to(path)
    KINDS["fixed"]().save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert Histogram.load(path) == KINDS["fixed"]()


def test_a_file_that_is_open_or_mapped_is_saved_over(tmp_path):
    """Windows cannot put another file in the place of such a one."""
    path = tmp_path / "h.json"
    Histogram(2, (0, 1)).save(path)
    with path.open("rb") as file:
        Histogram(1, (0, 1)).save(path)
        assert Histogram.load(path) == Histogram(1, (0, 1))
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ):
            Histogram(100, (0, 1)).save(path)
    assert Histogram.load(path) == Histogram(100, (0, 1))
    assert list(tmp_path.iterdir()) == [path]


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "h.json"
    KINDS["fixed"]().save(path)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only.*h\.json"):
        KINDS["growing"]().save(path)
    assert Histogram.load(path) == KINDS["fixed"]()
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture(params=["may give files away", "may not"])
def file_of_another(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    if os.geteuid() != 0:
        pytest.skip("only root can make a file of another user")
    path = tmp_path / "h.json"
    KINDS["growing"]().save(path)
    os.chown(path, 1234, 5678)
    path.chmod(0o664)
    if request.param == "may not":
        monkeypatch.setattr(os, "chown", refuse)
    return path


@needs_posix
def test_saving_keeps_the_owner_and_the_group(file_of_another):
    KINDS["fixed"]().save(file_of_another)
    status = file_of_another.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o664)
    assert Histogram.load(file_of_another) == KINDS["fixed"]()
    assert list(file_of_another.parent.iterdir()) == [file_of_another]


@needs_posix
def test_a_save_that_runs_out_of_room_leaves_the_file_of_another(file_of_another):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*h\.json"):
            Histogram(1000, (0, 1)).save(file_of_another)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Histogram.load(file_of_another) == KINDS["growing"]()


@needs_posix
def test_saving_to_an_open_stream_adds_to_it(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log:
        KINDS["fixed"]().save(f"/dev/fd/{log.fileno()}")
        log.write("later\n")
    earlier, saved, later = (tmp_path / "log").read_text().splitlines()
    assert (earlier, later) == ("earlier", "later")
    assert Histogram._from_uhi_(json.loads(saved)) == KINDS["fixed"]()


@pytest.mark.parametrize("name", ["mass", "axes", "storage"])
def test_a_file_of_named_histograms_opens_if_it_holds_one(name, tmp_path):
    path = tmp_path / "h.json"
    theirs = boost.Histogram(boost.axis.Regular(2, 0, 2)).fill([0, 1, 1, 5])
    path.write_text(json.dumps({name: theirs}, default=uhi.io.json.default))
    assert Histogram.load(path).values(flow=True).tolist() == [0, 1, 2, 1]
    path.write_text(json.dumps({name: KINDS["growing"]()}, default=uhi.io.json.default))
    assert_same_and_stays_so(Histogram.load(path), "growing")

    path.write_text(json.dumps({name: theirs, "pt": theirs}, default=uhi.io.json.default))
    with pytest.raises(ValueError, match=f"2 histograms, not one.*{name}.*pt"):
        Histogram.load(path)
    path.write_text("{}")
    with pytest.raises(ValueError, match="'uhi_schema' is missing"):
        Histogram.load(path)


@pytest.mark.parametrize(
    ("pickled", "call"),
    [
        (b"ctruebin._ops.histogram\nHistogramResult\n.", lambda: truebin.histogram([1])),
        (
            b"ctruebin._ops.multidimensional\nHistogram2DResult\n.",
            lambda: truebin.histogram2d(1, 1),
        ),
        (b"ctruebin._ops.multidimensional\nHistogramDDResult\n.", lambda: truebin.histogramdd([1])),
    ],
)
def test_pickled_results_still_find_their_classes(pickled, call):
    assert pickle.loads(pickled) is type(call())


@pytest.mark.parametrize("stated", [5, [1], ["a", "b", True], [2**70, 2**71, True]], ids=str)
def test_a_damaged_range_of_a_calendar_gives_a_clear_error(stated):
    document = Histogram(Calendar("day"), ("2024-01-01", "2024-01-03")).to_dict()
    del document["writer_info"]["truebin"]["checksum"]
    info = document["axes"][0]["writer_info"]["truebin"]
    info["calendar"] = json.dumps(json.loads(info["calendar"]) | {"stated": stated})
    with pytest.raises(ValueError, match="its calendar is damaged"):
        Histogram.from_dict(document)
