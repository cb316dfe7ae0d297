"""Few descriptors, little memory, and ever new keys."""

import gzip
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from subprocess import PIPE

import numpy as np
import psutil
import pyarrow as pa
import pytest
from command_reference import slots
from pyarrow import feather, parquet
from safetensors.numpy import save_file

from systems import needs_posix
from truebin._cli.counting.tally import Tally
from truebin._cli.text import records as records_module
from truebin._cli.text import stream

TRUEBIN = [sys.executable, "-m", "truebin"]
COLUMNS = {"x": np.array([0.5, 1.5, 1.5]), "w": np.array([1.0, 2, 4])}

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")
pytestmark = pytest.mark.usefixtures("truebin")


def limited(kind, most):
    """The arguments of a process that has this limit, and a folder for its temporary files."""
    import resource

    def limit():
        resource.setrlimit(getattr(resource, kind), (most, most))
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    Path("scratch").mkdir(exist_ok=True)
    environment = {"TMPDIR": str(Path("scratch").resolve()), "OPENBLAS_NUM_THREADS": "1"}
    return {"preexec_fn": limit, "env": os.environ | environment, "stdout": PIPE, "text": True}


def run_limited(kind, most, *arguments, **options):
    command = [*TRUEBIN, "--json", "-b", "2", *arguments]
    done = subprocess.run(command, stderr=PIPE, timeout=120, **limited(kind, most), **options)
    assert list(Path("scratch").iterdir()) == []
    return done


def write_packed_npy(path):
    with gzip.open(path, "wb") as file:
        np.save(file, COLUMNS["x"])


@pytest.mark.parametrize(
    ("name", "write", "flags", "counts"),
    [
        ("x.npy", lambda path: np.save(path, COLUMNS["x"]), ["--pool"], [1, 2]),
        ("x.npy.gz", write_packed_npy, ["--pool"], [1, 2]),
        ("x.npz", lambda path: np.savez(path, **COLUMNS), ["-c", "x"], [1, 2]),
        ("x.npz", lambda path: np.savez(path, **COLUMNS), ["--weights", "w"], [1, 6]),
        ("x.safetensors", lambda path: save_file(COLUMNS, path), ["--weights", "w"], [1, 6]),
        ("x.arrow", lambda path: feather.write_feather(pa.table(COLUMNS), path), ["-cx"], [1, 2]),
        ("x.parquet", lambda path: parquet.write_table(pa.table(COLUMNS), path), ["-cx"], [1, 2]),
    ],
)
@needs_posix
def test_files_may_outnumber_the_descriptors(name, write, flags, counts):
    write(name)
    files = [shutil.copy(name, f"{copy}{name}") for copy in range(300)]
    done = run_limited("RLIMIT_NOFILE", 64, *files, *flags)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["histograms"][0]["counts"] == [300 * one for one in counts]


@needs_posix
def test_tables_that_show_their_decimal_mark_late_may_outnumber_the_descriptors():
    Path("x.csv").write_text("x;note\n1,500;a\n" + f"1;{'a' * 99}\n" * 700 + "2,5;a\n")
    files = [shutil.copy("x.csv", f"{copy}.csv") for copy in range(80)]
    done = run_limited("RLIMIT_NOFILE", 64, *files)
    assert done.returncode == 0, done.stderr
    (found,) = json.loads(done.stdout)["histograms"]
    assert (found["edges"], found["counts"]) == ([1, 1.75, 2.5], [80 * 701, 80])


# With fewer MiB, Python cannot import NumPy, and so fails before the command starts.
LEAST_DATA = 100 if sysconfig.get_config_var("Py_GIL_DISABLED") else 80


@on_linux
@pytest.mark.parametrize(
    ("kind", "mebibytes"),
    [
        *(("RLIMIT_AS", size) for size in range(160, 400, 30)),
        *(("RLIMIT_DATA", size) for size in (LEAST_DATA, 110, 120)),
    ],
)
def test_under_any_cap_it_counts_or_says_one_line(kind, mebibytes):
    done = run_limited(kind, mebibytes * 2**20, "-", "--threads", "8", input="x\n1\n2\n2\n")
    if done.returncode == 0:
        assert json.loads(done.stdout)["histograms"][0]["counts"] == [1, 2]
    else:
        line = f"truebin: there is not enough memory under the ulimit of {mebibytes * 1024:,} KiB\n"
        assert (done.returncode, done.stdout, done.stderr) == (1, "", line)


def assert_import_is_blamed_on_the_cap(source, monkeypatch):
    Path("chardet.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    done = run_limited("RLIMIT_AS", 2**30, "-", input="x\n1\n")
    line = "truebin: there is not enough memory under the ulimit of 1,048,576 KiB\n"
    assert (done.returncode, done.stdout, done.stderr) == (1, "", line)


@on_linux
@pytest.mark.parametrize(
    "error",
    [
        "LookupError('unknown encoding: EUC-KR')",
        "SystemError('initialization of chardet raised unreported exception')",
        "SystemError('error return without exception set')",
    ],
)
def test_under_a_cap_a_library_that_fails_to_load_is_not_blamed_on_the_file(error, monkeypatch):
    """Real caps give these only in windows of a few KiB, which differ from build to build."""
    assert_import_is_blamed_on_the_cap(f"raise {error}", monkeypatch)


@on_linux
def test_a_capped_child_without_memory_leaves_the_cleanup_to_its_parent(monkeypatch):
    source = "import atexit, os; atexit.register(os.mkdir, 'unwound'); raise MemoryError"
    assert_import_is_blamed_on_the_cap(source, monkeypatch)
    assert not Path("unwound").exists()


@on_linux
def test_a_cap_with_room_changes_no_result_note_or_error():
    def run(*arguments, **options):
        return run_limited("RLIMIT_AS", 2**30, *arguments, **options)

    Path("x.csv").write_text("x\n1\n\n2\n2\n")
    with Path("x.csv").open() as file:
        name = f"/dev/fd/{file.fileno()}"
        done = run(name, "--threads", "2", pass_fds=[file.fileno()])
    assert json.loads(done.stdout)["histograms"][0]["counts"] == [1, 2]
    assert done.stderr == f"truebin: note: {name}: skipped 1 empty row\n"
    done = run("x.csv", "-c", "y")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith("truebin: x.csv: no column is 'y'; there is 'x'")
    assert run("x.csv", "--save", "x.csv").returncode == 2


@on_linux
@pytest.mark.parametrize(
    ("sent", "to_worker", "status", "said"),
    [
        ("SIGINT", False, 130, ""),
        ("SIGTERM", False, 143, ""),
        ("SIGABRT", True, 1, "truebin: there is not enough memory"),
        ("SIGKILL", True, 1, "truebin: there is not enough memory"),
    ],
)
def test_under_a_cap_a_signal_or_an_abort_leaves_no_file(sent, to_worker, status, said):
    options = limited("RLIMIT_AS", 2**30)
    with subprocess.Popen([*TRUEBIN, "-"], stdin=PIPE, stderr=PIPE, **options) as process:
        process.stdin.write("1\n" * 2**20)  # More than a pipe holds, so it is being read.
        process.stdin.flush()
        (worker,) = psutil.Process(process.pid).children()
        (worker if to_worker else process).send_signal(signal.Signals[sent])
        assert process.wait() == status
        assert process.stderr.read().partition(" under")[0] == said
    assert not worker.is_running()
    assert list(Path("scratch").iterdir()) == []


@on_linux
def test_under_a_cap_progress_still_shows():
    screen, terminal = os.openpty()
    options = limited("RLIMIT_AS", 2**30)
    options["env"]["TERM"] = "xterm"
    with subprocess.Popen([*TRUEBIN, "-"], stdin=PIPE, stderr=terminal, **options) as process:
        shown = b""
        for _ in range(600):  # The bar appears with the first input that comes late enough.
            print(1, file=process.stdin, flush=True)
            shown += os.read(screen, 2**16) if select.select([screen], [], [], 0.1)[0] else b""
            if b"stdin: " in shown:
                break
    os.close(screen), os.close(terminal)
    assert b"stdin: " in shown


NEW_KEYS = {
    "flat": lambda n: {"x": n, f"k{n}": n + 0.5},
    "nested": lambda n: {"x": n, f"k{n}": {"a": n}},
    "in lists": lambda n: {"x": n, "items": [{f"k{n}": n}]},
    "only later": lambda n: {"x": n, f"k{n if n > 50 else 0}": n},
}


def write_records(records):
    Path("x.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return "x.jsonl"


@pytest.fixture
def work(monkeypatch):
    """Counts the cells that are made, the records that are parsed and the values tallied."""
    done = []

    def count(owner, name, amount):
        def counting(*arguments):
            result = original(*arguments)
            done.append(amount(result, *arguments))
            return result

        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, counting)

    monkeypatch.setattr(stream, "FIRST_BYTES", 500)
    reader = records_module.RecordsReader
    count(reader, "cells_in", lambda found, *_: sum(map(len, found.values())))
    count(reader, "converted", lambda values, *_: len(values.array))
    count(reader, "_records", lambda found, *_: len(found))
    count(Tally, "__call__", lambda _, tally, points: points.values.shape[0])
    return done


@pytest.mark.parametrize("flags", [["-c", "x"], []])
@pytest.mark.parametrize("shape", NEW_KEYS)
def test_work_grows_with_the_file_when_records_bring_ever_new_keys(truebin, work, shape, flags):
    amounts = []
    for records in (150, 600):
        file = write_records(map(NEW_KEYS[shape], range(records)))
        found = truebin.histograms(file, "-b", 2, "--threads", 1, *flags)
        assert found["x"]["counts"] == [records // 2] * 2
        assert {sum(slots(one)) for one in found.values()} == {records}
        amounts.append(sum(work))
        work.clear()
    assert amounts[1] < 6 * amounts[0]  # Four times the records; a square would give 16.


@pytest.mark.parametrize("flags", [[], ["-r", 0, 299]])
def test_rare_keys_have_their_own_values_weights_and_missing_ones(truebin, monkeypatch, flags):
    monkeypatch.setattr(stream, "FIRST_BYTES", 3000)
    file = write_records({"w": n, f"k{n % 150}": n} for n in range(300))
    counted = truebin.histograms(file, "-b", 1, "-c", "k*", *flags)
    weighted = truebin.histograms(file, "-b", 1, "--weights", "w", *flags)
    assert list(counted) == list(weighted) == [f"k{n}" for n in range(150)]
    for n in range(150):
        assert counted[f"k{n}"]["edges"] == ([0, 299] if flags else [n, n + 150])
        assert slots(counted[f"k{n}"]) == [0, 2, 0, 298]
        assert slots(weighted[f"k{n}"]) == [0, 2 * n + 150, 0, sum(range(300)) - 2 * n - 150]
    assert "45,000 values, 44,700 missing" in truebin.output(file, "-c", "k*", "--pool", *flags)


def test_rare_keys_of_any_kind_widen_and_serve_as_weights(truebin):
    records = [{f"k{n}": n} for n in range(200)]
    records[10] |= {"day": "2013-01-01", "flag": True, "n": 1}
    records[190] |= {"day": "2013-01-03T00:00:00", "flag": False, "n": 2.5, "k10": 4}
    file = write_records(records)
    found = truebin.histograms(file, "-b", 2)
    for name in ("day", "flag", "n"):
        assert slots(found[name]) == [0, 1, 1, 0, 198]
    assert slots(truebin.histograms(file, "-b", 2, "--weights", "n")["day"]) == [0, 1, 2.5, 0, 0]
    assert slots(truebin.histograms(file, "-b", 2, "--weights", "k10")["flag"]) == [0, 4, 10, 0, 0]


def test_a_bad_cell_of_a_rare_key_is_named_by_its_row(truebin):
    records = [{f"k{n}": n} for n in range(200)] + [{"k7": 1}, {"k0": 1}, {"k7": "oops"}]
    assert "row 203, column 'k7': 'oops'" in truebin.refusal(write_records(records), "-c", "k7")


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("before", [None, {}, [], 5, {"other": 1}])
def test_a_key_is_found_wherever_it_first_appears(truebin, monkeypatch, before, threads):
    monkeypatch.setattr(stream, "FIRST_BYTES", 100)
    records = [{"x": 1, "a": before}] * 100
    file = write_records([*records, {"x": 1, "a": {"b": 7}}, *records])
    found = truebin.histogram(file, "-c", "a.b", "-r", 6, 8, "-b", 2, "--threads", threads)
    assert slots(found) == [0, 0, 1, 0, 200]
