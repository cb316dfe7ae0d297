"""The compiled kernels of every instruction set, on emulated processors, against the oracle."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import replay_cases
from bochs_machine import COMPILER_FLAGS, run_in_bochs
from replay_format import RESULTS, Case, Operand, encode
from replay_program import build, output_of, run_in_qemu, tool

FLOAT_METHODS = ("direct", "through_zero", "formula", "lookup", "scan", "buckets", "search")
METHODS = {"f32": FLOAT_METHODS, "f64": FLOAT_METHODS, "i64": ("lookup", "search")}
KERNELS = [
    f"{working}.{method}.{closed}"
    for working, methods in METHODS.items()
    for method in methods
    for closed in replay_cases.SIDES
]
BASELINE_ARM = "aarch64", "cortex-a53"


class Cases(NamedTuple):
    path: Path
    count: int


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "cases"
    return Cases(path, replay_cases.write(path))


@pytest.fixture(scope="module")
def haswell(cases):
    return run_in_qemu("x86_64", "Haswell", cases.path, "avx2")


@pytest.fixture
def small_case(rng):
    values = replay_cases.dimension(rng, "f4", 100, span=(0, 1), bins=10)
    weights, summarised = map(Operand, rng.integers(1, 9, (2, 100)) / 4)
    return Case([values], weights=weights, summarised=summarised, index_size=4)


def assert_right(replay, cases, isas):
    assert replay.status == 0, replay.output
    assert replay.chosen == isas[-1]
    assert list(replay.ran) == isas
    for figures in replay.ran.values():
        assert (figures["cases"], figures["wrong"]) == (cases.count, 0)
        assert [kernel for kernel in KERNELS if kernel not in figures] == []


@pytest.mark.emulated
def test_avx2_equals_the_oracle(cases, haswell):
    assert_right(haswell, cases, ["avx2"])


# A kernel that fails its proof gives way to a slower one, and the results stay right. Every set
# with fused multiply-add does the same arithmetic, so each must be proven for as many tables.
@pytest.mark.emulated
def test_neon_equals_the_oracle_with_the_same_methods_as_avx2(cases, haswell):
    replay = run_in_qemu(*BASELINE_ARM, cases.path)
    assert_right(replay, cases, ["scalar", "neon"])
    assert replay.ran["neon"] == haswell.ran["avx2"]


@pytest.mark.slow_emulation
def test_avx512_equals_the_oracle_with_the_same_methods_as_avx2(cases, haswell, tmp_path):
    replay = run_in_bochs(tmp_path, build("x86_64", *COMPILER_FLAGS), cases.path, "avx512")
    assert_right(replay, cases, ["avx512"])
    assert replay.ran["avx512"] == haswell.ran["avx2"]


@pytest.mark.emulated
def test_a_processor_with_only_sse2_equals_the_oracle(cases):
    assert_right(run_in_qemu("x86_64", "Opteron_G1", cases.path), cases, ["scalar"])


@pytest.mark.emulated
@pytest.mark.parametrize(
    "model",
    ["Nehalem", "IvyBridge", *(f"Haswell,-{name}" for name in ("avx2", "fma", "f16c", "xsave"))],
)
def test_scalar_is_chosen_when_anything_that_avx2_needs_is_absent(model, small_case, tmp_path):
    (tmp_path / "case").write_bytes(encode(small_case, small_case.expected()))
    replay = run_in_qemu("x86_64", model, tmp_path / "case")
    assert (replay.status, replay.chosen, list(replay.ran)) == (0, "scalar", ["scalar"])


@pytest.mark.emulated
@pytest.mark.parametrize("result", RESULTS)
def test_replay_fails_on_one_wrong_bit(result, small_case, tmp_path):
    expected = small_case.expected()
    expected[result] = expected[result].copy()
    expected[result].reshape(-1).view(np.uint8)[-1] ^= 1
    (tmp_path / "case").write_bytes(encode(small_case, expected))
    replay = run_in_qemu(*BASELINE_ARM, tmp_path / "case", "neon")
    assert replay.status == 1
    complaints = {line for line in replay.output.splitlines() if line.startswith("wrong")}
    assert {line.split(":")[0] for line in complaints} == {
        f"wrong {result} from byte {expected[result].nbytes - 1}"
    }


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("end", "isa", "message"),
    [(0, "neon", "no cases"), (-1, "neon", "cut short"), (None, "avx2", "lacks avx2")],
)
def test_replay_fails_when_it_cannot_run_every_case(end, isa, message, small_case, tmp_path):
    (tmp_path / "case").write_bytes(encode(small_case, small_case.expected())[:end])
    replay = run_in_qemu(*BASELINE_ARM, tmp_path / "case", isa)
    assert replay.status == 2
    assert message in replay.output


# The linker keeps one copy of a weak symbol for everybody, and an initialiser runs before any
# instruction set is chosen. Either could run instructions that the processor lacks.
@pytest.mark.emulated
@pytest.mark.parametrize(
    ("processor", "isa"),
    [
        ("x86_64", "scalar"),
        ("x86_64", "avx2"),
        ("x86_64", "avx512"),
        ("x86_64", "avx512_vbmi2"),
        ("aarch64", "neon"),
    ],
)
def test_an_instruction_set_is_reached_only_through_its_table(processor, isa):
    (compiled,) = build(processor).parent.rglob(f"isa/{isa}.cpp.o")
    nm, objdump = (tool(f"{processor}-linux-gnu-{name}") for name in ("nm", "objdump"))
    symbols = output_of(nm, "--extern-only", "--defined-only", "--demangle", compiled)
    assert [line.split(maxsplit=2)[2] for line in symbols.splitlines()] == [
        f"truebin::{isa}::kernels"
    ]
    sections = output_of(objdump, "--section-headers", compiled)
    assert ".text" in sections
    assert [name for name in (".init_array", ".ctors") if name in sections] == []
