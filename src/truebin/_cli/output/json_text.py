"""Prints the results for --json."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli.options import Options
from truebin._cli.result import Result


def print_json(results: Sequence[Result], options: Options) -> None:
    print(
        json.dumps({"histograms": [_described(one, options) for one in results]}, allow_nan=False)
    )


def _described(result: Result, options: Options) -> dict[str, Any]:
    found: dict[str, Any] = {"name": result.name}
    if result.group is not None:
        found["group"] = result.group
    found["dtype"] = result.summary.type_names
    found["labels" if result.has_labels else "edges"] = _plain(result.edges)
    found |= {"counts": result.counts.tolist(), **result.outside}
    if options.stat:
        found["statistic"] = {"name": ":".join(options.stat), "values": result.statistic}
    if options.quantiles:
        time = result.summary.time
        found["quantiles"] = {
            share: value if value is None or time is None else _plain(np.array(value).view(time))
            for share, value in result.quantiles.items()
        }
    return found


def _plain(edges: Array) -> Any:
    """Times become ISO text, and durations the ticks of their dtype."""
    if edges.dtype.kind == "M":
        return np.datetime_as_string(edges).tolist()
    if edges.dtype.kind == "f":  # A ladder may end beyond the largest float, which JSON cannot.
        edges = np.nan_to_num(edges)
    return (edges.view(np.int64) if edges.dtype.kind == "m" else edges).tolist()
