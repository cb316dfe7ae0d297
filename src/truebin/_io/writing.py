"""Writes a file so that a failure leaves any existing file unchanged."""

from __future__ import annotations

import errno
import os
import shutil
from pathlib import Path


def write_safely(path: str | os.PathLike[str], content: bytes) -> None:
    """Writes or replaces a file, which keeps its permissions and its owner.

    A pipe, a device or an open stream such as /dev/stdout is written to directly.
    """
    target = Path(path)
    try:
        if (descriptor := descriptor_of(target)) is not None:
            with os.fdopen(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif not target.exists():
            _replace(target.resolve(), content, None)
        elif target.is_file():
            require_writable(target)
            try:
                _replace(target.resolve(), content, target.stat())  # A link stays a link.
            except PermissionError:
                # The folder is read-only, the file is someone else's, or Windows holds it open.
                _overwrite(target, content)
        else:
            target.write_bytes(content)  # A pipe or a device.
    except OSError as error:
        if error.errno is None:
            raise
        # The original error names the temporary file, or no file at all.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def descriptor_of(path: Path) -> int | None:
    """Returns the file descriptor that a path such as /dev/stdout stands for, or else None."""
    if not path.exists():
        return None
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def require_writable(path: Path) -> None:
    """Refuses a read-only file. Without this check a rename would replace it, and so would root."""
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))


def _replace(target: Path, content: bytes, older: os.stat_result | None) -> None:
    """Writes a temporary file with the owner and mode of the `older` one, and renames it."""
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if older is not None:
                made = draft.stat()
                if (made.st_uid, made.st_gid) != (older.st_uid, older.st_gid):
                    os.chown(draft, older.st_uid, older.st_gid)
                shutil.copystat(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _overwrite(target: Path, content: bytes) -> None:
    """Writes in place, and puts the older bytes back after a failure such as a full disk."""
    older = target.read_bytes()
    try:
        with target.open("r+b") as file:
            file.write(content)
            file.truncate()
    except BaseException:
        with target.open("r+b") as file:
            file.truncate(len(older))
            file.write(older)
        raise
