"""Reads quantities of astropy, pint and unyt. Only their own library converts units."""

from __future__ import annotations

from typing import Any

# Each class, with the attribute that holds its unit and the one that holds its plain numbers.
CLASSES = {
    ("astropy.units", "Quantity"): ("unit", "value"),
    ("astropy.table", "Column"): ("unit", "data"),
    ("pint.facets.plain", "PlainQuantity"): ("units", "magnitude"),
    ("unyt", "unyt_array"): ("units", "ndview"),
}


def in_unit(quantity: Any, own: Any, wanted: Any, argument: str) -> Any:
    """Converts a quantity whose unit is `own`. With no unit `wanted`, it must be a pure number."""
    if wanted is not None and _library_of(own) != _library_of(wanted):
        raise ValueError(
            f"{argument} has a unit of {_library_of(own)}, but the values one of "
            f"{_library_of(wanted)}"
        )
    try:
        return quantity if own == wanted else quantity.to("" if wanted is None else wanted)
    except Exception:  # Each library has errors of its own.
        theirs = "have no unit" if wanted is None else f"are in {wanted}"
        raise ValueError(f"{argument} is in {own}, but the values {theirs}") from None


def common_unit(own: Any, added: Any) -> Any:
    """Returns a histogram's unit once values in another are added. Plain ones are in its own."""
    if own is None or added is None:
        return added if own is None else own
    if _library_of(own) != _library_of(added) or own != added:
        raise ValueError(f"values in {added} cannot be added to a histogram in {own}: convert them")
    return own


def _library_of(unit: object) -> str:
    return type(unit).__module__.partition(".")[0]
