"""Defines `Share`, a quantile that is asked for, and reads one from a number or a name.

torch.compile traces the function `named`, which must therefore keep to plain Python.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arguments import shown

# The methods whose result is one of the values.
PICKING = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
# The methods that interpolate linearly, with Hyndman and Fan's alpha and beta in 24ths.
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
    """A share is a quantile's `q` as an exact fraction, and the methods to compute it by."""

    numerator: int
    denominator: int
    method: str = "linear"
    weighted_method: str = "inverted_cdf"


Shares = tuple[Share, ...]

MEDIAN = Share(1, 2, weighted_method="averaged_inverted_cdf")


def for_weights(shares: Shares) -> Shares:
    """Returns the shares with the method that each uses for weighted values."""
    return tuple([share._replace(method=share.weighted_method) for share in shares])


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
    """Checks `q`, and makes a share with these methods of each of its numbers.

    A float stands for the shortest decimal that rounds to it in its own type.
    """
    from decimal import Decimal

    shares = []
    for number in q.flat:
        if isinstance(number, bool) or not (
            _is_numpy_number(number) or hasattr(number, "as_integer_ratio")
        ):
            raise TypeError(f"q must be a number or an array of them, not {shown(q.tolist())}")
        if number != number or not 0 <= number <= 1:
            raise ValueError(f"q must be between 0 and 1, not {number}")
        exact = Decimal(str(number)) if isinstance(number, float | np.generic) else number
        shares.append(Share(*exact.as_integer_ratio(), *methods))
    return tuple(shares)


def _is_numpy_number(item: Any) -> bool:
    return isinstance(item, np.generic) and ("int" in item.dtype.name or "float" in item.dtype.name)
