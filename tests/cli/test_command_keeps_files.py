"""--save and --plot destroy nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from systems import needs_posix
from truebin import Histogram

RECORDS = '{"x": 1}\n{"x": 2}\n{"x": 2}\n'
SAVED = Histogram(2, (1, 2)).fill([1, 2, 2])


@pytest.fixture(autouse=True)
def data(truebin):
    Path("a.json").write_text(RECORDS)


def in_shell(line, **options):
    script = f'truebin() {{ "{sys.executable}" -m truebin -b 2 "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, **options)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def saved_document():
    SAVED.save("h.json")
    return json.loads(Path("h.json").read_text())


OTHER_DATA = {
    "records": lambda _: RECORDS,
    "a blank": lambda _: "\n",
    "several saved ones": lambda saved: f"{json.dumps(saved)}\n" * 2,
    "a named one": lambda saved: json.dumps({"mass": saved}),
    "one with remarks": lambda saved: json.dumps(saved | {"metadata": {"run": 7}}),
    "another library's": lambda saved: json.dumps(saved | {"writer_info": {"hist": {}}}),
    "a cut one": lambda saved: json.dumps(saved)[:-9],
    "the same keys": lambda saved: json.dumps(saved | {"axes": "x, y"}),
}


@pytest.mark.parametrize("kind", OTHER_DATA)
def test_save_replaces_no_file_that_holds_other_data(truebin, kind):
    Path("b.json").write_text(OTHER_DATA[kind](saved_document()))
    before = contents()
    assert "b.json holds other data" in truebin.refusal("--save", "b.json", "a.json", status=2)
    assert contents() == before


@pytest.mark.parametrize("older", ["empty", "saved", "reformatted"])
def test_save_replaces_an_empty_file_or_an_earlier_histogram(truebin, older):
    Histogram().fill([7.5], [0.5]).save("h.json")
    text = Path("h.json").read_text()
    reformatted = json.dumps(json.loads(text), indent=4, sort_keys=True)
    Path("h.json").write_text({"empty": "", "saved": text, "reformatted": reformatted}[older])
    truebin.output("a.json", "-b", 2, "--save", "h.json")
    assert Histogram.load("h.json") == SAVED


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("truebin - --save a.json < a.json", "a.json is an input"),
        ("truebin - --save h.json < h.json", "h.json is an input"),
        ("truebin - --plot x.svg < x.svg", "x.svg is an input"),
        ("truebin /dev/stdin --plot x.svg < x.svg", "x.svg is an input"),
        ("truebin a.json --save /dev/stdout >> a.json", "/dev/stdout is an input"),
        ("cat a.json | truebin - --save a.json", "a.json holds other data"),
        ("truebin a.json --save h.json >> h.json", "h.json also receives"),
        ("truebin a.json --plot x.svg >> x.svg", "x.svg also receives"),
    ],
)
@needs_posix
def test_a_redirected_file_is_not_overwritten(line, words):
    SAVED.save("h.json")
    Path("x.svg").write_text(RECORDS)
    before = contents()
    done = in_shell(line)
    assert (done.returncode, done.stderr.count("\n"), contents()) == (2, 1, before)
    assert words in done.stderr


@pytest.mark.parametrize(
    "redirection", ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/7 7>> log"]
)
@needs_posix
def test_saving_to_a_stream_adds_to_its_file(redirection):
    Path("log").write_text("earlier\n")
    assert in_shell(f"truebin a.json --json --save {redirection}").returncode == 0
    earlier, saved, *printed = Path("log").read_text().splitlines()
    assert (earlier, json.loads(saved)) == ("earlier", saved_document())
    counts = [json.loads(line)["histograms"][0]["counts"] for line in printed]
    assert counts == ([[1, 2]] if "stdout" in redirection else [])


@needs_posix
def test_saving_to_a_pipe_sends_the_histogram():
    done = in_shell("truebin a.json --save /dev/stdout")
    assert json.loads(done.stdout.splitlines()[0]) == saved_document()


@pytest.mark.parametrize("other", ["x.png", "./x.png", pytest.param("link", marks=needs_posix)])
def test_save_and_plot_do_not_share_a_file(truebin, other):
    Path("link").symlink_to("x.png")
    assert "both write" in truebin.refusal("a.json", "--save", other, "--plot", "x.png", status=2)
    assert not Path("x.png").exists()


@pytest.mark.parametrize(("flag", "name"), [("--save", "h.json"), ("--plot", "x.png")])
def test_a_read_only_output_is_refused_before_any_input_is_read(truebin, flag, name):
    truebin.output("a.json", flag, name)
    Path(name).chmod(0o444)
    before = contents()
    assert truebin.refusal("absent", flag, name) == f"truebin: {name}: the file is read-only\n"
    assert contents() == before


@needs_posix
def test_a_plot_that_cannot_be_written_leaves_the_older_one(truebin):
    import resource

    truebin.output("a.json", "--plot", "x.png")
    before = contents()
    done = in_shell(
        "truebin a.json --plot x.png",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (done.returncode, done.stderr) == (1, "truebin: x.png: File too large\n")
    assert contents() == before


def test_a_plot_that_cannot_be_drawn_leaves_the_older_one(truebin, monkeypatch):
    def fail(self, picture, **_):
        picture.write(b"half a picture")
        raise RuntimeError("no font")

    truebin.output("a.json", "--plot", "x.png")
    before = contents()
    monkeypatch.setattr(Figure, "savefig", fail)
    assert truebin.refusal("a.json", "--plot", "x.png") == "truebin: x.png: no font\n"
    assert contents() == before


@needs_posix
def test_a_new_plot_replaces_the_older_one_and_keeps_its_mode(truebin):
    Path("x.png").write_text("older")
    Path("x.png").chmod(0o640)
    truebin.output("a.json", "--plot", "x.png", "--save", os.devnull)
    assert Path("x.png").read_bytes().startswith(b"\x89PNG")
    assert Path("x.png").stat().st_mode & 0o777 == 0o640
