"""Runs cibuildwheel's test command on a wheel, with only the packages that its settings name.

It does so for the general settings and for each override, and needs uv.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]

# The platforms that each of the settings serves, by the wheels that it selects.
PLATFORMS = {
    "*": [
        "x86_64-manylinux_2_28",
        "aarch64-manylinux_2_28",
        "aarch64-apple-darwin",
        "x86_64-pc-windows-msvc",
    ],
    "*-musllinux*": ["x86_64-unknown-linux-musl", "aarch64-unknown-linux-musl"],
}


def require_wheels(requirements: list[str], platform: str) -> None:
    """Fails unless the requirements, and those of truebin, have wheels for a platform."""
    command = ["uv", "pip", "compile", "--quiet", "--only-binary=:all:", "pyproject.toml", "-"]
    command += ["--python-version=3.12", f"--python-platform={platform}"]
    listed = "\n".join(requirements).encode()
    subprocess.run(command, cwd=ROOT, input=listed, stdout=subprocess.DEVNULL, check=True)


def run_test_command(wheel: Path, settings: dict[str, Any], folder: Path) -> None:
    """Installs the wheel into a new environment in the folder, and runs the command there."""
    venv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = ["uv", "pip", "install", "--quiet", "--python", str(venv), str(wheel)]
    subprocess.run([*install, *settings["test-requires"]], check=True)
    path = f"{venv / 'bin'}{os.pathsep}{os.defpath}"
    environment = {**os.environ, "PATH": path, **settings["test-environment"]}
    command = settings["test-command"].format(project=shlex.quote(str(ROOT)))
    subprocess.run(command, shell=True, cwd=folder, env=environment, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="a wheel for the Python that runs this")
    wheel = parser.parse_args().wheel.resolve()
    general = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["cibuildwheel"]
    for override in [{"select": "*"}, *general["overrides"]]:
        settings = general | override
        for platform in PLATFORMS[settings["select"]]:
            require_wheels(settings["test-requires"], platform)
        with tempfile.TemporaryDirectory() as folder:
            run_test_command(wheel, settings, Path(folder))


if __name__ == "__main__":
    main()
