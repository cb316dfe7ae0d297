"""Tables as people save them."""

import codecs
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from command_reference import expected, slots

from truebin._cli import run
from truebin._cli.counting.tally import Tally
from truebin._cli.text import stream

DELAYS = np.array([2, -4, 1301, 0, 33, 12000, -43])
PRICES = np.array([1234.5, 12.25, 0.3, 98765.75, 7.125, -1000.5, np.nan])
NOTES = ["café", "x", "late, very", 'a 5" disk', "two\nlines", "a;b|c", ""]


def table(delimiter=",", number=str, quote_all=False, header=("delay", "price", "note")):
    def quoted(cell):
        needs_it = quote_all or any(
            letter in cell for letter in f'"\n{delimiter.strip() or delimiter}'
        )
        return '"' + cell.replace('"', '""') + '"' if needs_it else cell

    rows = [
        (number(delay), "" if np.isnan(price) else number(price), note)
        for delay, price, note in zip(DELAYS.tolist(), PRICES.tolist(), NOTES, strict=True)
    ]
    return "".join(delimiter.join(map(quoted, row)) + "\n" for row in [header, *rows] if row)


def marked(thousands, decimal):
    return lambda number: f"{number:,}".translate({ord(","): thousands, ord("."): decimal})


def with_row(text, row, after=1):
    lines = text.split("\n")
    return "\n".join([*lines[:after], row, *lines[after:]])


CLEAN = table()
SAVED = {
    "clean": CLEAN,
    "semicolons": table(";"),
    "tabs": table("\t"),
    "bars": table("|"),
    "a space after each comma": table(", "),
    "all quoted": table(quote_all=True),
    "spaces before quotes": table(", ", quote_all=True),
    "decimal commas": table(";", marked("", ",")),
    "quoted decimal commas": table(",", marked("", ",")),
    "thousands commas": table(",", marked(",", ".")),
    "thousands points": table(";", marked(".", ",")),
    "thousands points between tabs": table("\t", marked(".", ",")),
    "thousands apostrophes": table(";", marked("'", ".")),
    "narrow spaces": table(";", marked("\u202f", ",")),
    "no-break spaces in a code page": table(";", marked("\u00a0", ",")).encode("cp1252"),
    "plus and typographic minus": table(number=lambda n: f"{n:+}".replace("-", "\u2212")),
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "UTF-16": table("\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "title": f"Flights, New York\n\n{CLEAN}",
    "padded title": f"Flights;;\n;;\n{table(';')}",
    "export details": f"Exported,2024-01-31,\nRows,7,\n\n{CLEAN}",
    "comments": "# made by hand\n" + with_row(CLEAN, "# a pause", 3),
    "group names": f"times,,other\n{CLEAN}",
    "units": with_row(CLEAN, "min,[$],"),
    "Excel's hint": f"sep=;\n{table(';')}",
    "empty rows": with_row(with_row(CLEAN, "", 3), "  ", 2) + ",,\n,,\n\n",
    "footnote": f"{CLEAN}\nSource: BTS\n",
    "a delimiter after each row": CLEAN.replace("x\n", "x,\n").replace("note", "note,"),
    "spaces and case in names": table(header=(" Delay ", "PRICE ", "note")),
    "stray quote": CLEAN.replace('"a 5"" disk"', 'a 5" disk'),
}


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(stream, "FIRST_BYTES", 40)
    monkeypatch.setattr(stream, "CHUNK_BYTES", 23)


def write(content, name="t.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("form", SAVED)
def test_a_saved_table_gives_the_counts_of_its_numbers(truebin, request, form, chunked):
    if chunked:
        request.getfixturevalue("small_chunks")
    flags = ["-c", "delay", "-c", "price", "--threads", 3]
    if chunked and "thousands" in form:  # The first rows alone do not show the mark.
        flags += ["--decimal", "," if "points" in form else "."]
    delay, price = truebin.histograms(write(SAVED[form]), *flags).values()
    assert (delay["dtype"], price["dtype"]) == ("int64", "float64")
    assert (slots(delay), slots(price)) == (expected(DELAYS), expected(PRICES))
    assert [*price["edges"][::20], *delay["edges"][::20]] == [-1000.5, 98765.75, -43, 12000]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1.5\n-2\n\n7", {"values": [1.5, -2, 7]}),
        ("42", {"values": [42]}),
        ("100 200 300\n", {"values": [100, 200, 300]}),
        ("1, 2.5, 3,\n", {"values": [1, 2.5, 3]}),
        ("1 2 3\n4\t5\n", {"values": [1, 2, 3, 4, 5]}),
        ("1,5\n2\n3,25\n", {"values": [1.5, 2, 3.25]}),
        ("size\n1,5\n2,5\n", {"size": [1.5, 2.5]}),
        ("file size\n1 234\n56\n", {"file size": [1234, 56]}),
        ("Sizes of some files\nsize\n1\n2\n", {"size": [1, 2]}),
        ("Report\nx\n1\n2\n", {"x": [1, 2]}),
        ("a,b\n1,5\n2,7\n", {"a": [1, 2], "b": [5, 7]}),
        ("1.5,5\n2,7\n", {"column1": [1.5, 2], "column2": [5, 7]}),
        ("1,5;2,5\n3,5;4\n", {"column1": [1.5, 3.5], "column2": [2.5, 4]}),
        ("UA,1\nAA,NA\nB6,3\n", {"column2": [1, np.nan, 3]}),
        ("Flights\n\nUA,1\nAA,2\n", {"column2": [1, 2]}),
        ("# x y\n 1.0   2e0\n-3.0  4e0 \n# end\n", {"x": [1.0, -3], "y": [2.0, 4]}),
        ("name  size\nab  1\ncd  25\n", {"size": [1, 25]}),
        (",x\n0,1.5\n1,2.5\n", {"column1": [0, 1], "x": [1.5, 2.5]}),
        (",0,1\n0,3,4\n1,5,9\n", {"column1": [0, 1], "0": [3, 5], "1": [4, 9]}),
        ("x,x,X\n1,2,3\n4,6,9\n", {"x": [1, 4], "x#2": [2, 6], "X": [3, 9]}),
        ("tags,n\na|b,1\nc|d,2\n", {"n": [1, 2]}),
        ('"a\nb",c\n1,TRUE\n2,false\n', {"a b": [1, 2], "c": [True, False]}),
        ("x;y\n1.234;1\n2.5;2\n", {"x": [1.234, 2.5], "y": [1, 2]}),
        ('x\n"1,23,456"\n7\n', {"x": [123456, 7]}),
        ("#2031 survey\nx,y\n1,2\n#3,4\n5,6\n", {"x": [1, 5], "y": [2, 6]}),
        ("#1 run\n1 2\n#3 4\n5 6\n", {"column1": [1, 5], "column2": [2, 6]}),
        ("1\n#2\n3\n#N/A\n", {"values": [1, 3, np.nan]}),
        ("1 2 3\n#4 5\n6 7\n", {"values": [1, 2, 3, 6, 7]}),
        ("# remark\n" * 300 + "x\n1\n2\n", {"x": [1, 2]}),
        ("#id,v\n1,2\n3,4\n", {"#id": [1, 3], "v": [2, 4]}),
        ("colour,n\n#ff0000,3\n#00ff00,4\n", {"n": [3, 4]}),
        ("#f00,3\nred,4\n# gone,9\nblue,5\n", {"column2": [3, 4, 5]}),
        ('x,n\n1,"a\n# b"\n2,d\n#3,e\n', {"x": [1, 2]}),
        ("5 km,10 km\n1,2\n3,4\n", {"5 km": [1, 3], "10 km": [2, 4]}),
        ("a,b\n(1),(2)\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("x\n(4.00)\n5\n", {"x": [-4.0, 5]}),
        ("weight\n12 kg\n13 kg\n", {"weight": [12, 13]}),
        ("$1,200.50\n$3.00\n", {"values": [1200.5, 3]}),
        ("id,version,n\nA1,1.2.10,1\nA2,1.3.11,2\n", {"n": [1, 2]}),
        ("Exported,31.01.2031,\nRows,7,\n\ns,b,t\nu,2,v\nw,5,x\n", {"b": [2, 5]}),
        ("gpu use [%], name\n5 %, A 1\n[N/A], B 2\n7 %, C 3\n", {"gpu use [%]": [5, np.nan, 7]}),
        ("\x1b[31mx,y\n1,a\n2,b\n\x1a", {"\x1b[31mx": [1, 2]}),
    ],
)
def test_plain_numbers_and_odd_headers_are_recognised(truebin, text, columns):
    found = truebin.histograms("-", stdin=text.encode())
    assert list(found) == list(columns)
    for name, values in columns.items():
        bounds = [np.nanmin(values), np.nanmax(values)] if len(values) > 1 else [41.5, 42.5]
        assert (found[name]["edges"][::20], slots(found[name])) == (
            bounds,
            expected(values, bounds),
        )


@pytest.mark.parametrize(
    ("text", "words", "flags", "values"),
    [
        ('x,y\n5,a\n"1,234",b\n', "row 3, column 'x'", ["--decimal", "."], [5, 1234]),
        ('x,y\n5,a\n"1,234",b\n', "row 3, column 'x'", ["--decimal", ","], [5, 1.234]),
        ("x;y\n1.234;a\n5;b\n", "row 2, column 'x'", ["--decimal", ","], [1234, 5]),
        ("1,5\n2,7\n", "row 1", ["--decimal", ","], [1.5, 2.7]),
        ("1,5\n2,7\n", "row 1", ["--delimiter", ","], [1, 2]),
        ("12\n1 234\n", "row 2", ["--delimiter", "tab"], [12, 1234]),
        ("land,2019,2020\nA,1,7\nB,3,2\n", "row 1", ["--header", "1"], [1, 3]),
        ("land,2019,2020\nA,1,7\nB,3,2\n", "row 1", ["--header", "0"], [2019, 1, 3]),
    ],
)
def test_what_is_ambiguous_names_its_place_and_the_flag_that_settles_it(
    truebin, text, words, flags, values
):
    message = truebin.refusal(write(text))
    assert f"t.csv: {words}" in message
    assert " ".join(flags) in message
    first, *_ = truebin.histograms("t.csv", *flags).values()
    assert (first["edges"][::20], slots(first)) == ([min(values), max(values)], expected(values))


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    "cell", ["oops", "#DIV/0!", "12 kg", "0x10", "1.2.3", '"2,5"', "1_000", "(4", "2013-01-01"]
)
@pytest.mark.parametrize("whole", [True, False])
def test_a_cell_that_is_no_number_is_named_by_file_row_and_column(truebin, cell, whole):
    rows = ["Title", "", "n,x,note", *["1,2,a" if whole else "1,2.5,a"] * 20]
    rows += ["", '1,2,"b', 'c"', ",,", f"1,{cell},d", "1,2,e"]
    if whole and "," in cell:
        rows[5] = "1,0.5,a"
    message = truebin.refusal(write("\r\n".join(rows)), "--threads", 2, "-c", "x")
    assert f"t.csv: row 28, column 'x': '{cell.strip(chr(34))}' is no number" in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\na,oops\nb,1\nc,2\n", "row 2, column 'y': 'oops'"),
        ("1\n2\noops\n3\n", "row 3, column 'values': 'oops'"),
        ("1 2 3\n4 oops\n5 6\n7 8 9 1\n", "row 2, column 'values': 'oops'"),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "row 3: it has 3 cells"),
        ("x,y\n1,2\n3\n4,5\n6,7\n", "row 3: it has 1 cell"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8", "row 4: it has 2 cells"),
        ("x,y\n1,2\nab;4\n5,6\n7,8\n", "row 3: it has 1 cell"),
        ('x,y\n1,a\n2,"b\n3,c\n', "row 3: a quote is opened"),
        ('x,y\n1,a\n2,"b\n3,c\n4,"d\n5,e\n', "row 3: a quote is opened"),
        ("t\n2013-01-31\n2013-02-30\n", "row 3, column 't': '2013-02-30' is no ISO date"),
        ("t\n2013-01-31T10:00Z\n2013-01-31T11:00\n", "row 3, column 't'"),
        ("day\n32/01/2013\n", "row 2, column 'day': '32/01/2013' is no number or time"),
        ("\n \n", "empty"),
    ],
)
def test_a_damaged_table_is_refused_with_its_row(truebin, text, words):
    assert words in truebin.refusal(write(text))


def test_every_spelling_of_missing_is_counted_and_leaves_integers_whole(truebin):
    missing = ["", " ", '""', "NA", "na", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "-nan", "NULL"]
    missing += ["None", "-", "?", ".", "\\N", " NA "]
    found = truebin.histogram(write("s,x\n" + "".join(f"a,{c}\n" for c in [*missing, 1, 2])))
    assert (found["dtype"], found["missing"], sum(found["counts"])) == ("int64", len(missing), 2)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("x\n1\n\n2\n", "skipped 1 empty row"),
        ("x,y\n1,2\n,\n3,4\n", "skipped 1 empty row"),
        ("x,y\n1,2\n3,4\na pause\n5,6\n", "skipped 1 line of plain text, from row 4 on"),
        ("x,y\n1,2\n3,4\n5,6\nthe end\n", "left out row 5 below the table: 'the end'"),
        ("x\n1\n2*\n3\n", "1 number counted without a mark"),
        ("lap\n1:30\n25:10\n", "is read as minutes and seconds"),
        ("date\n45294\n45297\n", "--dates serial"),
        ("s,x\na,1\nb,2\nTotal,3\n", "left out row 4 that sums up the table: 'Total 3'"),
        ("x,y\n1,$2\n3,€4\n", "'€4' has a unit that the other cells do not share"),
        ("x,y\n1,31/01/49\n", "the years of column 'y' are taken as 1969 to 2068"),
        ("s,x\n#f00,1\nred,2\n", "rows that begin like '#1' are counted"),
        ("x\n9007199254740993\n0.5\n", "rounded to float64"),
        ("x\n18446744073709551615\n-1\n", "rounded to float64"),
        ("größe\n1\n".encode("cp1252"), "--encoding"),
    ],
)
def test_what_is_skipped_or_rounded_is_said(truebin, text, note):
    truebin.output(write(text))
    assert note in truebin.notes


def test_a_delimiter_after_each_row_makes_no_column_unless_a_value_follows_it(truebin):
    assert list(truebin.histograms(write("x,y,\n1,,\n2,,\n"))) == ["x", "y"]
    assert list(truebin.histograms(write("x,\n" + "1,\n" * 50_000 + "2,3\n"))) == ["x", "column2"]


def test_a_bad_first_cell_does_not_make_text_of_a_column_with_long_rows(truebin):
    rows = "".join(f"{cell},{'a' * 40_000}\n" for cell in ["oops", 1, 2, 3])
    assert "row 2, column 'x': 'oops' is no number;" in truebin.refusal(write(f"x,y\n{rows}"))


def test_names_are_read_in_the_code_page_that_is_given(truebin):
    write("цена;b\n1;x\n".encode("cp1251"))
    assert list(truebin.histograms("t.csv", "--encoding", "cp1251", "-c", "ЦЕНА")) == ["цена"]
    assert "--encoding" in truebin.refusal("t.csv", "--encoding", "ascii")


@pytest.mark.parametrize("bounds", [None, (0, 42)])
def test_a_first_decimal_after_a_million_integers_makes_all_of_them_floats(truebin, bounds):
    whole = np.arange(43)
    write("x\n" + "".join(f"{n}\n" for n in whole) * 25_000 + "20.5\n")
    found = truebin.histogram("t.csv", "-b", 38, *(["-r", *bounds] if bounds else []))
    wanted = 25_000 * np.array(expected(whole * 1.0, bins=38)) + expected([20.5], (0, 42), 38)
    assert (found["dtype"], slots(found)) == ("float64", wanted.tolist())


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("room", [0, 500, 2**20])
def test_the_second_pass_is_the_same_from_disk_and_from_the_text(truebin, monkeypatch, room):
    monkeypatch.setattr(run, "MOST_KEPT_BYTES", room)
    write("x;w;late\n" + "".join(f"{n};2;\n" for n in range(50)) + "7,5;0,25;3\n")
    found = truebin.histograms("t.csv", "--weights", "w", "-b", 2)
    assert found["x"]["counts"] == [25 * 2 + 0.25, 25 * 2]
    assert (found["late"]["dtype"], slots(found["late"])) == ("int64", [0, 0, 0.25, 0, 100])


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(("start", "dtype"), [(2**53, "int64"), (2**63 - 10, "uint64")])
def test_integers_stay_exact_beyond_2_to_the_53(truebin, start, dtype):
    values = np.array([start + step for step in range(21)], dtype)
    write("x\n" + "".join(f"{value}\n" for value in values) + "NA\n")
    found = truebin.histogram("t.csv", "-b", 10, "-r", start + 1, start + 11)
    assert (found["dtype"], slots(found)) == (dtype, [1, *[1] * 9, 2, 9, 1])
    assert truebin.histogram("t.csv")["counts"] == [*[1] * 19, 2]


@pytest.mark.usefixtures("small_chunks")
def test_iso_times_are_binned_in_the_finest_unit_that_occurs(truebin):
    write(
        "t\n" + "2013-01-01\n" * 9 + "NA\n2013-01-02 00:00\n2013-01-01T23:59:59.999\n2013-01-03\n"
    )
    found = truebin.histogram("t.csv", "-b", 2)
    assert (found["dtype"], slots(found)) == ("datetime64[ms]", [0, 10, 2, 0, 1])
    assert found["edges"] == [f"2013-01-0{day}T00:00:00.000" for day in (1, 2, 3)]


def test_times_with_zones_and_their_bounds_meet_in_utc(truebin):
    write("t\n2013-01-01T23:30:00-01:00\n2013-01-02 00:30:00 +0100\n2013-01-02 01:00:00 UTC\n")
    found = truebin.histogram("t.csv", "-b", 2, "-r", "2013-01-01T00Z", "2013-01-03T02:00+02:00")
    assert slots(found) == [0, 1, 2, 0, 0]


def test_a_bound_may_be_finer_than_the_dates(truebin):
    write("day\n2013-01-01\n2013-01-02\n2013-01-03\n")
    found = truebin.histogram("t.csv", "-b", 2, "-r", "2013-01-01T12:00", "2013-01-03T12:00")
    assert slots(found) == [1, 1, 1, 0, 0]
    assert "holds times" in truebin.refusal("t.csv", "-r", 0, 1)


@pytest.mark.usefixtures("small_chunks")
def test_one_search_finds_the_late_decimal_marks_of_all_columns(truebin, monkeypatch):
    """Each column's first fraction lies in a chunk of its own, as in a sparse matrix."""
    values = np.zeros((120, 12))
    values[np.arange(5, 120, 10), np.arange(12)] = 1.5
    rows = [";".join("1,5" if one else "0" for one in row) for row in values]
    write("\n".join([";".join("abcdefghijkl"), *rows]))
    openings, chunks = [], stream.Text.chunks
    monkeypatch.setattr(stream.Text, "chunks", lambda *given: openings.append(1) or chunks(*given))
    found = truebin.histograms("t.csv", "-b", 2)
    assert [one["counts"] for one in found.values()] == [[119, 1]] * 12
    assert len(openings) == 3  # For the first cells, the search, and the pass.


def test_ten_times_the_columns_are_read_in_no_more_chunks(truebin, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 2**14)
    monkeypatch.setattr(stream, "FIRST_BYTES", 2**12)
    blocks, add = Counter(), Tally.__call__
    monkeypatch.setattr(
        Tally, "__call__", lambda one, *rest: blocks.update([one]) or add(one, *rest)
    )
    most = []
    for columns in (127, 1270):
        blocks.clear()
        write((",".join(["1.5"] * columns) + "\n") * 300)
        found = truebin.histograms("t.csv", "-b", 2, "-r", 0, 2)
        assert [one["counts"] for one in found.values()] == [[0, 300]] * columns
        most.append(max(blocks.values()))
    assert most[1] <= most[0]
