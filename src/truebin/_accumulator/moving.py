"""Moves cells with flow into other bins. Bins that come to share a place are added exactly."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from truebin._arrays.number_type import Array
from truebin._arrays.stretches import stretches
from truebin._bins.kind import Move, SliceMoves
from truebin._statistics import ABOVE, BELOW, BINS, FLOW_CELLS, MISSING, added, run_sums

_CELLS_AT_ONCE = 2**16


def moved(sums: Array, count: int, moves: Sequence[Move]) -> Array:
    """Moves all slices alike, into `count` bins. The places of one move ascend without a gap."""
    result = np.zeros((*sums.shape[:-1], count + FLOW_CELLS), sums.dtype)
    for cell in (MISSING, BELOW, ABOVE):
        result[..., cell] = sums[..., cell]
    for start, stop, places_of in moves:
        for part in stretches(stop - start):
            places = places_of(np.arange(start + part.start, start + part.stop))
            runs = sums[..., BINS][..., start:][..., part]
            target = result[..., BINS][..., places[0] : places[-1] + 1]
            if target.shape != runs.shape:  # A ladder's bins only shift.
                runs = run_sums(runs, _starts_of_runs(places))
            target[...] = added(target, runs)
    return result


def slices_moved(sums: Array, moves: SliceMoves) -> Array:
    result, width = sums.copy(), sums.shape[-1]
    before, after = sums.reshape(-1, width)[:, BINS], result.reshape(-1)
    result.reshape(-1, width)[moves.slices, BINS] = 0
    at_once = max(_CELLS_AT_ONCE // width, 1)
    for first in range(0, len(moves.slices), at_once):
        part = slice(first, first + at_once)
        rows = moves.slices[part]
        places = moves.places_of(np.arange(width - FLOW_CELLS), part)
        places = (places + (rows[:, np.newaxis] * width + BINS.start)).ravel()
        starts = _starts_of_runs(places)
        after[places[starts]] = run_sums(before[rows].ravel(), starts)
    return result


def _starts_of_runs(places: Array) -> Array:
    is_new = np.ones(places.shape, np.bool_)
    is_new[1:] = places[1:] != places[:-1]
    return is_new.nonzero()[0]
