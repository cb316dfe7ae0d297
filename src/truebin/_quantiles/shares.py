"""Defines `Share`, one quantile that is asked for, and reads it from a number or a name.

torch.compile traces `named`, so that keeps to plain Python.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arguments import shown

PICKING = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
# Hyndman and Fan's alpha and beta, in 24ths.
CONTINUOUS = {
    "interpolated_inverted_cdf": (0, 24),
    "hazen": (12, 12),
    "weibull": (0, 0),
    "linear": (24, 24),
    "median_unbiased": (8, 8),
    "normal_unbiased": (9, 9),
}
METHODS = (*PICKING, "averaged_inverted_cdf", "midpoint", *CONTINUOUS)
WEIGHTED_METHODS = ("inverted_cdf", "averaged_inverted_cdf")


class Share(NamedTuple):
    """A share is an exact fraction from 0 to 1, with the methods that turn it into a value."""

    numerator: int
    denominator: int
    method: str = "linear"
    weighted_method: str = "inverted_cdf"


Shares = tuple[Share, ...]

MEDIAN = Share(1, 2, weighted_method="averaged_inverted_cdf")


def for_weights(shares: Shares) -> Shares:
    return tuple([one._replace(method=one.weighted_method) for one in shares])


def named(statistic: Any) -> Share | None:
    """Reads "median", or a percentile such as "p99.9". Returns None for any other statistic."""
    if not isinstance(statistic, str):
        return None
    if statistic == "median":
        return MEDIAN
    whole, _, decimals = statistic[1:].partition(".")
    if not (statistic.startswith("p") and statistic.isascii() and (whole + decimals).isdigit()):
        return None
    share = Share(int(whole + decimals), 100 * 10 ** len(decimals))
    if share.numerator > share.denominator:
        raise ValueError(f"statistic is {statistic!r}, but a percentile lies between 0 and 100")
    return share


def of_numbers(q: np.ndarray[Any, Any], methods: tuple[str, ...]) -> Shares:
    """Reads each float as the shortest decimal that gives it in its own type."""
    from decimal import Decimal

    shares = []
    for one in q.flat:
        if isinstance(one, bool) or not (_is_real(one) or hasattr(one, "as_integer_ratio")):
            raise TypeError(f"q must be a number or an array of them, not {shown(q.tolist())}")
        if one != one or not 0 <= one <= 1:
            raise ValueError(f"q must be between 0 and 1, not {one}")
        exact = Decimal(str(one)) if isinstance(one, float | np.generic) else one
        shares.append(Share(*exact.as_integer_ratio(), *methods))
    return tuple(shares)


def _is_real(one: Any) -> bool:
    return isinstance(one, np.generic) and ("int" in one.dtype.name or "float" in one.dtype.name)
