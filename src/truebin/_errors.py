"""The refusals that several servers make, each worded once."""

from __future__ import annotations

from collections.abc import Sequence


def nan_in_values(*, is_time: bool = False) -> ValueError:
    what = "NaT" if is_time else "NaN"
    return ValueError(f"values holds {what}, which has no bin; pass nan='omit' to leave it out")


def weights_overflow() -> OverflowError:
    return OverflowError("weights add up to more than int64 holds")


def shapes_differ(
    argument: str, own: Sequence[object], values: Sequence[object], *, may_broadcast: bool = True
) -> ValueError:
    otherwise = "or one that broadcasts to it, " if may_broadcast else ""
    return ValueError(
        f"{argument} must have the same shape as the values, {tuple(values)}, "
        f"{otherwise}not {tuple(own)}"
    )


def where_is_not_boolean(type_name: str) -> TypeError:
    return TypeError(f"where must be boolean, not {type_name}")


def out_is_not_writable() -> ValueError:
    return ValueError("out must be a writable array with at least one axis")


def out_is_not_numpy(out: object) -> TypeError:
    return TypeError(f"out must be a NumPy array, not {type(out).__name__}")


def out_has_another_shape(own: Sequence[object], result: Sequence[object]) -> ValueError:
    return ValueError(f"out has shape {tuple(own)}, but the result has shape {tuple(result)}")


def out_has_another_dtype(own: object, asked: object) -> ValueError:
    return ValueError(f"dtype is {asked}, but out has dtype {own}")


def edges_are_no_vector(argument: str, given: str) -> ValueError:
    return ValueError(f"{argument} must be 1d with at least two edges, not {given}")


def estimator_per_slice(name: str) -> ValueError:
    return ValueError(f"bins={name!r} gives one bin count, and cannot go with a range per slice")


def needs_floats(argument: str, type_name: object) -> TypeError:
    return TypeError(
        f"{argument} must be of a float type, for densities and float weights, not {type_name}"
    )
