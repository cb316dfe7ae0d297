"""Words what the command says about its input, and makes text from files harmless."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

# Controls, direction overrides and other invisible formatting, lone surrogates, line separators.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # Invisible too, but part of the spelling in several scripts.


class InputError(Exception):
    """Ends the command with status 1."""


class UsageError(Exception):
    """Ends the command with status 2."""


class NotNumericError(InputError):
    """Marks a series that is passed over, unless it was asked for by name."""


class TextError(NotNumericError):
    """Marks a series of words, which are counted as labels if it was asked for by name."""


class SpellingError(NotNumericError):
    """Marks a column with a cell that cannot be read, which may show only during a pass."""


class FillerError(NotNumericError):
    """Marks a column with no name and no value, as a delimiter at the end of each row makes."""


def folded(name: str) -> str:
    """Returns what all spellings of a name share: 'Dep Delay' is 'dep_delay', and '#id' is 'id'."""
    name = name[:1].strip("#") + name[1:] or name
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def printable(text: str) -> str:
    """Makes one line, with whatever a terminal would act on spelled out as an escape."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _UNPRINTABLE and letter not in _JOINERS
        else letter
        for letter in text
    )


def quoted(text: str, most: int = 80) -> str:
    return f"'{text}'" if len(text) <= most else f"'{text[:most]}...'"


def listed(names: Sequence[str], most: int = 40) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cause_of(error: BaseException) -> str:
    """Returns a library's message as one short line."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())[:300]
