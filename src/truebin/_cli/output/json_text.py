"""Prints the results for --json. docs/command.md describes the format."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._arrays.times import name_of_zone
from truebin._cli.result import Result, StatisticValues
from truebin._cli.series import SharedType


def print_json(results: Sequence[Result]) -> None:
    print(json.dumps({"histograms": list(map(_described, results))}, allow_nan=False))


def _described(result: Result) -> dict[str, Any]:
    """Returns the JSON object for one histogram."""
    entry: dict[str, Any] = {"name": result.name}
    if result.group is not None:
        entry["group"] = result.group
    entry["dtype"] = result.type.spelled
    if result.type.zone is not None:
        entry["zone"] = name_of_zone(result.type.zone)
    entry["labels" if result.has_labels else "edges"] = _plain(result.edges)
    entry |= {"counts": result.counts.tolist(), **result.outside}
    statistics = list(map(_statistic, result.bins.statistics))
    if len(statistics) > 1:
        entry["statistics"] = statistics
    elif statistics:
        entry["statistic"] = statistics[0]
    if result.quantiles:
        entry["quantiles"] = {
            share: _number(value, result.type) if math.isfinite(value) else None
            for share, value in result.quantiles.items()
        }
    if result.are_estimates:
        entry["estimated"] = True
    if result.apart is not None:
        entry["apart"] = result.apart.share
    return entry


def _statistic(statistic: StatisticValues) -> dict[str, Any]:
    values = [
        None if value is None else _number(value, statistic.type) for value in statistic.values
    ]
    entry = {"name": str(statistic.asked), "values": values}
    return entry if statistic.type.time is None else entry | {"dtype": statistic.type.spelled}


def _number(value: Any, shared: SharedType) -> Any:
    """Converts a number or ticks for JSON. Infinities and NaN, which JSON lacks, become text."""
    if not math.isfinite(value):
        return str(value)
    if shared.time is not None:
        return _plain(np.array(value, np.int64).view(shared.time))
    return int(value) if shared.is_whole and value == int(value) else value


def _plain(array: Array) -> Any:
    """Converts an array to what JSON can hold. Times become ISO text, and durations ticks."""
    if array.dtype.kind == "M":
        return np.datetime_as_string(array).tolist()
    if array.dtype.kind == "f":  # An infinite outer edge becomes the largest float.
        array = np.nan_to_num(array)
    return (array.view(np.int64) if array.dtype.kind == "m" else array).tolist()
