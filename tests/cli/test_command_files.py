"""The files that people really have: awkward tables, workbooks and folders."""

import datetime
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from command_reference import expected, slots
from pyarrow import parquet

from truebin._cli.readers import workbook
from truebin._cli.text import stream

FILES = Path(__file__).with_name("files")
EXPECTED = json.loads((FILES / "expected.json").read_text(encoding="utf-8"))
TIMES = [
    datetime.datetime(2031, *parts) for parts in [(1, 5, 0, 5), (3, 2, 12, 0), (9, 25, 17, 30)]
]
AMOUNTS = [1204.5, -30.25, 4.0]


def write(text, name="t.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def column(cells, delimiter=","):
    return write(f"n{delimiter}x\n" + "".join(f'1{delimiter}"{cell}"\n' for cell in cells))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(stream, "FIRST_BYTES", 40)
    monkeypatch.setattr(stream, "CHUNK_BYTES", 23)


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["file"])
def test_an_awkward_file_gives_its_counts_or_names_the_flag_that_does(truebin, case):
    arguments, flags = [FILES / case["file"], *case["arguments"]], case.get("or_with")
    status, _, message = truebin(*arguments, "--json")
    if status:
        assert any(flag in message for flag in flags if flag.startswith("--")), message
    for more in [[]] * (not status) + [flags] * bool(flags):
        found = truebin.histograms(*arguments, *more).values()
        wanted = {key: case[key] for key in ("edges", "counts", "above") if key in case}
        assert wanted in [{key: one[key] for key in wanted} for one in found]


@pytest.mark.parametrize(
    "spelling",
    [
        "%d.%m.%Y %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %I:%M:%S%p",
        "%m-%d-%Y, %H:%M",
        "%Y/%m/%d %H:%M",
        "%Y.%m.%d %H:%M:%S",
        "%d-%b-%y %H:%M",
        "%d%b%Y:%H:%M:%S",
        "%d %B %Y %H:%M",
        "%B %d, %Y at %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%d/%b/%Y:%H:%M:%S +0000",
    ],
)
@pytest.mark.usefixtures("small_chunks")
def test_dates_in_any_spelling_give_the_counts_of_iso_ones(truebin, spelling):
    """Only the last, which lies in a later chunk, settles the order of day and month."""
    clean = truebin.histogram(column([*TIMES[:2] * 3, "", TIMES[2]]), "-c", "x")
    cells = [one.strftime(spelling) for one in TIMES]
    unpadded = [re.sub(r"(?<![\d:+])0(?=\d)", "", cell) for cell in cells]
    if spelling.endswith(("GMT", "+0000")):
        clean["zone"] = "UTC"
    assert clean["edges"][::20] == ["2031-01-05T00:05:00", "2031-09-25T17:30:00"]
    for own in (cells, unpadded)[: 1 if "%d%b" in spelling else 2]:
        assert truebin.histogram(column([*own[:2] * 3, "n/a", own[2]]), "-c", "x") == clean


def test_dates_that_no_cell_settles_are_named_and_never_guessed(truebin):
    file = column(["01/02/2031", "03/04/2031"])
    assert "row 2, column 'x': '01/02/2031' may be" in truebin.refusal(file, "-c", "x")
    assert list(truebin.histograms(file)) == ["n"]
    assert "--dates dmy" in truebin.notes
    for order, edges in (("dmy", ["02-01", "04-03"]), ("mdy", ["01-02", "03-04"])):
        found = truebin.histogram(file, "-c", "x", "-b", 1, "--dates", order)
        assert found["edges"] == [f"2031-{edge}" for edge in edges]
    mixed = column(["25/01/2031", "26/01/2031", "01/27/2031"])
    assert "row 4, column 'x'" in truebin.refusal(mixed, "-c", "x")


@pytest.mark.parametrize(
    "cells",
    [
        ["$1,204.50", "-$30.25", "$4"],
        ["$ 1,204.50", "$ (30.25)", "$ 4.00"],
        ["£1204.5", "(£30.25)", "£4"],
        ["1,204.50", "(30.25)", "4"],
        ["1,204.50", "30.25-", "4"],
        ["1204.5*", "-30.25 (p)", "4[1]"],
        ["\uff11\uff12\uff10\uff14\uff0e\uff15", "-30.25", "\uff14"],
        ["1.204,50 €", "(30,25 €)", "4,00\u00a0€"],
        ["R$ 1.204,5", "R$ -30,25", "R$ 4"],
        ["CHF 1'204.50", "CHF \u221230.25", "CHF 4"],
        ["1204.5%", "-30.25%", "+4%"],
        ["1.2045e3 km/h", "-30.25 km/h", "4 km/h"],
        ["1204.5°C", "-30.25°C", "4°C"],
        ["kg 1204.5", "kg -30.25", "kg 4"],
    ],
    ids=lambda cells: ascii(cells[1]),
)
@pytest.mark.parametrize("delimiter", ",;")
def test_a_shared_sign_or_unit_is_dropped_and_brackets_are_a_minus(truebin, cells, delimiter):
    found = truebin.histogram(column([*cells, "-"], delimiter), "-c", "x")
    assert (found["edges"][::20], slots(found)) == ([-30.25, 1204.5], expected([*AMOUNTS, np.nan]))


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("late", ["500 g", "500", "5 kg each"])
def test_a_late_cell_in_another_unit_leaves_its_column_out_by_name(truebin, late):
    file = column(["1 kg", "0", *["2 kg"] * 20, late])
    assert f"row 24, column 'x': '{late}'" in truebin.refusal(file, "-c", "x")
    assert truebin.histogram(file, "-b", 1, "-r", 0, 2)["counts"] == [23]
    assert "not numeric: 'x'" in truebin.notes


def test_files_in_different_currencies_are_not_joined(truebin):
    files = write("x\n$1\n$2\n", "a.csv"), write("x\n€1\n€2\n", "b.csv")
    assert "is in '€'" in truebin.refusal(*files)
    assert "int64 in $" in truebin.output("a.csv")


@pytest.mark.usefixtures("small_chunks")
def test_skip_bad_says_how_many_rows_and_cells_it_has_passed_over(truebin):
    rows = "1.5,2031-01-01,true\n" * 3 + "oops,soon,maybe\n1,2\n3,4,5,6\n"
    found = truebin.histograms(
        write("x,t,b\n" + rows * 5 + rows[:20]), "--skip-bad", "--threads", 3
    )
    assert [(sum(one["counts"]), one["missing"]) for one in found.values()] == [(16, 5)] * 3
    assert "skipped 10 bad rows" in truebin.notes
    assert truebin.notes.count("5 unreadable cells") == 3


def test_missing_takes_cells_labels_and_numbers_as_each_type_holds_them(truebin):
    flags = ["--missing", "-99.99", "--missing", "gone", "-b", 1]
    found = truebin.histogram(column([1, "-99.990", " gone ", -99.99, 3]), "-c", "x", *flags)
    assert (found["edges"], slots(found)) == ([1, 3], [0, 2, 0, 3])
    table = {"x": np.float32([1, -99.99, 3]), "s": ["a", "gone", "a"]}
    parquet.write_table(pa.table(table), "t.parquet")
    x, s = truebin.histograms("t.parquet", "-c", "x", "-c", "s", *flags).values()
    assert (x["edges"], x["missing"], s["labels"], s["missing"]) == ([1, 3], 1, ["a"], 1)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(("rows", "ends"), [("20:40", [20, 40]), (":9", [2, 9]), ("95:", [95, 99])])
def test_rows_are_the_lines_of_the_file(truebin, rows, ends):
    write("x\n" + "".join(f"{n}\n" for n in range(2, 100)))
    write("\n" + "".join(f'{{"x": {n}}}\n' for n in range(2, 100)), "t.jsonl")
    for arguments in (["t.csv"], ["t.csv", "--header", 1, "-c", "x"], ["t.jsonl"]):
        found = truebin.histogram(*arguments, "--rows", rows, "-b", 1)
        assert (found["edges"], found["counts"]) == (ends, [ends[1] - ends[0] + 1])


def test_text_beyond_an_ascii_start_is_utf_8_and_stray_bytes_stay_apart(truebin):
    Path("t.csv").write_bytes(b"s,x\n" + b"a,1\n" * 40_000 + b"caf\xc3\xa9,1\n\xe9,1\n\xe8,1\n")
    assert truebin.histogram("t.csv", "-c", "s")["labels"] == ["\\xe8", "\\xe9", "a", "café"]


def write_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for place, value in cells.items():
            sheet[place] = value
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_workbook_gives_its_sheet_with_a_table_or_the_one_that_is_named(truebin):
    data = {"B1": "Sales", "B3": "when", "C3": "x", "D3": 'a\t"note"'}
    for row, (time, amount) in enumerate(zip(TIMES, [1.234, 2.345, 4], strict=True), 4):
        data |= {f"B{row}": time, f"C{row}": amount, f"D{row}": "two\nlines"}
    file = write_workbook(About={"A1": "words"}, Data=data, More={"A1": "y", "A2": 1, "A3": "?!"})
    found = truebin.histograms("-", "-b", 2, stdin=Path(file).read_bytes())
    assert {name: one["edges"][::2] for name, one in found.items()} == {
        "when": ["2031-01-05T00:05:00", "2031-09-25T17:30:00"],
        "x": [1.234, 4],
    }
    assert "sheet 'Data' is read; --sheet chooses among 'About', 'More'" in truebin.notes
    assert "row 3, column 'y'" in truebin.refusal(file, "--sheet", "more")
    assert "there are 'About', 'Data', 'More'" in truebin.refusal(file, "--sheet", "Other")


def test_a_workbook_beyond_its_limits_is_refused(truebin, monkeypatch):
    assert "limit" in truebin.refusal(write_workbook(Far={"A1": 1, "XFD1048576": 2}))
    with zipfile.ZipFile(write_workbook(Near={"A1": 1})) as archive:
        size = sum(part.file_size for part in archive.infolist())
    monkeypatch.setattr(workbook, "MOST_BYTES", size - 1)
    assert f"it unpacks to {size:,} bytes, but the limit" in truebin.refusal("t.xlsx")


def test_a_sheet_is_chosen_by_the_names_asked_for_and_never_for_listing_the_others(truebin):
    def sheet(name, rows):
        return {"A1": name} | {f"A{row + 2}": row for row in range(rows)}

    index = {"A1": "No", "B1": "Sheet"} | {"A2": 1, "B2": "Old", "A3": 2, "B3": "New"}
    file = write_workbook(Index=index, Old=sheet("x", 5), New=sheet("y", 7))
    assert list(truebin.histograms(file)) == ["x"]
    assert sum(truebin.histogram(file, "-c", "y")["counts"]) == 7
    assert list(truebin.histograms(write_workbook(Key=sheet("x", 2), Data=sheet("y", 9)))) == ["y"]


def test_an_error_in_a_sheet_is_a_missing_value(truebin):
    file = write_workbook(Data={"A1": "x", "A2": 1, "A3": "#N/A", "A4": "#DIV/0!", "A5": 3})
    assert slots(truebin.histogram(file, "-b", 1)) == [0, 2, 0, 2]
