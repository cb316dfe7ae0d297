"""The checks of a call's arguments that shapes and types alone decide.

torch.compile traces these and would turn NumPy's functions into PyTorch's, so they use none.
"""

from __future__ import annotations

from typing import Any

from truebin import _arguments, _errors
from truebin._arguments import shown
from truebin._arrays.number_type import CODES
from truebin._arrays.tensors import number_type_named
from truebin._frameworks.graphs.call import Call, Operands, Tensor, is_constant, rank_of
from truebin._frameworks.graphs.ops import Ops, Spec


def type_name(dtype: Any) -> str:
    name = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
    return name if name in CODES else _arguments.numpy_dtype(dtype).name


def integer_type(dtype: Any) -> str:
    name = type_name(dtype)
    if not name.startswith(("int", "uint")):
        raise TypeError(f"dtype must be an integer type, not {shown(dtype)}")
    return name


def count_type(dtype: Any, fractional: bool) -> str:
    if dtype is None:
        return "float64" if fractional else "int64"
    name = type_name(dtype)
    if name in ("float16", "float32", "float64"):
        return name
    if fractional:
        raise _errors.needs_floats("dtype", name)
    return integer_type(dtype)


def threads(given: object) -> int | None:
    return None if given is None else _arguments.positive_integer("threads", given)


def axes(ops: Ops, values: Tensor, axis: object) -> tuple[int, ...] | None:
    if axis is None:
        return None
    shape = ops.spec(values).shape
    if shape is None:
        raise ValueError(f"axis={shown(axis)} needs values whose number of axes is known")
    return _arguments.reduced_axes(axis, len(shape))


def is_float(ops: Ops, operand: Any) -> bool:
    return operand is not None and "float" in _spec(ops, operand).dtype


def lists_edges(bins: Any) -> bool:
    if isinstance(bins, str):
        raise ValueError(f"bins={bins!r} depends on the values, but a graph needs a constant count")
    return isinstance(bins, list | tuple | range) or rank_of(bins) > 0


def bins_between(ops: Ops, edges: Any) -> Any:
    shape = _spec(ops, edges).shape
    if len(shape) != 1 or shape[0] is None or shape[0] < 2:
        raise _errors.edges_are_no_vector("bins", f"of shape {tuple(shape)}")
    return shape[0] - 1


def require_pair(pair: Any, argument: str) -> None:
    shape = (len(pair),) if isinstance(pair, list | tuple) else getattr(pair, "shape", ())
    if tuple(shape[:1]) != (2,):
        raise ValueError(f"{argument} is {shown(pair)}, but must be a vector of two numbers")


def require_operands(ops: Ops, call: Call, operands: Operands) -> None:
    shape = ops.spec(operands.values).shape
    for argument, operand in (("weights", operands.weights), ("where", operands.where)):
        if operand is not None:
            own_shape, name = _spec(ops, operand)
            number_type_named(name, argument)
            if argument == "where" and name != "bool":
                raise _errors.where_is_not_boolean(name)
            if not _arguments.broadcasts(own_shape, shape):
                raise _errors.shapes_differ(argument, own_shape, shape)
    kept = () if call.rule == "tensorflow" else call.kept(shape)
    for bound in (operands.lo, operands.hi):
        if bound is not None and not _arguments.broadcasts(_spec(ops, bound).shape, kept):
            raise ValueError(
                f"{'value_range' if call.clamps else 'range'} has a bound of shape "
                f"{tuple(bound.shape)}, but its bounds must broadcast to the kept axes, {kept}"
            )


def type_of_out(out: Any, dtype: Any, density: bool) -> str:
    if rank_of(out) == 0:
        raise _errors.out_is_not_writable()
    name = type_name(out.dtype)
    if dtype is not None and type_name(dtype) != name:
        raise _errors.out_has_another_dtype(name, type_name(dtype))
    if density and "float" not in name:
        raise _errors.needs_floats("out", name)
    return name


def require_shape(out: Any, counts: Tensor) -> None:
    if tuple(out.shape) != tuple(counts.shape):
        raise _errors.out_has_another_shape(out.shape, counts.shape)


def _spec(ops: Ops, operand: Any) -> Spec:
    if isinstance(operand, int | float):
        return Spec((), {bool: "bool", int: "int64"}.get(type(operand), "float64"))
    return Spec(operand.shape, operand.dtype.name) if is_constant(operand) else ops.spec(operand)
