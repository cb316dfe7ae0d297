"""Imports the packages that a run on another platform may have to do without.

Some packages have no wheel for a platform, or take too long to import in an emulator. A run names
them in TRUEBIN_TESTS_WITHOUT, with commas between, and the tests that use them are then skipped.
Any other package that is missing is an error.
"""

import os
from importlib import import_module

import pytest


def is_left_out(name):
    return name.partition(".")[0] in os.environ.get("TRUEBIN_TESTS_WITHOUT", "").split(",")


def unless_left_out(name):
    """Returns the module of this name, or an object that skips the tests that use it."""
    return LeftOut(name) if is_left_out(name) else import_module(name)


class LeftOut:
    """This stands for a module, and for all that a list of parameters makes of it.

    It skips the test that uses it.
    """

    def __init__(self, package):
        self.__name__ = package

    def _use(self, *arguments, **keywords):
        if "PYTEST_CURRENT_TEST" in os.environ:
            pytest.skip(f"this run leaves out {self.__name__}")
        return self

    __call__ = __array__ = __mul__ = __rmul__ = _use

    def __getattr__(self, member):
        if member.startswith("_"):  # pytest probes the globals of a test module for such names.
            raise AttributeError(member)
        return self._use()
