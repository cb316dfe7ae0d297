"""Finds the files that an argument stands for: itself, a folder's, or the shards in an index."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from truebin._cli.messages import InputError, listed, quoted
from truebin._cli.run import Invocation

_INDEX = ".safetensors.index.json"
_MOST_INDEX_BYTES = 2**27
# Of a folder's files, those of the first kind that it has are read.
_KINDS = ("safetensors", "parquet|parq|pq", "arrows?|feather", "np[yz]", "csv|tsv", "jsonl|ndjson")


class Input(NamedTuple):
    file: str
    argument: str
    partition: tuple[tuple[str, Any], ...] = ()  # The keys in its folders' names, as Arrow scalars.


def expanded(argument: str, run: Invocation) -> list[Input]:
    path = Path(argument)
    if argument != "-" and path.is_dir():
        return _in_folder(path, argument, run)
    if argument.endswith(_INDEX):
        return [Input(str(shard), argument) for shard in _shards(path)]
    return [Input(argument, argument)]


def _in_folder(folder: Path, argument: str, run: Invocation) -> list[Input]:
    files = _visible_files(folder)
    kinds = (
        [one for one in files if re.search(rf"(?i)\.({k})(\.\w+)?$", one.name)] for k in _KINDS
    )
    candidates = next(filter(None, kinds), files)
    chosen = [one for one in candidates if one.stat().st_size]
    if len(indexes := list(folder.glob(f"*{_INDEX}"))) == 1:  # Beside it may lie the model whole.
        chosen = _shards(indexes[0])
    if not chosen:
        raise InputError(f"{argument}: the folder holds no data")
    read = {*chosen, *indexes}
    if others := [str(one.relative_to(folder)) for one in files if one not in read]:
        run.notes[f"{argument}: left out {listed(others, 8)}"] = None
    keys = _partitions(chosen, folder)
    return [Input(str(one), argument, keys.get(one, ())) for one in chosen]


def _visible_files(folder: Path) -> list[Path]:
    """Leaves out what writers keep beside their data, such as _SUCCESS and .crc files."""

    def fail(error: OSError) -> None:
        raise error

    files = []
    for root, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        files += [Path(root, name) for name in names if name[0] not in "._"]
    if logs := [name for name in ("_delta_log", ".hoodie") if (folder / name).is_dir()]:
        raise InputError(f"{folder}: only its {logs[0]} tells which files count; name them")
    return sorted(one for one in files if one.is_file() or not one.exists())


def _partitions(files: list[Path], folder: Path) -> dict[Path, tuple[tuple[str, Any], ...]]:
    is_parquet = files[0].suffix.lower() in (".parquet", ".parq", ".pq", "")
    if not (is_parquet and any("=" in str(one.parent.relative_to(folder)) for one in files)):
        return {}
    import pyarrow as pa
    from pyarrow import dataset

    found = dataset.dataset(
        list(map(str, files)), partitioning="hive", partition_base_dir=str(folder)
    )
    partitions = {}
    for file, fragment in zip(files, found.get_fragments(), strict=True):
        keys = dataset.get_partition_keys(fragment.partition_expression)
        fields = found.partitioning.schema
        partitions[file] = tuple((f.name, pa.scalar(keys.get(f.name), f.type)) for f in fields)
    return partitions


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
        if shard.is_absolute() or ".." in shard.parts:
            raise InputError(f"{index}: the shard {quoted(str(shard))} lies outside its folder")
    return [index.parent / shard for shard in shards]
