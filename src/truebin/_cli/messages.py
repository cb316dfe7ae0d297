"""Defines the command's errors, and helpers for names and for the wording of messages."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

# Controls, direction overrides and other invisible formatting, lone surrogates, line separators.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # Invisible too, but part of the spelling in several scripts.


class InputError(Exception):
    """An error in the data or the files, which ends the command with status 1."""


class UsageError(Exception):
    """An error in the command line, which ends the command with status 2."""


class NotNumericError(InputError):
    """A series cannot be read as numbers. It is passed over, unless it was asked for by name."""


class TextError(NotNumericError):
    """A series holds words. If it was asked for by name, they are counted as labels."""


class SpellingError(NotNumericError):
    """A column has a cell that cannot be read. The cell may turn up only during a pass."""


class FillerError(NotNumericError):
    """A column has no name and no value, as when each row ends with a delimiter."""


def folded(name: str) -> str:
    """Returns a form of a name that is the same for all its spellings.

    'Dep Delay' and 'dep_delay' have the same form, and so have '#id' and 'id'.
    """
    name = name.removeprefix("#") or name
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def printable(text: str) -> str:
    """Replaces line breaks and all else that a terminal would act on with escapes."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _UNPRINTABLE and letter not in _JOINERS
        else letter
        for letter in text
    )


def quoted(text: str, most: int = 80) -> str:
    """Puts text in quotes, and cuts it off after `most` characters."""
    return f"'{text}'" if len(text) <= most else f"'{text[:most]}...'"


def listed(names: Sequence[str], most: int = 40) -> str:
    """Quotes the first `most` names, joins them with commas, and says how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(number: int, noun: str) -> str:
    """Returns a phrase such as "1 file" or "2,000 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cause_of(error: BaseException) -> str:
    """Returns a library's message as one short line."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())[:300]
