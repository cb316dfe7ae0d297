"""Prints the results for --json."""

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
    found: dict[str, Any] = {"name": result.name}
    if result.group is not None:
        found["group"] = result.group
    found["dtype"] = result.type.spelled
    if result.type.zone is not None:
        found["zone"] = name_of_zone(result.type.zone)
    found["labels" if result.has_labels else "edges"] = _plain(result.edges)
    found |= {"counts": result.counts.tolist(), **result.outside}
    if statistics := list(map(_statistic, result.bins.statistics)):
        found |= {"statistics": statistics} if len(statistics) > 1 else {"statistic": statistics[0]}
    if result.quantiles:
        found["quantiles"] = {
            share: _number(value, result.type) if math.isfinite(value) else None
            for share, value in result.quantiles.items()
        }
    if result.are_estimates:
        found["estimated"] = True
    if result.apart is not None:
        found["apart"] = result.apart.share
    return found


def _statistic(statistic: StatisticValues) -> dict[str, Any]:
    values = [None if one is None else _number(one, statistic.type) for one in statistic.values]
    found = {"name": str(statistic.asked), "values": values}
    return found if statistic.type.time is None else found | {"dtype": statistic.type.spelled}


def _number(value: Any, shared: SharedType) -> Any:
    """JSON has no infinities and no NaN, so those become text."""
    if not math.isfinite(value):
        return str(value)
    if shared.time is not None:
        return _plain(np.array(value, np.int64).view(shared.time))
    return int(value) if shared.is_whole and value == int(value) else value


def _plain(edges: Array) -> Any:
    """Times become ISO text, and durations the ticks of their dtype."""
    if edges.dtype.kind == "M":
        return np.datetime_as_string(edges).tolist()
    if edges.dtype.kind == "f":  # A ladder may end beyond the largest float, which JSON cannot.
        edges = np.nan_to_num(edges)
    return (edges.view(np.int64) if edges.dtype.kind == "m" else edges).tolist()
