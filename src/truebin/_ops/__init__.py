"""Holds the types of results. Pickles name these modules, so the classes stay in them."""

from collections import namedtuple
from typing import Any


def plain_tuple(generic: Any) -> Any:
    """Rebuilds a generic named tuple as a plain one, without the base class `Generic`.

    PyTorch 2.5 does not recognise a named tuple that has a second base class.
    """
    return namedtuple(generic.__name__, generic._fields, module=generic.__module__)
