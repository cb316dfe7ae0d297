"""Saves a state as JSON, atomically, and loads one."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

from truebin._accumulator.state import State
from truebin._storage import uhi


def save(state: State, path: str | os.PathLike[str]) -> None:
    text = json.dumps(uhi.to_plain_document(state)) + "\n"
    if Path(path).exists() and not Path(path).is_file():
        Path(path).write_text(text, "ascii")  # A pipe or a device must not be replaced.
        return
    target = Path(path).resolve()  # A link stays a link.
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.filename is not None:
            error.filename = os.fspath(path)  # The draft's name would mean nothing to the caller.
        raise
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> State:
    content = Path(path).read_bytes()
    try:
        return uhi.from_document(json.loads(content))
    except (ValueError, RecursionError) as error:
        is_json = not isinstance(error, json.JSONDecodeError | UnicodeError | RecursionError)
        cause = error if is_json else f"it is not valid JSON ({error})"
        raise ValueError(f"cannot load a histogram from {os.fspath(path)!r}: {cause}") from None
