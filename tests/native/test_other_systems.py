"""The core builds for Windows and macOS, with Zig's Clang and libc++, and is right under Wine."""

import os
import shlex
import subprocess
import sys

import pytest
import replay_cases
from replay_program import Replay, build_with, tool

pytestmark = pytest.mark.slow_emulation


def build_with_zig(target, system, processor, tools):
    definitions = {"SYSTEM_NAME": system, "SYSTEM_PROCESSOR": processor}
    for name, command in {
        "CXX_COMPILER": f"c++ -target {target}",
        "AR": "ar",
        "RANLIB": "ranlib",
    }.items():
        definitions[name] = tools / name.lower()
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m ziglang {command} "$@"\n'
        definitions[name].write_text(script)
        definitions[name].chmod(0o755)
    return build_with(tools / "build", **definitions)


def test_a_windows_build_equals_the_oracle(tmp_path):
    folder = build_with_zig("x86_64-windows-gnu", "Windows", "AMD64", tmp_path)
    count = replay_cases.write(tmp_path / "cases")
    environment = {**os.environ, "WINEPREFIX": str(tmp_path / "wine"), "WINEDEBUG": "-all"}
    command = [tool("wine"), folder / "replay.exe", "cases"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    replay = Replay(done.returncode, done.stdout + done.stderr)
    assert replay.status == 0, replay.output
    assert {(one["cases"], one["wrong"]) for one in replay.ran.values()} == {(count, 0)}


def test_it_compiles_and_links_for_apple_silicon(tmp_path):
    folder = build_with_zig("aarch64-macos.11.0", "Darwin", "arm64", tmp_path)
    mach_o_for_arm64 = bytes.fromhex("cffaedfe0c000001")
    assert (folder / "replay").read_bytes().startswith(mach_o_for_arm64)
