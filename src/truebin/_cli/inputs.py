"""Finds the files that an argument stands for.

An argument is a file, a folder of files, or an index that lists the shards of a safetensors model.
"""

from __future__ import annotations

import filecmp
import json
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from truebin._cli import compression
from truebin._cli.messages import InputError, listed, quoted
from truebin._cli.run import Invocation

_INDEX_SUFFIX = ".safetensors.index.json"
_MOST_INDEX_BYTES = 2**27
# The suffixes of each format, in order of preference. Only one format in a folder is read.
_FORMAT_SUFFIXES = (
    "safetensors",
    "parquet|parq|pq",
    "arrows?|feather|ipc",
    "np[yz]",
    "csv|tsv",
    "jsonl|ndjson",
)
_COMPRESSED_SUFFIX = "|".join(map(re.escape, [*compression.SUFFIXES, ".deflate", ".snappy"]))
# What editors, file managers and people add to the name of a file that they keep a copy of.
_BACKUP = re.compile(
    r"(?i)^(?:~\$|copy of )|(?:~|\.(?:bak|orig|old|tmp|swp|save|part)\d*)$"
    r"|(?:[-_. ]+(?:copy|kopie|copie|copia|backup|bak|old|orig)(?: \(?\d+\)?)?)(?=\.|$)"
)
_NUMBERED_COPY = re.compile(r" ?\(\d+\)(?=\.|$)")
# Table formats whose folders also hold replaced and unfinished files, by a glob that finds their
# log. Only the log says which files count, so such a folder is refused.
_TABLE_LOGS = {
    "_delta_log": "Delta",
    ".hoodie": "Hudi",
    "_spark_metadata": "Spark streaming",
    "metadata/*.metadata.json*": "Iceberg",
    "_versions/*.manifest": "Lance",
    "snapshot/snapshot-*": "Paimon",
}


class Input(NamedTuple):
    """One file to read."""

    file: str
    argument: str  # The file or folder on the command line that led to it.
    # The keys and values in the names of its folders, such as year=2013. They hold for each row.
    partition: tuple[tuple[str, str], ...] = ()


def files_for(argument: str, run: Invocation) -> list[Input]:
    """Returns the files that one argument of the command stands for."""
    path = Path(argument)
    if argument != "-" and path.is_dir():
        return _in_folder(path, argument, run)
    if argument.endswith(_INDEX_SUFFIX):
        return [Input(str(shard), argument) for shard in _shards(path)]
    return [Input(argument, argument)]


def _in_folder(folder: Path, argument: str, run: Invocation) -> list[Input]:
    """Returns the data files in a folder and its subfolders, and notes the files left out."""
    files = _visible_files(folder)
    visible = set(files)
    originals = [file for file in files if not _is_copy(file, visible)]
    chosen = [file for file in _of_preferred_format(originals) if file.stat().st_size]
    indexes = list(folder.glob(f"*{_INDEX_SUFFIX}"))
    if len(indexes) == 1:  # The folder may hold the model twice: in shards, and as one file.
        chosen = _shards(indexes[0])
    if not chosen:
        raise InputError(f"{argument}: the folder holds no data")
    left_out = sorted(str(file.relative_to(folder)) for file in visible - {*chosen, *indexes})
    if left_out:
        run.note(f"{argument}: left out {listed(left_out, 8)}")
    return [Input(str(file), argument, _partition_of(file.relative_to(folder))) for file in chosen]


def _of_preferred_format(files: list[Path]) -> list[Path]:
    """Returns the files of the first format that occurs, or all if none has a known suffix."""
    for suffixes in _FORMAT_SUFFIXES:
        pattern = rf"(?i)\.({suffixes})({_COMPRESSED_SUFFIX})?$"
        if matching := [file for file in files if re.search(pattern, file.name)]:
            return matching
    return files


def _visible_files(folder: Path) -> list[Path]:
    """Lists the files in a folder and its subfolders, without names that begin with . or _.

    Writers keep such files beside their data, for example _SUCCESS and checksums.
    """

    def fail(error: OSError) -> None:
        raise error

    # The folder may be a partition or the data folder of a table whose log lies further up.
    enclosing = folder.resolve()
    while ("=" in enclosing.name or enclosing.name == "data") and enclosing != enclosing.parent:
        enclosing = enclosing.parent
        _refuse_logged_table(enclosing)
    files = []
    for root, folders, names in os.walk(folder, onerror=fail):
        if folders:
            _refuse_logged_table(Path(root))
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        files += [Path(root, name) for name in names if name[0] not in "._"]
    # Pipes and devices are left out. A broken link is kept, so that it is not skipped in silence.
    return sorted(file for file in files if file.is_file() or not file.exists())


def _refuse_logged_table(folder: Path) -> None:
    """Raises an `InputError` if the folder holds the log of a table format, such as Delta."""
    for log, kind in _TABLE_LOGS.items():
        if any(folder.glob(log)):
            raise InputError(
                f"{folder}: only the log of this {kind} table, {log.partition('/')[0]}, tells "
                "which of its files count; name those files"
            )


def _is_copy(file: Path, files: Collection[Path]) -> bool:
    """Tells whether a file is a backup, a compressed copy or a second download of another.

    A name such as "data (1).csv" counts as a copy only if the contents are equal too.
    """
    for mark in (_BACKUP, f"(?i)(?:{_COMPRESSED_SUFFIX})$", _NUMBERED_COPY):
        original = file.parent / re.sub(mark, "", file.name)
        if original != file and original in files:
            return mark is not _NUMBERED_COPY or filecmp.cmp(file, original, shallow=False)
    return file.name.startswith("~$")  # Excel's lock file may have lost some letters of the name.


def _partition_of(file: Path) -> tuple[tuple[str, str], ...]:
    """Returns the key and the value of each folder in a path that is named like year=2013."""
    pairs = (name.partition("=") for name in file.parent.parts)
    return tuple((unquote(key), unquote(value)) for key, equals, value in pairs if key and equals)


def _shards(index: Path) -> list[Path]:
    """Returns the files that a safetensors index lists. They must lie within its folder."""
    if index.stat().st_size > _MOST_INDEX_BYTES:
        raise InputError(f"{index}: the limit for an index is {_MOST_INDEX_BYTES // 2**20} MiB")
    try:
        shards = sorted(map(Path, set(json.loads(index.read_bytes())["weight_map"].values())))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        shards = []
    if not shards:
        raise InputError(f"{index}: it has no 'weight_map' from tensors to files")
    for shard in shards:
        if shard.anchor or ".." in shard.parts:
            raise InputError(f"{index}: the shard {quoted(str(shard))} lies outside its folder")
    return [index.parent / shard for shard in shards]
