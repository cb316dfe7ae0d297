"""The instruction set and the thread count follow the environment, and threadpoolctl."""

import json
import os

import pytest
from isolation import run_python

import truebin
from systems import needs_linux
from truebin import _core, _settings

PRINT_INFO = "import json, truebin; print(json.dumps(truebin.info()))"
# The pool's threads, after a call that is worth several.
POOL_SIZE = """
import os, numpy as np
def pool_size(**options):
    import truebin
    truebin.histogram(np.broadcast_to(np.float32(1), 2**24), 2, (0, 2), **options)
    return len(os.listdir("/proc/self/task")) - 1
"""


def info(before="", **variables):
    return json.loads(run_python(f"{before}\n{PRINT_INFO}", **variables))


@needs_linux
def test_info_describes_the_build_and_picks_the_best_instruction_set():
    found = info()
    assert list(found) == ["version", "isa", "isas", "threads"]
    assert found["version"] == truebin.__version__
    assert (found["isas"][0], found["isas"][-1]) == ("scalar", found["isa"])
    assert 1 <= found["threads"] <= len(os.sched_getaffinity(0))


@pytest.mark.parametrize("name", [*_core.isas(), " Scalar "])
def test_truebin_isa_forces_an_instruction_set(name):
    assert info(TRUEBIN_ISA=name)["isa"] == name.strip().lower()


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("TRUEBIN_ISA", "avx2" if "neon" in _core.isas() else "neon"),
        ("TRUEBIN_ISA", "mmx"),
        ("TRUEBIN_ISA", "scalar\udcff"),
        ("TRUEBIN_NUM_THREADS", "0"),
        ("TRUEBIN_NUM_THREADS", "-2"),
        ("TRUEBIN_NUM_THREADS", "many"),
    ],
    ids=ascii,
)
def test_a_bad_setting_fails_every_call_but_not_the_import(variable, value):
    script = """
import numpy as np, threadpoolctl, truebin
threadpoolctl.threadpool_limits(1)
a = np.zeros(3)
for call in (
    truebin.info,
    lambda: truebin.histogram(a, 2, (0, 1)),
    lambda: truebin.histogram(a, threads=1),
    lambda: truebin.histogram_fixed_width(a, (0, 1)),
    lambda: truebin.histogram_fixed_width_bins(a, (0, 1)),
    lambda: truebin.histogram2d(a, a),
    lambda: truebin.Histogram().fill(a),
):
    try:
        call()
    except ValueError as error:
        print(error)
"""
    messages = run_python(script, **{variable: value}).splitlines()
    assert len(messages) == 7
    assert all(variable in message and repr(value) in message for message in messages)


@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"TRUEBIN_NUM_THREADS": "7", "OMP_NUM_THREADS": "5"}, 7),
        ({"TRUEBIN_NUM_THREADS": "", "TRUEBIN_ISA": "", "OMP_NUM_THREADS": "5"}, 5),
        ({"OMP_NUM_THREADS": " 6,2"}, 6),
        ({"TRUEBIN_NUM_THREADS": "9" * 30}, 1024),
        ({"OMP_NUM_THREADS": "9" * 5000}, 1024),
        ({"OMP_NUM_THREADS": "many"}, 1),
        ({"OMP_NUM_THREADS": "0"}, 1),
        ({}, 1),
    ],
)
@needs_linux
def test_threads_come_from_our_variable_then_openmps_then_affinity(variables, threads):
    one_core = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert info(one_core, **variables)["threads"] == threads


def test_the_environment_is_read_once():
    change = "import os, truebin; os.environ.update(TRUEBIN_NUM_THREADS='9', TRUEBIN_ISA='mmx')"
    assert info(change, TRUEBIN_NUM_THREADS="3")["threads"] == 3


@needs_linux
def test_the_pool_starts_no_more_threads_than_a_call_may_use():
    script = POOL_SIZE + "print(pool_size(threads=1), pool_size(), pool_size(threads=5))"
    assert run_python(script, TRUEBIN_NUM_THREADS="3") == "0 2 4"


def version_1(folder, quota, period=100_000):
    return {f"cpu/{folder}/cpu.cfs_quota_us": quota, f"cpu/{folder}/cpu.cfs_period_us": period}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, [2]),
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/", {"cpu.max": "1000 100000"}, [1]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/a/b:c", {"a/cpu.max": "300000 100000", "a/b:c/cpu.max": "800000 100000"}, [3, 8]),
        ("0::/a", {"other/cpu.max": "100000 100000"}, []),
        ("0::/café", {"café/cpu.max": "100000 100000"}, [1]),
        # A container may see its own group as the root, under the host's name for it.
        ("4:cpu,cpuacct:/docker/abc", version_1(".", 400_000), [4]),
        ("5:memory:/a\n4:cpuacct,cpu:/b", version_1("a", 100_000) | version_1("b", 250_000), [3]),
        ("4:cpuset:/a", version_1("a", 100_000), []),
        ("4:cpu:/a", version_1("a", -1), []),
        ("0::/", {"cpu.max": "100000 0"}, []),
        ("0::/", {"cpu.max": "é"}, []),
        ("nonsense\n\n", {}, []),
    ],
)
@needs_linux
def test_the_quotas_of_a_control_group_and_its_ancestors(membership, files, cores, tmp_path):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    listed = _settings._read(str(tmp_path / "membership"))
    assert list(_settings._cgroup_quotas(listed, str(tmp_path))) == cores


@pytest.mark.parametrize(("quota", "cores"), [("300000", 3), ("9900000", 8), ("max", 8)])
def test_the_lower_of_affinity_and_quota_counts(quota, cores, monkeypatch):
    files = {"/proc/self/cgroup": "0::/\n", "/sys/fs/cgroup/cpu.max": f"{quota} 100000\n"}
    monkeypatch.setattr(_settings, "_read", lambda path: files.get(path, ""))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert _settings._available_cores() == cores


@pytest.mark.parametrize(
    "imports",
    [
        "import truebin, threadpoolctl",
        "import threadpoolctl, truebin",
        "import threadpoolctl; threadpoolctl.threadpool_info(); import truebin",
        "import importlib.util as u, truebin; u.find_spec('threadpoolctl'); import threadpoolctl",
    ],
)
@needs_linux
def test_threadpoolctl_sees_and_limits_the_pool(imports):
    script = f"""{POOL_SIZE}
{imports}
import boost_histogram  # Its extension is named like ours.
(ours,) = [one for one in threadpoolctl.threadpool_info() if one["user_api"] == "truebin"]
assert (ours["version"], ours["num_threads"]) == (truebin.__version__, 4)
assert type(threadpoolctl.__loader__).__name__ == "SourceFileLoader"
with threadpoolctl.threadpool_limits(1):
    print(truebin.info()["threads"], pool_size())
with threadpoolctl.threadpool_limits(2, user_api="truebin"):
    print(truebin.info()["threads"], pool_size())
with threadpoolctl.threadpool_limits(1, user_api="blas"):
    print(truebin.info()["threads"], pool_size())
"""
    assert run_python(script, TRUEBIN_NUM_THREADS="4").splitlines() == ["1 0", "2 1", "4 3"]


@pytest.mark.parametrize("imports", ["truebin, threadpoolctl", "threadpoolctl, truebin"])
def test_no_import_hook_is_left_once_threadpoolctl_is_loaded(imports):
    script = f"""
import numpy, sys
before = list(sys.meta_path)
import {imports}
print([finder for finder in sys.meta_path if finder not in before])
"""
    assert run_python(script) == "[]"


def test_an_import_that_is_under_way_as_the_hook_leaves_still_asks_every_finder():
    script = """
import sys, truebin
from importlib.machinery import PathFinder
class Interrupting:
    def find_spec(self, name, path, target=None):
        if name == "colorsys":
            import threadpoolctl
sys.meta_path.insert(sys.meta_path.index(PathFinder), Interrupting())
import colorsys
print(colorsys.__name__, "threadpoolctl" in sys.modules)
"""
    assert run_python(script) == "colorsys True"


def test_threadpoolctl_is_neither_imported_nor_needed():
    script = """
import sys, truebin
assert "threadpoolctl" not in sys.modules
print(truebin.histogram([1, 2], 2).counts)
sys.path.clear()
try:
    import threadpoolctl
except ModuleNotFoundError as error:
    print(error.name)
"""
    assert run_python(script).splitlines() == ["[1 1]", "threadpoolctl"]
