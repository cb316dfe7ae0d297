"""What only a process of its own can show."""

import json
import os
import re
import signal
import subprocess
import sys
from subprocess import PIPE

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from systems import needs_posix

TRUEBIN = [sys.executable, "-m", "truebin"]


def run_after(setup, *arguments, stderr=PIPE):
    code = f"import sys\n{setup}\nfrom truebin._cli.main import main\nsys.exit(main())"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, stdout=PIPE, stderr=stderr, text=True, check=False)


@pytest.fixture
def small(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(10.0))
    return tmp_path / "x.npy"


def test_without_the_extra_it_names_the_packages_to_install(small):
    done = run_after("sys.modules.update(rich=None, safetensors=None)", small)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == (
        "truebin: this needs rich: pip install 'truebin[cli]', or pip install rich safetensors\n"
    )


def test_a_small_npy_file_loads_neither_pyarrow_nor_matplotlib(small):
    done = run_after("import atexit; atexit.register(lambda: print(*sys.modules))", small)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert loaded & {"rich", "pyarrow", "matplotlib", "safetensors", "ml_dtypes", "chardet"} == {
        "rich"
    }


def test_a_clean_table_does_not_make_pyarrow_load_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("x,n,s\n1.5,1,a\nNA,2,b\n")
    report = "import atexit; atexit.register(lambda: print(*sys.modules))"
    loaded = run_after(report, tmp_path / "t.csv").stdout.splitlines()[-1].split()
    assert {*loaded} & {"pyarrow", "pandas"} == {"pyarrow"}


def test_a_bad_environment_is_one_line(small):
    done = run_after("import os; os.environ['TRUEBIN_ISA'] = 'z80'", small)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "TRUEBIN_ISA is 'z80'" in done.stderr


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_ends_it_quietly(small, flags):
    with subprocess.Popen([*TRUEBIN, small, *flags], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
@needs_posix
def test_a_signal_ends_it_quietly_and_leaves_no_file(tmp_path, sent, status):
    with subprocess.Popen(
        [*TRUEBIN, "-"],
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"1\n" * 2**20)  # More than a pipe holds, so it is being read.
        process.stdin.flush()
        assert not list(tmp_path.iterdir())  # Its copy of the input has no name.
        process.send_signal(getattr(signal, sent))
        assert (process.communicate(), process.returncode) == ((b"", b""), status)
    assert not list(tmp_path.iterdir())


@needs_posix
def test_a_pipe_given_by_name_is_read_twice():
    command = [*TRUEBIN, "/dev/stdin", "--json", "-b", "2"]
    done = subprocess.run(command, input=b"1\n2\n9\n", capture_output=True, check=True)
    assert json.loads(done.stdout)["histograms"][0]["counts"] == [2, 1]


@needs_posix
def test_progress_shows_on_a_terminal_and_nowhere_else(small):
    impatient = "from truebin._cli import progress; progress._PATIENCE = 0"
    assert run_after(impatient, small).stderr == ""
    screen, terminal = os.openpty()
    done = run_after(
        f"{impatient}\nimport os; os.environ['TERM'] = 'xterm'", small, "--json", stderr=terminal
    )
    os.write(terminal, b"end")
    assert b"measuring x.npy" in os.read(screen, 2**16)
    assert sum(json.loads(done.stdout)["histograms"][0]["counts"]) == 10
    os.close(screen), os.close(terminal)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz"])
def test_a_file_ten_times_larger_needs_no_more_memory(tmp_path, rng, suffix):
    """The larger one holds 160 MB of float64."""
    values = rng.integers(0, 100, 2_000_000) + 0.5
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    peaks = []
    for repeats in (1, 10):
        path = tmp_path / f"x.{suffix}"
        if suffix == "csv":
            path.write_text("".join(f"{value}\n" for value in values[:1000]) * 2000 * repeats)
        elif suffix == "npz":
            np.savez(path, x=np.broadcast_to(values, (repeats, values.size)))
        else:
            table = pa.table({"x": pa.chunked_array([values] * repeats)})
            parquet.write_table(table, path, row_group_size=len(table), write_statistics=False)
        done = run_after(report, path, "--threads", 2)
        path.unlink()
        assert f"{2_000_000 * repeats:,} values" in done.stdout
        peaks.append(int(re.search(r"VmHWM:\s*(\d+) kB", done.stdout)[1]) / 1024)
    assert peaks[1] < min(peaks[0] + 60, 500)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_groups_and_quantiles_of_a_larger_file_need_no_more_memory(tmp_path, rng):
    """The larger one would hold 130 MB as floats and labels."""
    rows = "".join(f"{x:.1f},g{n % 7}\n" for n, x in enumerate(rng.lognormal(3, 1, 1000)))
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    peaks = []
    for repeats in (3000, 12_000):
        (path := tmp_path / "x.csv").write_text("x,g\n" + rows * repeats)
        done = run_after(report, path, "--by", "g", "--quantiles", "0.5", "--threads", 1)
        assert f"{143 * repeats:,}" in done.stdout
        peaks.append(int(re.search(r"VmHWM:\s*(\d+) kB", done.stdout)[1]) / 1024)
    path.unlink()
    assert peaks[1] < peaks[0] + 30
