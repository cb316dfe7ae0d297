"""Finds the files that an argument stands for: itself, a folder's, or the shards in an index."""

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

_INDEX = ".safetensors.index.json"
_MOST_INDEX_BYTES = 2**27
# Of a folder's files, those of the first kind that it has are read.
_KINDS = (
    "safetensors",
    "parquet|parq|pq",
    "arrows?|feather|ipc",
    "np[yz]",
    "csv|tsv",
    "jsonl|ndjson",
)
_PACKED = "|".join(map(re.escape, [*compression.SUFFIXES, ".deflate", ".snappy"]))
# What editors, file managers and people add to the name of a file that they keep a copy of.
_BACKUP = re.compile(
    r"(?i)^(?:~\$|copy of )|(?:~|\.(?:bak|orig|old|tmp|swp|save|part)\d*)$"
    r"|(?:[-_. ]+(?:copy|kopie|copie|copia|backup|bak|old|orig)(?: \(?\d+\)?)?)(?=\.|$)"
)
_NUMBERED_COPY = re.compile(r" ?\(\d+\)(?=\.|$)")
# Tables of these formats keep replaced and unfinished files, which only their logs tell apart.
_LOGS = {
    "_delta_log": "Delta",
    ".hoodie": "Hudi",
    "_spark_metadata": "Spark streaming",
    "metadata/*.metadata.json*": "Iceberg",
    "_versions/*.manifest": "Lance",
    "snapshot/snapshot-*": "Paimon",
}


class Input(NamedTuple):
    file: str
    argument: str
    partition: tuple[tuple[str, str], ...] = ()  # What folders such as year=2013 say of its rows.


def expanded(argument: str, run: Invocation) -> list[Input]:
    path = Path(argument)
    if argument != "-" and path.is_dir():
        return _in_folder(path, argument, run)
    if argument.endswith(_INDEX):
        return [Input(str(shard), argument) for shard in _shards(path)]
    return [Input(argument, argument)]


def _in_folder(folder: Path, argument: str, run: Invocation) -> list[Input]:
    files = _visible_files(folder)
    known = {*files}
    originals = [one for one in files if not _is_copy(one, known)]
    kinds = (
        [one for one in originals if re.search(rf"(?i)\.({kind})({_PACKED})?$", one.name)]
        for kind in _KINDS
    )
    chosen = [one for one in next(filter(None, kinds), originals) if one.stat().st_size]
    if len(indexes := list(folder.glob(f"*{_INDEX}"))) == 1:  # Beside it may lie the model whole.
        chosen = _shards(indexes[0])
    if not chosen:
        raise InputError(f"{argument}: the folder holds no data")
    if others := sorted(str(one.relative_to(folder)) for one in known - {*chosen, *indexes}):
        run.note(f"{argument}: left out {listed(others, 8)}")
    return [Input(str(one), argument, _partition_of(one.relative_to(folder))) for one in chosen]


def _visible_files(folder: Path) -> list[Path]:
    """Leaves out what writers keep beside their data, such as _SUCCESS and .crc files."""

    def fail(error: OSError) -> None:
        raise error

    inner = folder.resolve()
    while ("=" in inner.name or inner.name == "data") and inner != inner.parent:
        _refuse_logged_table(inner := inner.parent)  # The folder may be a part of one.
    files = []
    for root, folders, names in os.walk(folder, onerror=fail):
        if folders:
            _refuse_logged_table(Path(root))
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        files += [Path(root, name) for name in names if name[0] not in "._"]
    return sorted(one for one in files if one.is_file() or not one.exists())


def _refuse_logged_table(folder: Path) -> None:
    for log, kind in _LOGS.items():
        if any(folder.glob(log)):
            raise InputError(
                f"{folder}: only the log of this {kind} table, {log.partition('/')[0]}, tells "
                "which of its files count; name those files"
            )


def _is_copy(file: Path, files: Collection[Path]) -> bool:
    """Tells a backup, a compressed copy or a second download of one of the files beside it."""
    for mark in (_BACKUP, f"(?i)(?:{_PACKED})$", _NUMBERED_COPY):
        original = file.parent / re.sub(mark, "", file.name)
        if original != file and original in files:
            return mark is not _NUMBERED_COPY or filecmp.cmp(file, original, shallow=False)
    return file.name.startswith("~$")  # Excel's lock file may have lost some letters of the name.


def _partition_of(file: Path) -> tuple[tuple[str, str], ...]:
    pairs = (name.partition("=") for name in file.parent.parts)
    return tuple((unquote(key), unquote(value)) for key, equals, value in pairs if key and equals)


def _shards(index: Path) -> list[Path]:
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
