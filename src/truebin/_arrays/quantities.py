"""Handles the physical units of astropy, pint and unyt. Conversions are left to each library."""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple

from truebin._arrays.libraries import is_instance

# Each class, with the attribute that holds its unit and the one that holds its plain numbers.
CLASSES = {
    ("astropy.units", "Quantity"): ("unit", "value"),
    ("astropy.table", "Column"): ("unit", "data"),
    ("pint.facets.plain", "PlainQuantity"): ("units", "magnitude"),
    ("unyt", "unyt_array"): ("units", "ndview"),
}
# The module of each library that defines its class `Unit`.
_MODULES = {"astropy": "astropy.units", "pint": "pint", "unyt": "unyt"}


class StoredUnit(NamedTuple):
    """A unit as files hold it: as text, which can be read without the unit's library."""

    library: str
    text: str

    def __str__(self) -> str:
        return self.text


def is_quantity(given: object) -> bool:
    """Tells whether an object is a quantity: numbers with a physical unit."""
    return any(is_instance(given, *name) for name in CLASSES)


def like(numbers: Any, quantity: Any) -> Any:
    """Gives plain numbers the unit of a quantity."""
    if (unit := getattr(quantity, "units" if hasattr(quantity, "units") else "unit")) is None:
        return numbers
    library = _library_of(unit)
    module = importlib.import_module(_MODULES[library])
    if library == "astropy":
        return module.Quantity(numbers, unit, dtype=numbers.dtype, subok=True)
    if library == "unyt":
        return (module.unyt_array if numbers.ndim else module.unyt_quantity)(numbers, unit)
    return type(quantity)(numbers, unit)


def in_unit(quantity: Any, unit: Any, wanted: Any, argument: str) -> Any:
    """Converts a quantity from `unit` to `wanted`. If that is None, it must be dimensionless."""
    if wanted is not None and _library_of(unit) != _library_of(wanted):
        raise ValueError(
            f"{argument} has a unit of {_library_of(unit)}, but the values one of "
            f"{_library_of(wanted)}"
        )
    try:
        if type(wanted) is StoredUnit:
            return quantity.to(wanted.text)
        if unit == wanted:
            return quantity
        return quantity.to("" if wanted is None else wanted)
    except Exception:  # Each library has errors of its own.
        of_values = "have no unit" if wanted is None else f"are in {wanted}"
        raise ValueError(f"{argument} is in {unit}, but the values {of_values}") from None


def difference_in_unit(quantity: Any, unit: Any, wanted: Any, argument: str) -> Any:
    """Converts a difference, such as a bin's width, without the offset of a scale like degC."""
    if wanted is None or _library_of(unit) != _library_of(wanted) or unit == wanted:
        return in_unit(quantity, unit, wanted, argument)
    make = type(quantity)
    attribute = "unit" if _library_of(unit) == "astropy" else "units"
    try:
        step_unit = getattr(make(0.0, wanted) - make(0.0, wanted), attribute)
        return (quantity - make(0, unit)).to(step_unit)
    except Exception:  # Each library has errors of its own.
        raise ValueError(f"{argument} is in {unit}, but the values are in {wanted}") from None


def unit_of_values(step_unit: Any) -> Any:
    """Returns the unit of values whose differences have this unit, such as degC for delta_degC."""
    if step_unit is None or _library_of(step_unit) == "astropy":
        return step_unit
    text = str(getattr(step_unit, "expr", None) or stored(step_unit).text)
    is_step = text.startswith("delta_") and text.isidentifier()
    return type(step_unit)(text.removeprefix("delta_")) if is_step else step_unit


def common_unit(held: Any, added: Any, argument: str = "values") -> Any:
    """Returns the unit of a histogram in the unit `held`, after numbers in `added` are added.

    The two must be the same, except that None, which stands for plain numbers, takes on the other.
    """
    if held is None or added is None:
        return added if held is None else held
    if not are_same(held, added):
        raise ValueError(
            f"{argument} in {added} cannot be added to a histogram in {held}: convert them"
        )
    return held


def are_same(first: Any, second: Any) -> bool:
    """Tells whether two units are equal, however each is spelled. None matches any unit."""
    if first is second or first is None or second is None:
        return True
    if (library := _library_of(first)) != _library_of(second):
        return False
    # pint refuses to compare the units of two registries, and unpickles into one of its choice.
    if library != "pint" and type(first) is not StoredUnit and type(second) is not StoredUnit:
        return bool(first == second)
    first_text, second_text = stored(first).text, stored(second).text
    if first_text == second_text:
        return True
    try:
        module = importlib.import_module(_MODULES[library])
        return bool(module.Unit(first_text) == module.Unit(second_text))
    except Exception:  # The library is missing, or does not know one of the two.
        return False


def stored(unit: Any) -> StoredUnit:
    if type(unit) is StoredUnit:
        return unit
    library = _library_of(unit)
    return StoredUnit(library, format(unit, "D") if library == "pint" else str(unit))


def _library_of(unit: object) -> str:
    return unit.library if type(unit) is StoredUnit else type(unit).__module__.partition(".")[0]
