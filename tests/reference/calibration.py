"""The thresholds of `clip_threshold`, by brute force from their definitions.

Each function takes the counts of even bins from 0, and returns the score of every candidate, by
its distance from 0 in bins.
"""

import numpy as np


def divergences(counts, levels):
    counts = np.trim_zeros(np.array(counts, np.float64), "b")
    counts[0] = counts[1]
    scores = {}
    for end in range(levels, len(counts) + 1):
        p, q = counts[:end].copy(), np.zeros(end)
        p[-1] += counts[end:].sum()
        groups = np.arange(end) * levels // end
        for group in range(levels):
            occupied = (groups == group) & (counts[:end] > 0)
            if occupied.any():
                q[occupied] = counts[:end][occupied].mean()
        with np.errstate(divide="ignore", invalid="ignore"):
            terms = p / p.sum() * np.log((p / p.sum()) / (q / q.sum()))
        scores[end] = terms[p > 0].sum() if q.any() else np.inf
    return scores


def squared_errors(counts, levels):
    counts = np.trim_zeros(np.array(counts, np.float64), "b")
    centres = np.arange(len(counts)) + 0.5
    scores = {}
    for clip in centres[levels:]:
        step = clip / (levels - 1)
        quantised = np.minimum(np.round(centres / step) * step, clip)
        scores[clip] = sum(counts * (quantised - centres) ** 2)
    return scores
