"""Builds the replay program for a processor, and reads what it prints."""

import functools
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


def tool(name):
    path = shutil.which(name)
    assert path, f"{name} is not installed; .ci/run and .ci/release-check install it"
    return path


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_with(folder, **settings):
    """`settings` are CMake's variables, without "CMAKE_". A second build is incremental."""
    folder.mkdir(parents=True, exist_ok=True)
    cmake = tool("flock"), folder, tool("cmake")  # Parallel test runs share the folder.
    settings |= {"BUILD_TYPE": "Release", "MAKE_PROGRAM": tool("ninja")}
    definitions = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    output_of(*cmake, "-S", ROOT, "-B", folder, "-G", "Ninja", "-DTRUEBIN_WERROR=ON", *definitions)
    output_of(*cmake, "--build", folder)
    return folder


@functools.cache
def build(processor, *flags):
    """For Linux, and linked statically, so that an emulator needs no libraries."""
    folder = build_with(
        ROOT / "build" / f"replay-{processor}{'-with-flags' * bool(flags)}",
        CXX_FLAGS=" ".join(flags),
        SYSTEM_NAME="Linux",
        SYSTEM_PROCESSOR=processor,
        CXX_COMPILER=tool(f"{processor}-linux-gnu-g++"),
        EXE_LINKER_FLAGS="-static",
    )
    return folder / "replay"


class Replay(NamedTuple):
    status: int
    output: str

    @property
    def chosen(self):
        return re.search(r"^chosen (\w+)", self.output, re.MULTILINE)[1]

    @property
    def ran(self):
        """The figures of each instruction set that was run."""
        return {
            isa: {name: int(number) for name, number in re.findall(r"(\S+)=(\d+)", figures)}
            for isa, figures in re.findall(r"^ran (\w+):(.*)", self.output, re.MULTILINE)
        }


def run_in_qemu(processor, model, *arguments):
    command = [tool(f"qemu-{processor}"), "-cpu", model, build(processor), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    return Replay(done.returncode, done.stdout + done.stderr)
