"""--save."""

from __future__ import annotations

from pathlib import Path

from truebin._arrays.number_type import FLOAT64, NumberType
from truebin._bins.even import Even, plain
from truebin._cli.tally import Result
from truebin._storage import files


def save(result: Result, path: Path) -> None:
    """Saves times as the ticks of their unit, since a Histogram has none."""
    kind = result.state.kind
    lo, hi = map(plain, kind.given)
    if lo == hi:  # Constant data, whose range has been widened.
        edges = result.edges
        if edges.dtype.kind in "mM":
            edges = Even(1, (lo, hi)).bins(NumberType("int64")).edges().values
        lo, hi = edges[[0, -1]].tolist()
    files.save(
        result.state._replace(
            kind=Even(kind.count, (lo, hi), right=kind.right).accumulating(FLOAT64)
        ),
        path,
    )
