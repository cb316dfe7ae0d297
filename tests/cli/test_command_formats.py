"""Parquet, Arrow, JSON Lines, compression and standard input."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from command_reference import expected, slots
from pyarrow import csv, parquet
from safetensors.numpy import save_file

from truebin._cli.readers import parquet as parquet_reader
from truebin._cli.text import documents, stream

VALUES = np.concatenate([np.arange(-30, 300) / 10, [np.nan] * 3])
TABLE = pa.table({"x": pa.array(VALUES, from_pandas=True), "label": ["a"] * len(VALUES)})


def write_arrow(table, path, new=pa.ipc.new_file, compression=None):
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as file:
        file.write_table(table, max_chunksize=101)


def write_json_lines(records, path="x.jsonl"):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("x", content)
    return archive.getvalue()


WRITERS = {
    "x.npy": lambda path: np.save(path, VALUES),
    "x.npz": lambda path: np.savez(path, x=VALUES),
    "x.safetensors": lambda path: save_file({"x": VALUES}, path),
    "x.parquet": lambda path: parquet.write_table(TABLE, path, row_group_size=50),
    "x.arrow": lambda path: write_arrow(TABLE, path),
    "x.feather": lambda path: write_arrow(TABLE, path, compression="lz4"),
    "x.arrows": lambda path: write_arrow(TABLE, path, pa.ipc.new_stream),
    "x.csv": lambda path: csv.write_csv(TABLE, path),
    "x.tsv": lambda path: csv.write_csv(TABLE, path, csv.WriteOptions(delimiter="\t")),
    "x.jsonl": lambda path: write_json_lines(TABLE.to_pylist(), path),
    "x.json": lambda path: Path(path).write_text(json.dumps(TABLE.to_pylist(), indent=1)),
    "x.txt": lambda path: np.savetxt(path, VALUES),
}
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "lz4": lambda content: pa.compress(content, "lz4", asbytes=True),
    "zip": zipped,
}
COLUMNAR = {"x.parquet": parquet.write_table, "x.arrow": write_arrow}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream, "FIRST_BYTES", 100)
    monkeypatch.setattr(stream, "CHUNK_BYTES", 500)
    monkeypatch.setattr(documents, "CHUNK_BYTES", 100)
    monkeypatch.setattr(parquet_reader, "_BATCH_VALUES", 33)
    monkeypatch.setattr(parquet_reader, "_TASK_ROWS", 80)


@pytest.mark.parametrize("file", WRITERS)
def test_each_format_is_counted_by_the_rule_from_a_file_and_from_a_pipe(truebin, file):
    WRITERS[file](file)
    for flags, bounds in (([], None), (["-r", 0, 2], (0, 2))):
        found = truebin.histogram(file, *flags, "--threads", 3)
        assert slots(found) == expected(VALUES, bounds)
        piped = truebin.histogram("-", *flags, "--threads", 1, stdin=Path(file).read_bytes())
        assert piped == found | {"name": "stdin" if file == "x.npy" else found["name"]}


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("file", ["x.csv", "x.jsonl", "x.npy", "x.parquet"])
def test_compressed_files_are_read_and_cut_ones_refused(truebin, file, suffix):
    WRITERS[file](file)
    content = COMPRESSORS[suffix](Path(file).read_bytes())
    Path(f"{file}.{suffix}").write_bytes(content)
    assert slots(truebin.histograms(f"{file}.{suffix}")["x"]) == expected(VALUES)
    assert "stdin: " in truebin.refusal("-", stdin=content[:-30])


@pytest.mark.parametrize("file", list(WRITERS)[:7])
def test_a_cut_binary_file_is_refused_by_name(truebin, file):
    WRITERS[file](file)
    Path(file).write_bytes(Path(file).read_bytes()[:-100])
    assert truebin.refusal(file).startswith(f"truebin: {file}: ")


def test_series_of_one_name_in_several_files_are_one_data_set(truebin):
    Path("a.csv").write_text("Dep Delay,only\n0,1\n21,2\n")
    parquet.write_table(pa.table({"dep_delay": np.float32([21, 42])}), "b.parquet")
    found = truebin.histograms("a.csv", "b.parquet", "-b", 38)
    parts = (np.array([0, 21]), np.float32([21, 42]))
    assert list(found) == ["Dep Delay", "only"]
    assert (
        slots(found["Dep Delay"]) == sum(np.array(expected(p, (0, 42), 38)) for p in parts).tolist()
    )
    truebin.output("a.csv", "b.parquet", "-c", "only")
    assert "b.parquet: it has no column that is drawn" in truebin.notes
    Path("c.csv").write_text("dep delay\nlate\n")
    assert "c.csv: row 2" in truebin.refusal("a.csv", "c.csv")


@pytest.mark.parametrize("file", COLUMNAR)
def test_nested_encoded_and_decimal_columns_give_their_numbers(truebin, file):
    columns = {
        "point": [{"x": 1, "tag": "a", "ys": [1.0]}, None, {"x": 3, "tag": "b", "ys": [4.0, None]}],
        "rows": [[1, 2], None, [2, 2, 4]],
        "codes": pa.array([4, None, 1]).dictionary_encode(),
        "money": pa.array([Decimal("1.99"), Decimal("2.00"), None], pa.decimal128(9, 2)),
        "flag": [True, None, False],
        "nothing": pa.nulls(3),
        "w": [10, 100, 1000],
    }
    COLUMNAR[file](pa.table(columns), file)
    found = truebin.histograms(file, "-r", 0, 4, "-b", 2, "--weights", "w")
    assert {name: [*one["counts"], one["missing"]] for name, one in found.items()} == {
        "point.x": [10, 1000, 100],
        "point.ys": [10, 1000, 1000],
        "rows": [10, 3010, 0],
        "codes": [1000, 10, 100],
        "money": [10, 100, 1000],
        "flag": [1010, 0, 100],
        "nothing": [0, 0, 1110],
    }


@pytest.mark.parametrize("file", COLUMNAR)
def test_columns_of_the_same_name_stay_apart(truebin, file):
    COLUMNAR[file](pa.table([[1, 2], [5, 9], [0, 3]], ["x", "x", "a.b"]), file)
    found = truebin.histograms(file, "-b", 1)
    assert {name: one["edges"] for name, one in found.items()} == {
        "x": [1, 2],
        "x#2": [5, 9],
        "a.b": [0, 3],
    }
    assert truebin.histogram(file, "-c", "x#2", "-b", 1)["edges"] == [5, 9]


@pytest.mark.parametrize("file", COLUMNAR)
def test_times_of_several_units_are_pooled_and_durations_take_bounds(truebin, file):
    columns = {
        "t_day": pa.array([0, 2, None], pa.date32()),
        "t_ms": pa.array([86_399_999, 86_400_000, None], pa.timestamp("ms", "Asia/Tokyo")),
        "wait": pa.array([59_999, 60_000, 120_001], pa.duration("ms")),
    }
    COLUMNAR[file](pa.table(columns), file)
    assert slots(truebin.histogram(file, "-c", "t_*", "--pool", "-b", 2)) == [0, 2, 2, 0, 2]
    waits = truebin.histogram(file, "-c", "wait", "-r", "0s", "2min", "-b", 2)
    assert (waits["edges"], slots(waits)) == ([0, 60_000, 120_000], [0, 1, 1, 1, 0])
    assert "cannot share a histogram" in truebin.refusal(file, "--pool")


def write_int96(path, **columns):
    parquet.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)
    return path


def test_sparks_end_of_time_does_not_wrap(truebin):
    file = Path(__file__).with_name("files") / "int96.parquet"
    found = truebin.histogram(file, "-b", 2, "-r", "2000-01-01", "2100-01-01")
    assert slots(found) == [0, 1, 0, 1, 0]
    edges = truebin.histogram(file, "-b", 1)["edges"]
    assert edges == ["2024-01-01T00:00:00.000000", "9999-12-31T00:00:00.000000"]
    assert "cut to microseconds" in truebin.notes


def test_int96_times_keep_their_nanoseconds_where_these_hold_them(truebin):
    far = np.array(["0001-01-01", "2000-01-01", "NaT"], "M8[us]")
    file = write_int96("x.parquet", near=np.array([1, 7, "NaT"], "M8[ns]"), far=far)
    found = truebin.histogram(file, "-c", "near", "-b", 1)
    assert found["edges"] == [f"1970-01-01T00:00:00.00000000{n}" for n in (1, 7)]
    assert (slots(found), truebin.notes) == ([0, 2, 0, 1], "")


@pytest.mark.parametrize(
    "far", ["0001-01-01", "1677-09-21T00:12:43.145224", "2262-04-11T23:47:16.854776"]
)
def test_int96_times_that_are_nested_or_in_a_later_file_do_not_wrap(truebin, far):
    if far.startswith("1677") and int(pa.__version__.partition(".")[0]) < 23:
        pytest.skip("pyarrow before 23 writes this time wrongly")
    near = np.datetime64("2000-01-01", "us")
    times = {"a.parquet": near, "b.parquet": np.datetime64(far, "us")}
    for file, time in times.items():
        write_int96(file, t=[time.item()], visits=[[{"at": time.item()}]], n=[1])
    found = truebin.histograms(*times, "-b", 2)
    for name in ("t", "visits.at"):
        assert found[name]["edges"][::2] == list(map(str, sorted(times.values())))
        assert slots(found[name]) == [0, 1, 1, 0, 0]
    assert sum(found["n"]["counts"]) == 2


def test_int96_times_that_no_unit_holds_are_refused(truebin):
    file = write_int96("x.parquet", t=pa.array([10**13], pa.timestamp("s")))
    assert "'t' has a time over 290,000 years away" in truebin.refusal(file)


NOT_UTF8 = pa.array([b"\xff", b"a"]).view(pa.string())
BESIDE_TEXT = pa.StructArray.from_arrays([pa.array([1, 3]), NOT_UTF8], ["n", "text"])


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize(
    ("odd", "edges"),
    [
        (BESIDE_TEXT, [1, 3]),
        (pa.ListArray.from_arrays([0, 1, 2], BESIDE_TEXT), [1, 3]),
        (pa.array([1, 90_000], pa.int32()).view(pa.time32("s")), [1, 90_000]),
        (pa.array([1, 999], pa.decimal128(9, 0)).view(pa.decimal128(2, 0)), [1, 999]),
        (pa.array([1, 3]).view(pa.date64()), ["1970-01-01", "1970-01-02"]),
    ],
)
def test_an_odd_value_does_not_spoil_an_arrow_file(truebin, odd, edges, new):
    write_arrow(pa.table({"x": [5, 6], "odd": odd, "label": NOT_UTF8}), "x.arrow", new)
    plain, other = truebin.histograms("x.arrow", "-b", 1).values()
    assert (plain["edges"], plain["counts"]) == ([5, 6], [2])
    assert (other["edges"], other["counts"]) == (edges, [2])


@pytest.mark.parametrize("depth", ["top", "in a struct", "in a list"])
def test_damaged_offsets_of_a_list_are_refused(truebin, depth):
    lists = pa.array([[1] * 11, None, [2] * 22, [3]])
    column = {
        "top": lists,
        "in a struct": pa.StructArray.from_arrays([lists], ["a"]),
        "in a list": pa.FixedSizeListArray.from_arrays(lists, 2),
    }[depth]
    write_arrow(pa.table({"x": column}), "x.arrow")
    content, offsets = Path("x.arrow").read_bytes(), np.int32([0, 11, 11, 33, 34]).tobytes()
    assert content.count(offsets) == 1
    damaged = np.int32([0, 2**30, 11, 33, 34]).tobytes()
    Path("x.arrow").write_bytes(content.replace(offsets, damaged))
    assert "offsets of a list are damaged" in truebin.refusal("x.arrow")


def test_wrong_parquet_statistics_do_not_change_the_result(truebin):
    values = np.array([1111.0, 2222.0, 9999.0])
    plain = {"use_dictionary": False, "compression": "none"}
    parquet.write_table(pa.table({"x": values}), "x.parquet", **plain)
    content = Path("x.parquet").read_bytes()
    changed = np.array([1111.0, -5.0, 9999.0])
    assert content.count(values.tobytes()) == 1
    Path("x.parquet").write_bytes(content.replace(values.tobytes(), changed.tobytes()))
    found = truebin.histogram("x.parquet")
    assert (found["edges"][0], slots(found)) == (-5, expected(changed))


def test_values_without_a_weight_are_left_out_and_said(truebin):
    parquet.write_table(pa.table({"x": [1, 2, 3, 99], "w": [0.5, np.nan, 2, None]}), "x.parquet")
    found = truebin.histogram("x.parquet", "--weights", "w", "-b", 2)
    assert (found["edges"], found["counts"]) == ([1, 2, 3], [0.5, 2])
    assert "left out 2 values of 'x' with no weight" in truebin.notes


def test_json_keys_may_nest_come_late_and_change_their_type(truebin):
    records = [{"n": n, "in": {"big": 2**63 + n}, "day": "2013-01-01"} for n in range(60)]
    records += [{"n": 0.5, "late": 7, "in": None}, {"n": "59", "late": float("nan"), "list": [1]}]
    found = truebin.histograms(write_json_lines(records), "-b", 59, "--threads", 2)
    assert {name: one["dtype"] for name, one in found.items()} == {
        "n": "float64",
        "in.big": "uint64",
        "day": "datetime64[D]",
        "late": "int64",
    }
    assert slots(found["n"]) == expected([*range(60), 0.5, 59], bins=59)
    assert slots(found["in.big"]) == [0, *[1] * 58, 2, 0, 2]
    assert found["late"]["missing"] == 61


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"x": "oops"}', "row 202, column 'x': 'oops' is no number"),
        ('{"x": true}', "row 202, column 'x'"),
        ('{"x": [1]}', "row 202, column 'x'"),
        ('{"x": {"y": 1}}', "row 202, column 'x'"),
        ('{"x": 1', "row 202: it is not one whole JSON object"),
        ("[1]", "row 202: it is JSON, but not an object"),
    ],
)
def test_a_bad_json_line_is_named(truebin, line, words):
    Path("x.jsonl").write_text("\n" + '{"x": 1}\n' * 200 + line + '\n{"x": 2}\n')
    assert f"x.jsonl: {words}" in truebin.refusal("x.jsonl", "-c", "x")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"[1, 2]", "a JSON document"),
        (b'{\n  "x": 1,\n  "y": [1]\n}', "a JSON document"),
        (b'{"data": [1, 2]}', "a JSON document"),
        (b"%PDF-1.4\nxref\n0 2\n0000000000 65535 f\n0000000009 00000 n\n", "no table"),
        (b"<?xml version='1.0'?>\n<a>\n1 2\n3 4\n</a>\n", "XML"),
        (b"x.csv".ljust(257, b"\0") + b"ustar".ljust(255, b"\0") + b"1\n" * 9999, "tar archive"),
        (b"P5\n8 8\n255\n" + bytes(range(0, 128, 2)), "neither text nor"),
        (np.arange(999.0).tobytes(), "neither text nor"),
        (b'[{"x": 1}, {"x": 2', "damaged after record 1"),
        (b'[{"x": 1}, {"x": "a"}, {"x": 3}]', "record 2, column 'x'"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (bytes(range(256)) * 4, "neither text nor"),
    ],
    ids=lambda given: ascii(given[:24]),
)
def test_other_content_is_refused_for_what_it_is(truebin, content, words):
    assert words in truebin.refusal("-", stdin=content)


RECORDS = [{"x": 1, "tags": [{"x": 9}]}, {"x": 2, "note": 'a "[{" b'}, {"x": 4}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        {"data": RECORDS},
        {"about": "[{ not this", "n": 3, "page": {"items": RECORDS, "next": [1, 2]}},
        {"fields": [{"x": 7}], "rows": RECORDS, "links": [{"x": 8}, {"x": 8}]},
        [{"page": 1, "x": 7}, RECORDS],
        {"pages": {"a": {"items": RECORDS[:1]}, "b": {"items": RECORDS[1:]}}},
    ],
)
def test_the_largest_array_of_records_in_a_document_is_its_table(truebin, document, indent):
    Path("x.json").write_text(json.dumps(document, indent=indent))
    found = truebin.histogram("x.json", "-c", "x", "-b", 3)
    assert (found["edges"], slots(found)) == ([1, 2, 3, 4], [0, 1, 1, 1, 0, 0])
    assert "is read" in truebin.notes


def test_the_array_with_the_names_asked_for_is_preferred_to_a_larger_one(truebin):
    Path("x.json").write_text(json.dumps({"schema": RECORDS * 9, "rows": [{"y": 8}, {"y": 9}]}))
    assert truebin.histogram("x.json", "-c", "y", "-b", 1)["edges"] == [8, 9]


def test_sheet_chooses_another_array_of_a_document(truebin):
    Path("x.json").write_text(json.dumps({"rows": RECORDS, "links": [{"x": 8}, {"x": 9}]}))
    assert truebin.histogram("x.json", "--sheet", "links", "-b", 1)["edges"] == [8, 9]
    assert "there are 'rows', 'links'" in truebin.refusal("x.json", "--sheet", "other")


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "lz4"])
@pytest.mark.parametrize("padding", [0, 4, 200_000])
def test_no_stream_of_a_compressed_file_is_lost_in_silence(truebin, suffix, padding):
    first, second = (COMPRESSORS[suffix](text) for text in (b"x\n1\n2\n", b"3\n4\n" * 500))
    whole = first + bytes(padding) + second + bytes(padding)
    if padding and suffix in ("zst", "lz4"):  # Their formats allow no padding.
        truebin.refusal("-", stdin=whole)
    else:
        assert truebin.histogram("-", "-b", 2, stdin=whole)["counts"] == [2, 1000]
    damaged = bytearray(second)
    damaged[1] ^= 0xFF
    for rest in (damaged, second[: len(second) // 2], second[:3], b"3\n4\n"):
        assert "stdin: " in truebin.refusal("-", stdin=first + bytes(padding) + rest)
