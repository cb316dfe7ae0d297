# What the scripts that set up a platform share. They need uv, and all but `minimum` micromamba.
#
# Each takes a folder, and leaves the program FOLDER/python in it: the platform's Python, with a
# wheel of truebin and the packages of the tests. `.ci/platforms/test FOLDER` then runs those.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
folder=$(realpath --canonicalize-missing "${1:?usage: $0 FOLDER}")
mkdir -p "$folder"
cd "$root"

# The tests to run, and the packages that they do without. A platform may change both.
tests=(tests/{core,api,axes,quantiles,accumulator,stored,robustness,cli})
tests+=(tests/arrays/test_{columns,pairing}.py)
without=jax,tensorflow,torch

# from_conda_forge NAME ARGUMENTS...: makes the environment FOLDER/NAME, unless it is there.
from_conda_forge() {
  if ! command -v micromamba >/dev/null; then
    echo "$0 needs micromamba, to get a Python from conda-forge" >&2
    exit 1
  fi
  [ -d "$folder/$1" ] ||
    micromamba create --quiet --yes --prefix "$folder/$1" --channel conda-forge "${@:2}"
}

# write_program PATH: makes a shell script of the standard input.
write_program() {
  { echo '#!/bin/bash' && cat; } >"$1"
  chmod +x "$1"
}

# write_python COMMAND: makes FOLDER/python run this command, which may start with variables.
write_python() {
  write_program "$folder/python" <<<"exec env TRUEBIN_TESTS_WITHOUT=$without $* \"\$@\""
}

# build_wheel PYTHON ARGUMENTS...: builds the only file in FOLDER/wheel, with warnings as errors.
build_wheel() {
  rm -rf "$folder/wheel"
  uv build --quiet --wheel --no-create-gitignore --python "$1" --out-dir "$folder/wheel" \
    -C build-dir="$folder/build" -C cmake.define.TRUEBIN_WERROR=ON "${@:2}"
}

# cross_build_wheel PLATFORM_TAG NAME=VALUE...: builds for the stable ABI, with CMake's variables.
cross_build_wheel() {
  local definitions=("${@:2}")
  from_conda_forge builder python=3.12
  build_wheel "$folder/builder/bin/python" -C wheel.tags="cp312-abi3-$1" \
    "${definitions[@]/#/-Ccmake.define.}"
}

# install_extra EXTRA: installs the dependencies with those of one extra. The array `destination`
# holds uv's options for the platform.
install_extra() {
  uv pip install --quiet "${destination[@]}" --requirements pyproject.toml --extra "$1" \
    --excludes <(tr , '\n' <<<"$without")
}

# Tries the wheel while there is nothing but what it asks for, and then adds what the tests need.
install_wheel_and_test_packages() {
  (
    cd "$folder/wheel"
    "$folder/python" -m ensurepip | tail -n 1
    "$folder/python" -m pip --isolated --quiet install --no-index --no-deps --force-reinstall \
      --no-warn-script-location --root-user-action ignore ./*.whl
    "$folder/python" "$root/tests/try_installation.py"
  )
  install_extra test-base
  echo "${tests[@]}" >"$folder/tests"
}
