"""Folders as Polars, Spark, pyarrow and people write them."""

import datetime
import gzip
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import dataset, parquet
from safetensors.numpy import save_file

from left_out import unless_left_out

pl = unless_left_out("polars")

COLUMNS = {"x": [1, 2, 3, 9], "year": [2030, 2030, 2031, 2031], "s": ["a/b c", None, "a/b c", "d"]}


def write(name, text="x\n1\n2\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def like_spark(suffix):
    def writer(folder):
        for x, year, s in zip(*COLUMNS.values(), strict=True):
            key = s.replace("/", "%2F") if s else "__HIVE_DEFAULT_PARTITION__"
            part = f"{folder}/year={year}/s={key}/part-0000{x}-1f.c000"
            write(f"{part}.{suffix}", f"x\n{x}\n" if suffix == "csv" else f'{{"x":{x}}}\n')
        write(f"{part}-empty.{suffix}", "x\n" if suffix == "csv" else "")
        write(f"{folder}/_SUCCESS", ""), write(f"{folder}/.part-0.crc", "crc")
        write(f"{folder}/_temporary/0/part-9.{suffix}", "x\n99\n")

    return writer


def by_pyarrow(kind):
    return lambda folder: dataset.write_dataset(
        pa.table(COLUMNS),
        folder,
        format=kind,
        partitioning=["year", "s"],
        partitioning_flavor="hive",
    )


WRITERS = {
    "pyarrow": by_pyarrow("parquet"),
    "pyarrow ipc": by_pyarrow("ipc"),
    "pyarrow csv": by_pyarrow("csv"),
    "polars": lambda folder: pl.DataFrame(COLUMNS).write_parquet(
        folder, partition_by=["year", "s"]
    ),
    "spark csv": like_spark("csv"),
    "spark json": like_spark("json"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_partitioned_folder_is_one_table_with_its_keys(truebin, writer):
    WRITERS[writer]("data")
    found = truebin.histograms("data", "-b", 2)
    assert {name: one["counts"] for name, one in found.items()} == {"x": [3, 1], "year": [2, 2]}
    assert "joined" not in truebin.notes
    labels = truebin.histogram("data", "-c", "s", "--stat", "median:year")
    assert (labels["labels"], labels["counts"], labels["missing"]) == (["a/b c", "d"], [2, 1], 1)
    assert labels["statistic"]["values"] == [2030.5, 2031]
    groups = json.loads(truebin.output("data", "-c", "x", "--by", "year", "-b", 2, "--json"))
    assert [(one["group"], one["counts"]) for one in groups["histograms"]] == [
        (2030, [2, 0]),
        (2031, [1, 1]),
    ]


def test_a_key_of_dates_is_binned_with_a_count_for_each_row(truebin):
    days = [datetime.date(2031, 1, day) for day in (1, 1, 2)]
    parquet.write_to_dataset(
        pa.table({"items": [[1, 2], [], [3]], "n": [1] * 3, "day": days}), "t", ["day"]
    )
    assert truebin.histogram("t", "--every", "day")["counts"] == [2, 1]


@pytest.mark.parametrize("write_as", ["write_ipc", "write_ipc_stream", "write_parquet"])
def test_the_types_of_polars_are_read_or_passed_over(truebin, write_as):
    kinds = ["a", "b", "a"]
    columns = {
        "text": pl.Series(kinds),
        "category": pl.Series(kinds, dtype=pl.Categorical),
        "enum": pl.Series(kinds, dtype=pl.Enum(["b", "unused", "a"])),
        "nested": pl.Series([[one] for one in kinds], dtype=pl.List(pl.Categorical)),
        "bytes": pl.Series([b"a", b"", b"c"]),
        "x": pl.Series([1, 2, 3]),
    }
    getattr(pl.DataFrame(columns), write_as)("t")
    assert list(truebin.histograms("t")) == ["x"]
    for name in ("text", "category", "enum", "nested"):
        found = truebin.histogram("t", "-c", name, "--weights", "x")
        assert (found["labels"], found["counts"]) == (["a", "b"], [4, 2])


@pytest.mark.parametrize("suffix", ["csv", "txt"])
@pytest.mark.parametrize(
    "copy",
    [
        "t.{}.bak",
        "t.{}.orig",
        "t.{}~",
        "t - Copy.{}",
        "t copy 2.{}",
        "t_backup.{}",
        "t.old.{}",
        "t (1).{}",
    ],
)
def test_a_backup_beside_a_file_is_named_and_not_counted(truebin, suffix, copy):
    write(f"data/t.{suffix}"), write(f"data/{copy.format(suffix)}")
    Path(f"data/t.{suffix}.gz").write_bytes(gzip.compress(b"x\n1\n2\n"))
    assert sum(truebin.histogram("data")["counts"]) == 2
    assert f"'{copy.format(suffix)}'" in truebin.notes


def test_files_that_only_look_like_copies_are_counted(truebin):
    write("data/t.csv"), write("data/t (1).csv", "x\n3\n4\n"), write("data/very_old.csv")
    write("logs/app.log"), write("logs/app.log.1")
    assert [sum(truebin.histogram(folder)["counts"]) for folder in ("data", "logs")] == [6, 4]


@pytest.mark.parametrize(
    "log",
    ["_delta_log/0.json", ".hoodie/x", "_spark_metadata/0", "metadata/00001-a.metadata.json"],
)
def test_a_table_whose_log_decides_is_refused_from_above_and_from_within(truebin, log):
    write(f"lake/table/{log}", "{}"), write("lake/table/data/day=1/a.csv")
    for folder in ("lake", "lake/table", "lake/table/data", "lake/table/data/day=1"):
        assert "tells which of its files count" in truebin.refusal(folder)
    assert sum(truebin.histogram("lake/table/data/day=1/a.csv")["counts"]) == 2


def test_a_model_is_read_from_its_folder_or_its_index_without_its_config(truebin):
    write("model/config.json", '{"layers": 2}')
    shards = {"a": "1.safetensors", "b": "2.safetensors"}
    for name, shard in shards.items():
        save_file({name: np.arange(3.0)}, f"model/{shard}")
    assert list(truebin.histograms("model")) == ["a", "b"]
    assert "left out 'config.json'" in truebin.notes
    save_file({"a": np.ones(9)}, "model/whole.safetensors")
    index = write("model/model.safetensors.index.json", json.dumps({"weight_map": shards}))
    for argument in ("model", index):
        assert [sum(one["counts"]) for one in truebin.histograms(argument).values()] == [3, 3]
    write(index, json.dumps({"weight_map": {"a": "../1.safetensors"}}))
    assert "outside its folder" in truebin.refusal(index)
    write(index, json.dumps({"weight_map": {"a": "3.safetensors"}}))
    assert "3.safetensors: No such file" in truebin.refusal(index)
