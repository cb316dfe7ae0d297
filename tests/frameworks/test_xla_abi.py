"""The extension speaks the installed jaxlib's foreign function interface."""

import os
import subprocess
import sys
from pathlib import Path

import jax

HERE = Path(__file__).parent

# In its own process, since the extension has one handler, which the other tests need.
CALL_THE_HANDLER = """
from truebin import _core
import jax, numpy as np

def serve(description, arguments, results):
    if description != b"reverse":
        raise KeyError(description)
    np.frombuffer(results[0], "i2")[:] = np.frombuffer(arguments[0], "i2")[::-1]

jax.config.update("jax_platforms", "cpu")
jax.ffi.register_ffi_target("probe", _core.open_xla_handler(serve), platform="cpu")
call = jax.ffi.ffi_call("probe", jax.ShapeDtypeStruct((2, 2), "int16"))
values = np.int16([[1, 2], [3, 4]])
print(call(values, description="reverse").tolist())
try:
    call(values, description="other").block_until_ready()
except (RuntimeError, ValueError) as error:
    print(error)
"""


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_layout_is_that_of_jaxlibs_header():
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only"]
    folders = ["-I", HERE.parents[1] / "native", "-isystem", jax.ffi.include_dir()]
    assert output_of(*compiler, *folders, HERE / "xla_abi_check.cpp") == ""


def test_the_runtime_takes_the_handler_its_results_and_its_errors():
    result, error, *_ = output_of(sys.executable, "-c", CALL_THE_HANDLER).splitlines()
    assert result == "[[4, 3], [2, 1]]"
    assert error.startswith("INVALID_ARGUMENT")
    assert "KeyError: b'other'" in error
