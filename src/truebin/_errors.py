"""Builds the errors that several modules raise, so that each is worded in one place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def naming_axis(name: str | None) -> Iterator[None]:
    """Adds the name of an axis, if it has one, to an error about its bins or its values."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if name is not None and len(error.args) == 1:
            error.args = (f"axis {name!r}: {error}",)
        raise


def cannot_be_binned(argument: str, held: object) -> TypeError:
    if held == "text":
        return TypeError(
            f"{argument} holds text data, which cannot be binned as numbers: to count labels, "
            "pass bins=truebin.Categories()"
        )
    return TypeError(f"{argument} holds {held} data, which cannot be binned")


def nan_in_values(*, is_time: bool = False) -> ValueError:
    what = "NaT" if is_time else "NaN"
    return ValueError(f"values holds {what}, which has no bin; pass nan='omit' to leave it out")


def weights_overflow() -> OverflowError:
    return OverflowError("values or weights add up to more than int64 holds")


def extremes_would_round(why_not_integers: str) -> ValueError:
    return ValueError(
        f"float64 would round the min or max of these 64-bit integers, and {why_not_integers}: "
        "subtract an offset from the values, convert them to floats, or pass NumPy arrays"
    )


def shapes_differ(argument: str, shape: Sequence[object], values: Sequence[object]) -> ValueError:
    return ValueError(
        f"{argument} must have the same shape as the values, {tuple(values)}, "
        f"or one that broadcasts to it, not {tuple(shape)}"
    )


def coordinates_differ(names: Sequence[str], shapes: Sequence[object]) -> ValueError:
    if names[-1] == "values":
        who = "sample and values"
    elif names[0].startswith("values["):
        who = ", ".join(names)
    elif names[0] == "x":
        who = "x and y"
    else:
        who = "the coordinates in sample"
    hint = "; several dimensions are a tuple of arrays" if names[0] == "sample" else ""
    return ValueError(
        f"{who} must have the same length and shape, or broadcast together, not {shapes}{hint}"
    )


def edges_are_no_vector(argument: str, given: str) -> ValueError:
    return ValueError(f"{argument} must be 1d with at least two edges, not {given}")


def range_is_no_pair(argument: str, given: str, condition: str = "") -> ValueError:
    return ValueError(f"{argument} is {given}, but must be a vector of two numbers{condition}")


def needs_floats(argument: str, type_name: object) -> TypeError:
    return TypeError(
        f"{argument} must be of a float type, for densities and float weights, not {type_name}"
    )


def no_gradient(function: str) -> RuntimeError:
    return RuntimeError(
        f"this result of {function} has no gradient: detach its weights and values, or sum plain "
        "tensors as the weights of histogram, which can be differentiated"
    )


def run_time_count(argument: str) -> ValueError:
    return ValueError(f"{argument} sets the shape of the result, so a graph needs it constant")


def run_time_ladder() -> ValueError:
    return ValueError(
        "bins depends on the values, but a graph needs a constant count: pass a number, edges, or "
        "a ladder with a constant range"
    )


def run_time_range(who: str) -> ValueError:
    return ValueError(
        f"{who} needs a constant range, because exact edges cannot be computed with standard "
        "operations: pass the bounds or edges as Python or NumPy numbers"
    )
