"""The picture, the plot, the saved file, and what is said about bad usage."""

import io
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from rich.cells import cell_len
from safetensors.numpy import save_file

from truebin import Histogram
from truebin._cli.main import main

HOSTILE = "[bold red]$\\frac$\x1b[31m\u202e<b>:smile:"
HOSTILE_SHOWN = "[bold red]$\\frac$\\x1b[31m\\u202e<b>:smile:"


@pytest.fixture
def tenths(truebin):
    np.save("x.npy", [-1, 0, 0.1, 0.1, 0.1, 0.1, 0.3, 0.3, 9, 9, np.nan])
    return ["x.npy", "-r", 0, 0.4, "-b", 4]


def test_the_picture_has_edges_counts_and_what_no_bin_holds(truebin, tenths, monkeypatch):
    monkeypatch.setenv("COLUMNS", "54")
    assert truebin.output(*tenths).splitlines() == [
        "x  float64, 11 values, 1 below, 2 above, 1 missing",
        "[0.0, 0.1)  1 " + "█" * 10,
        "[0.1, 0.2)  4 " + "█" * 40,
        "[0.2, 0.3)  0",
        "[0.3, 0.4]  2 " + "█" * 20,
    ]
    right = truebin.output(*tenths, "--closed", "right").splitlines()
    assert [line[:13] for line in right[1:3]] == ["[0.0, 0.1]  5", "(0.1, 0.2]  0"]


@pytest.mark.parametrize("tensors", [2, 300])
@pytest.mark.parametrize("width", [10, 24, 40, 80, 200])
def test_no_line_is_wider_than_the_terminal(truebin, monkeypatch, rng, width, tensors):
    monkeypatch.setenv("COLUMNS", str(width))
    values = np.append(rng.normal(1e6, 1e-3, 1500), np.nan)
    save_file({f"层.{i}." + "模型long" * 9: values for i in range(tensors)}, "x.safetensors")
    assert max(map(cell_len, truebin.output("x.safetensors").splitlines())) <= width


def test_hundreds_of_tensors_get_one_line_each_in_the_order_of_their_layers(truebin):
    values = np.repeat([0.0, 1, 3], [8, 4, 1])
    save_file({f"layer.{i}": values for i in range(300)}, "x.safetensors")
    lines = truebin.output("x.safetensors", "-b", 4).splitlines()
    assert lines == [f"{f'layer.{i}':9}  float64  13  0 █▄ ▁ 3  62% zeros" for i in range(300)]


def test_colour_is_for_terminals_unless_no_color_is_set(truebin, tenths, monkeypatch):
    assert "\x1b" not in truebin.output(*tenths)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[36m" in truebin.output(*tenths)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in truebin.output(*tenths)


def test_an_ascii_terminal_gets_ascii(truebin, monkeypatch):
    np.savez("x.npz", größe=[1, 2])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["x.npz"]) == 0
    assert b"gr\\xf6\\xdfe" in sys.stdout.buffer.getvalue()
    assert b"####" in sys.stdout.buffer.getvalue()


def test_names_stay_text_everywhere(truebin):
    save_file({HOSTILE: np.arange(3)}, "x.safetensors")
    assert truebin.output("x.safetensors", "--plot", "x.svg").startswith(HOSTILE_SHOWN)
    assert HOSTILE_SHOWN in ElementTree.parse("x.svg").getroot().itertext()
    assert HOSTILE_SHOWN in truebin.refusal("x.safetensors", "-c", "other")
    assert list(truebin.histograms("x.safetensors", "-c", HOSTILE)) == [HOSTILE]


def test_plots_are_labelled_and_show_the_counts(truebin, tenths):
    for name in ("x.png", "x.svg", "x.PDF"):
        truebin.output(*tenths, "--plot", name)
    assert Path("x.PDF").read_bytes().startswith(b"%PDF")
    labels = set(ElementTree.parse("x.svg").getroot().itertext())
    assert labels >= {"x", "count", "float64, 11 values, 1 below, 2 above, 1 missing"}
    pixels = imread("x.png")
    heights = np.trim_zeros((pixels[..., 2] - pixels[..., 0] > 0.4).sum(axis=0))
    middles = heights[np.arange(1, 8, 2) * len(heights) // 8]
    assert np.rint(middles / middles.max() * 4).tolist() == [1, 4, 0, 2]


def test_extreme_ranges_and_times_can_be_plotted_and_drawn(truebin):
    series = {
        "huge": [-1.7e308, 1.7e308],
        "tiny": [0, 5e-324],
        "narrow": [2**62, 2**62 + 3],
        "days": np.array([0, 400], "M8[D]"),
        "instant": np.array([7], "M8[ns]"),
        "aeons": np.array([-(10**9), 10**9], "M8[Y]"),
        "waits": np.array([0, 5], "m8[s]"),
        "none": np.array(["NaT"], "M8[s]"),
    }
    np.savez("x.npz", **series)
    truebin.output("x.npz", "--plot", "x.svg")
    labels = set(ElementTree.parse("x.svg").getroot().itertext())
    assert labels >= {*series, "waits (s)"} - {"waits"}


@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_saved_histogram_equals_one_that_is_filled_in_python(truebin, closed, weighted):
    values, weights = np.float32([-1, 0.1, 0.3, 0.3, 9, np.nan]), np.arange(6) / 2
    np.savez("x.npz", x=values, w=weights)
    flags = ["--closed", closed, *(["--weights", "w"] if weighted else [])]
    truebin.output("x.npz", "-c", "x", "-r", 0, 0.4, "-b", 4, "--save", "h.json", *flags)
    filled = Histogram(4, (0, 0.4), closed=closed).fill(values, weights if weighted else None)
    assert Histogram.load("h.json") == filled


@pytest.mark.parametrize(
    ("values", "edges"),
    [([3, 3], [2.5, 3, 3.5]), (np.array([0, 4], "M8[D]"), [0, 2, 4]), ([0.5, 2], [0.5, 1.25, 2])],
)
def test_an_automatic_range_is_saved_and_times_as_ticks(truebin, values, edges):
    np.save("x.npy", values)
    counts = truebin.histogram("x.npy", "-b", 2, "--save", "h.json")["counts"]
    saved = Histogram.load("h.json")
    assert (saved.edges.tolist(), saved.values().tolist()) == (edges, counts)


def test_columns_are_chosen_by_name_glob_or_loose_spelling(truebin):
    Path("t.csv").write_text("Dep Delay,size [mm],arr_delay,tag_delay\n1,2,3,a\n")
    assert list(truebin.histograms("t.csv", "-c", "size [mm]", "-c", "dep_delay")) == [
        "size [mm]",
        "Dep Delay",
    ]
    assert list(truebin.histograms("t.csv", "-c", "*delay")) == ["Dep Delay", "arr_delay"]
    assert truebin.output("t.csv").endswith("not numeric: 'tag_delay'\n")
    assert "'Dep Delay', 'size [mm]', 'arr_delay'" in truebin.refusal("t.csv", "-c", "q")
    assert "row 2, column 'tag_delay'" in truebin.refusal("t.csv", "-c", "tag_delay", "-r", 0, 1)
    assert "No such file" in truebin.refusal("u.csv")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-b 0", "--bins"),
        ("-b 999999999", "2**28"),
        ("-r 2 1", "LO below HI"),
        ("-r 1 1 --clamp", "LO below HI"),
        ("-r -inf 1", "finite"),
        ("-r 0 2013-01-01", "mixes"),
        ("--plot x.gif", ".png"),
        ("--plot nowhere/x.png", "no folder"),
        ("--save t.csv -c a", "overwritten"),
        ("--save h.json", "--pool"),
        ("--encoding hex", "encoding"),
        ("--delimiter ab", "--delimiter"),
        ("- -", "only once"),
        ("-b 3,2", "rising order"),
        ("-b 1,2 -r 0 3", "listed edges"),
        ("-b 5 --width 1", "--width"),
        ("--width 0", "positive"),
        ("--log --every day", "not allowed"),
        ("--compare", "two or more"),
        ("--by a --save h.json", "one histogram"),
        ("--stat mode:a", "mean:price"),
        ("--stat p101:a", "mean:price"),
        ("--weights a --weights b", "given twice"),
        ("-b 3 --bins 4", "given twice"),
        ("--tz Mars/Olympus", "no zone"),
        ("--dates epoch", "--every"),
        ("--sheet Data", "--sheet has no effect"),
        ("--quantiles 50", "from 0 to 1"),
        ("--rows 5:2", "5:20"),
        ("--colour", "unrecognized"),
    ],
)
def test_bad_usage_is_status_2_and_one_line(truebin, flags, words):
    Path("t.csv").write_text("a,b\n1,2\n")
    assert words in truebin.refusal("t.csv", *flags.split(), status=2)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
