"""Holds the types of results. Pickles name these modules, so the classes stay in them."""

from collections import namedtuple
from typing import Any


def plain_tuple(generic: Any) -> Any:
    """Remakes a named tuple without its second base, with which PyTorch 2.5 takes it for none."""
    return namedtuple(generic.__name__, generic._fields, module=generic.__module__)
