"""Converts a `Call` to and from the JSON data that a graph stores.

Exported programs hold this data, so its keys must never change, and a new key needs a default.
Unknown keys are ignored. torch.compile traces `fields_of`, which must therefore keep to plain
Python.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from truebin._axes import import_every_kind
from truebin._axes.bins import KINDS, Request
from truebin._call import Call


def fields_of(call: Call) -> dict[str, Any]:
    """Returns the JSON data for a call. Its bounds and edges are operands, and not written here."""
    return {
        "function": call.function,
        "kinds": [[request.bins.kind, _fields_of_request(request)] for request in call.requests],
        "arguments": call.arguments,
        "result": call.result,
        "axis": call.axis,
        "density": call.density,
        "dtype": call.dtype,
        "dtype_argument": call.dtype_argument,
        "threads": call.threads,
        "outside": call.outside,
        "refuses_nan": call.refuses_nan,
        "name": call.name,
    }


def call_of(stored: Mapping[str, Any]) -> Call:
    """Undoes `fields_of`. The requests have None for each of their bounds, or for their edges."""
    import_every_kind()
    return Call(
        function=stored["function"],
        requests=tuple([_request_of(kind, fields) for kind, fields in stored["kinds"]]),
        arguments=tuple(stored["arguments"]),
        result=stored["result"],
        axis=None if stored["axis"] is None else tuple(stored["axis"]),
        density=stored["density"],
        dtype=stored["dtype"],
        dtype_argument=stored["dtype_argument"],
        threads=stored["threads"],
        outside=stored["outside"],
        refuses_nan=stored["refuses_nan"],
        name=stored["name"],
    )


def _fields_of_request(request: Request) -> dict[str, Any]:
    return {
        "given": [None] * len(request.given),
        "by_slice": request.by_slice,
        "right": request.right,
        "argument": request.argument,
        "absolute": request.absolute,
        **request.bins.arguments(),
    }


def _request_of(kind: str, stored: Mapping[str, Any]) -> Request:
    return Request(
        bins=KINDS[kind].from_arguments(stored),
        given=tuple(stored["given"]),
        by_slice=stored["by_slice"],
        right=stored["right"],
        argument=stored["argument"],
        absolute=stored["absolute"],
    )
