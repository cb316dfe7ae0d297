"""Writes the source of a kernel for given types, from a template in the folder `kernels`."""

from __future__ import annotations

from functools import cache
from importlib import resources
from typing import NamedTuple

from truebin._arrays.number_type import NumberType
from truebin._executors.cuda.table import Table

ENTRY_POINT = "truebin"
ABSENT = "Absent"  # The C++ type that reads an operand which a call does not have.

# By NumPy's name of a type: the C++ scalar, and the decoder in kernels/numbers.cuh.
SCALARS = {
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    "float32": "float",
    "float64": "double",
}
NUMBERS = {
    "bool": "Bool",
    **{name: f"Native<{scalar}>" for name, scalar in SCALARS.items()},
    "float16": "Float16",
    "bfloat16": "BFloat16",
    "float8_e3m4": "SmallFloat<3, 4, 3, Specials::ieee>",
    "float8_e4m3": "SmallFloat<4, 3, 7, Specials::ieee>",
    "float8_e4m3b11fnuz": "SmallFloat<4, 3, 11, Specials::nan_is_minus_zero>",
    "float8_e4m3fn": "SmallFloat<4, 3, 7, Specials::nan_is_all_ones>",
    "float8_e4m3fnuz": "SmallFloat<4, 3, 8, Specials::nan_is_minus_zero>",
    "float8_e5m2": "SmallFloat<5, 2, 15, Specials::ieee>",
    "float8_e5m2fnuz": "SmallFloat<5, 2, 16, Specials::nan_is_minus_zero>",
    "float8_e8m0fnu": "PowerOfTwo",
}

# The files that each kernel needs beside numbers.cuh, sweep.cuh and entry.cuh, in their order.
_FILES = {
    "Count": ("locate", "tally", "count"),
    "Indices": ("locate", "index"),
    "Reduce": ("reduce",),
    "Distinct": ("distinct",),
    "Deliver": ("deliver",),
}


class Variant(NamedTuple):
    """One kernel to compile: the name of a C++ template, and its template arguments."""

    template: str
    parameters: tuple[str, ...]
    argument_words: int  # The compiler checks this against the size of the template's members.

    def source(self) -> str:
        """Returns the source as one text, since the cache of kernels does not follow includes."""
        choice = (
            f"using Kernel = {self.template}<{', '.join(self.parameters)}>;\n"
            f"constexpr int argument_words = {self.argument_words};\n"
        )
        files = ("numbers", "sweep", *_FILES[self.template])
        return "".join(map(_text_of, files)) + choice + _text_of("entry")


def operand(index: int, data: NumberType, absolute: bool = False) -> str:
    """Returns the C++ type that reads the operand with this index, or its magnitudes."""
    number = NUMBERS[data.name]
    return f"Operand<{index}, {f'Magnitude<{number}>' if absolute else number}>"


def locator(values: str, table: Table) -> str:
    """Returns the C++ type that finds the bins in `table` for what the type `values` reads."""
    working = SCALARS[table.working]
    return f"Locator<{values}, {working}, Method::{table.method}, {flag(table.is_routed)}>"


def flag(value: bool) -> str:
    return "true" if value else "false"


@cache
def _text_of(name: str) -> str:
    path = resources.files("truebin._executors.cuda") / "kernels" / f"{name}.cuh"
    return f'#line 1 "{name}.cuh"\n{path.read_text(encoding="utf-8")}'
