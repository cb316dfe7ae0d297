"""--json."""

from __future__ import annotations

import json
from collections.abc import Sequence

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli.tally import Result


def print_json(results: Sequence[Result]) -> None:
    histograms = [
        {
            "name": result.name,
            "dtype": result.dtype,
            "edges": _plain(result.edges).tolist(),
            "counts": result.counts.tolist(),
            **result.outside,
        }
        for result in results
    ]
    print(json.dumps({"histograms": histograms}, allow_nan=False))


def _plain(edges: Array) -> Array:
    """Times become ISO text, and durations the ticks of their dtype."""
    if edges.dtype.kind == "M":
        return np.datetime_as_string(edges)
    return edges.view(np.int64) if edges.dtype.kind == "m" else edges
