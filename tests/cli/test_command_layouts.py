"""The table is found among whatever stands around it, and each piece of advice helps."""

import csv
import random
import re
import shlex
from pathlib import Path

import openpyxl
import pytest

from truebin._cli.text import stream

NAMES = ["place", "count", "price"]
ABOVE = {
    "title": [["Sales by place"], []],
    "title without a gap": [["Sales by place in 2030"]],
    "details": [["Exported", "2031-01-05"], ["Rows", "7"], ["Made by", "an office"], []],
    "details without a gap": [["Station", "4417"], ["Height", "512"]],
    "wider row": [["LOG9", "Meadow", "4417", "Os.2.1", "512"]],
    "groups of names": [["", "Sold", ""]],
    "summary table": [["least", "most"], ["1", "9"], []],
    "table of the same shape": [["size", "low", "high"], ["small", "1", "2.5"], []],
}
UNDER_NAMES = {
    "units": [["", "pieces", "EUR"]],
    "two tiers": [["text", "[1]", "[$]"], ["", "Sum", "Sum"]],
    "gap": [[]],
}
BELOW = {
    "source": [["Source: an office"]],
    "footnotes": [[], ["Notes:"], ["1", "Some are left out."], ["2", "Others are not."]],
    "glossary": [[], ["count", "pieces sold"], ["price", "in euros"]],
    "further table": [[], ["By year"], ["year", "count", "price"], ["all", "7", "1.5"]],
    "size": [[], ["Sample size", "1200"]],
}
SUMMARIES = {
    "total": lambda counts, prices: [["Total", sum(counts), sum(prices)]],
    "total and mean": lambda counts, prices: [["Gesamt", sum(counts), sum(prices) / len(prices)]],
    "no label": lambda counts, prices: [["", sum(counts), sum(prices)]],
    "average": lambda counts, prices: [["Average", sum(counts) / len(counts), prices[0]]],
    "block": lambda counts, prices: [
        [],
        ["Min", min(counts), min(prices)],
        ["95th", max(counts), max(prices)],
    ],
}


def write_rows(rows, form):
    if form == "sheet":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell if cell != "" else None for cell in row])
        book.save("t.xlsx")
        return "t.xlsx"
    width = max(map(len, rows)) if form == "padded" else 0
    with Path("t.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter={"semicolons": ";", "tabs": "\t"}.get(form, ","))
        writer.writerows([*row, *[""] * (width - len(row))] for row in rows)
    return "t.csv"


@pytest.mark.parametrize("form", ["commas", "padded", "semicolons", "tabs", "sheet"])
@pytest.mark.parametrize("size", [4, 30, 900])
def test_a_table_is_found_among_any_surroundings_and_those_are_named(
    truebin, monkeypatch, form, size
):
    rng = random.Random(size)
    for _ in range(25 if size < 100 or form != "sheet" else 4):
        monkeypatch.setattr(stream, "SAMPLE_LETTERS", rng.choice([5000, 2**20]))
        counts = [rng.randrange(1, 500) for _ in range(size)]
        prices = [rng.randrange(1, 4000) / 4 for _ in range(size)]
        parts = [rng.choice([None, *one]) for one in (ABOVE, UNDER_NAMES, SUMMARIES, BELOW)]
        above, under, summary, below = parts
        rows = [*ABOVE.get(above, []), NAMES, *UNDER_NAMES.get(under, [])]
        rows += [[f"Town {n}", *pair] for n, pair in enumerate(zip(counts, prices, strict=True))]
        rows += [*(SUMMARIES[summary](counts, prices) if summary else []), *BELOW.get(below, [])]
        outcome = truebin(file := write_rows(rows, form), "--json")
        assert outcome.status == 0, (parts, outcome.err)
        found = truebin.histograms(file, "-b", 1)
        assert {
            name: (one["edges"], one["counts"], one["missing"]) for name, one in found.items()
        } == {
            "count": ([min(counts), max(counts)], [size], 0),
            "price": ([min(prices), max(prices)], [size], 0),
        }, parts
        for part, words in ((above, "above the table"), (summary, "up the table|below the table")):
            assert not part or re.search(words, truebin.notes), parts


def values_of(truebin, *arguments):
    """Returns the whole numbers below 100 that the first histogram holds."""
    found = truebin.histograms(*arguments, "-r", 0, 100, "-b", 100)
    first = next(iter(found.values()))
    assert first["below"] == first["above"] == 0
    return [value for value, count in enumerate(first["counts"]) for _ in range(count)]


def write(text):
    Path("t.csv").write_text(text, encoding="utf-8")
    return "t.csv"


@pytest.mark.parametrize(
    ("text", "flags", "values"),
    [
        ("s,x\nTotal,6\na,1\nb,2\nc,3\n", [], [1, 2, 3]),
        ("s,x\na,1\nb,2\nA total,3\nc,4\nd,5\nB total,9\nGrand total,12\n", [], [1, 2, 4, 5]),
        ("s,x\nm,1\nf,2\nTotal,3\nm,4\nf,5\nTotal,9\n", [], [1, 2, 4, 5]),
        ("s,x\nAnn,5\nTotal Recall,7\nBob,6\nMax,9\n", [], [5, 6, 7, 9]),
        ("s,x\na,1\nb,2\nc,3\nd,6\n", [], [1, 2, 3, 6]),
        ("s,x\na,1\nb,3\nc,8\nMin,1\nMax,8\nMean,4\n", [], [1, 3, 8]),
        ("x,y\n1,2\n3,4\nx,y\n5,6\n\nx,y\n7,8\n", [], [1, 3, 5, 7]),
        ("x,y\n1,2\n\nLater\nx,y\n5,6\n7,8\n", [], [5, 7]),
        ("x,y\n1,2\n\nu,v\n5,6\n7,8\n", ["-c", "x"], [1]),
        ("a,b,,u\n1,2,,7\n3,4,,8\n5,6,,\n7,8,,\n9,9,,\n", ["-c", "u"], [7, 8]),
        ('"x" "y"\n"a" 1 5\n"b" 2 6\n', ["-c", "x"], [1, 2]),
        ("place     x   last seen\nNew York  1   a day ago\nOslo      2   now\n", [], [1, 2]),
        (" s | x\n---+---\n a | 1\n b | 2\n(2 rows)\n", [], [1, 2]),
        ("| s | x |\n|---|---|\n| a | 1 |\n| b | 2 |\n", [], [1, 2]),
        ("team      x  conf\nOhio St   1  B10\nOregon    2  P12\n", ["-c", "x"], [1, 2]),
        (
            "   x    y    z\n   1    5    7\n   2         8\n   3    6    9\n",
            ["-c", "z"],
            [7, 8, 9],
        ),
        (
            "  Total   Peak\n   flow   flow\n      1      5\n      2      6\n",
            ["-c", "Peak flow"],
            [5, 6],
        ),
        (",May,,June,\n,Sat,Sun,Sat,Sun\na,1,2,3,4\nb,5,6,7,8\n", ["-c", "June Sun"], [4, 8]),
        ("|id  |x   |y   |\n|char|int |int |\n" + " ab     1    2\n" * 5, ["-c", "x"], [1] * 5),
        ("'x'\t'y'\n1\t5\n2\t6\n", ["-c", "y"], [5, 6]),
        ("kind n 1900.0 1905.0\ng 1 31 32\nh 2 21 22\n", [], [1, 2]),
        ("1\t5\n2 6\n3\t7\n4 8\n", [], [1, 2, 3, 4]),
        (
            "Land;Men;;Women;\n;2020;2021;2020;2021\na;1;2;3;4\nb;5;6;7;8\n",
            ["-c", "Women 2020"],
            [3, 7],
        ),
        ("land,1990,2000,2020 (p)\nA,1,7,3\nB,3,2,4\n", [], [1, 3]),
        ("s,x\na,1\nb,2\nc,6\nMean,3\nSEM,1\nCV,9\n", [], [1, 2, 6]),
        ("s,x\na,1\nb,2\nc,6\nTotal,9\nChange,2\n", [], [1, 2, 6]),
        ("s,x\nAverage,20\nGood,30\nPoor,5\n", [], [5, 20, 30]),
        ("s,x\nnone,1\nsome,3\nall,4\n", [], [1, 3, 4]),
        ("X,CH1,Start,\nSequence,Volt,-6e-3\n0,5,\n1,6,\n", ["-c", "CH1"], [5, 6]),
        ("s,x\na,5\nb,6\n\nNotes:\n1,One.\n2,Two of them.\n3,Three.\n4,Four.\n", [], [5, 6]),
        (
            "Title,CPI\nUnit,%\nOut,17-01-2024\nNotes,\n1990,8\n1991 Q1,7\n1991 Q2,6\n",
            [],
            [6, 7, 8],
        ),
        ("s,x\na,5 p\nb,6\nc,7E\nd,8\ne,9\n", [], [5, 6, 7, 8, 9]),
        ("land,2019,2020,2021 [1]\nA,1,7,3\nB,3,2,4\n", [], [1, 3]),
        ("s,x,y\n,1000,%\na,1,2\nb,3,4\n", [], [1, 3]),
        ("x y\n1 2\n3 4\n---- ----\nMean 2\n", [], [1, 3]),
        ("x y\n1 2\n3 4\n---- ----\n", [], [1, 3]),
        ("PID CMD\n1 init\n2 sh -c ls\n3 vi\n", [], [1, 2, 3]),
        ("x\n\n1\n\n2\n\n3\n\nNA\n\n4\n", [], [1, 2, 3, 4]),
        ("land,1990,2000,2015\nA,1,7,3\nB,3,2,4\n", [], [1, 3]),
        ("s,x\n" + "a,\n" * 300 + "b,1\nc,2\n", [], [1, 2]),
    ],
)
def test_totals_other_tables_and_alignment(truebin, text, flags, values):
    assert values_of(truebin, write(text), *flags) == values


def test_a_few_labels_that_are_numbers_do_not_cut_a_table_of_text(truebin):
    found = truebin.histogram(write("name,kind\na,x\nc,y\nd,x\nb,5\n"), "-c", "kind")
    assert (found["labels"], found["counts"]) == (["5", "x", "y"], [1, 2, 1])


def test_details_that_run_into_a_series_are_not_counted_as_part_of_it(truebin):
    details = "Model,C6\nSerial,J7\nTime,noon\nLUX,9\nfc,8\nCCT,7\n"
    file = write(details + "".join(f"{380 + n}nm,1\n" for n in range(12)))
    assert "may be details or data; --rows 7: leaves them out" in truebin.refusal(file)
    assert values_of(truebin, file, "--rows", "7:", "-c", "column2") == [1] * 12


def test_a_detail_does_not_pass_for_the_names_of_a_series(truebin):
    file = write("Export\nStation,4417\nHeight,12\n2024-01-01,3\n2024-01-02,4\n2024-01-03,5\n")
    assert "may be details or data; --rows 4: leaves them out" in truebin.refusal(file)
    assert values_of(truebin, file, "--rows", "4:", "-c", "column2") == [3, 4, 5]


@pytest.mark.parametrize("detail", ["Rows,7", "Rows,7,"])
def test_a_detail_with_a_number_does_not_turn_years_into_data(truebin, detail):
    file = write(f"{detail}\ncity,2019,2020\na,5,6\nb,7,8\n")
    assert "pass --header 2 for names" in truebin.refusal(file)
    assert values_of(truebin, file, "--header", 2, "-c", "2020") == [6, 8]


@pytest.mark.parametrize("names", ["land,2023", "k,1,2,3", "k,400,410,420"])
def test_numbers_that_may_be_names_are_not_counted_in_silence(truebin, names):
    file = write(names + "\n" + f"a{',0.5' * names.count(',')}\n" * 3)
    assert "pass --header 1 for names, or --header 0" in truebin.refusal(file)
    assert values_of(truebin, file, "--header", 1) == [0, 0, 0]


def test_a_first_row_of_data_may_look_like_years(truebin):
    file = write("s,a,b,c\nA,1990,2000,2010\nB,850,920,955\n")
    assert truebin.histogram(file, "-c", "a", "-b", 1)["counts"] == [2]


def test_a_sum_under_any_label_is_noticed_beyond_the_first_lines(truebin):
    rows = "".join(f"t{n},{n},{2 * n}\n" for n in range(1000))
    assert "may be a total" in truebin.refusal(write(f"s,x,y\n{rows}Ensemble,499500,999000\n"))


def test_a_file_with_only_names_adds_nothing_to_the_others(truebin):
    Path("empty.csv").write_text("s,day\n")
    files = write("s,day\na,2031-01-01\n"), "empty.csv"
    assert truebin.histogram(*files, "--every", "day")["counts"] == [1]
    assert truebin.histogram(*files, "-c", "s")["labels"] == ["a"]


def test_totals_stay_where_their_label_groups_the_rows(truebin):
    file = write("s,x\nm,1\nf,2\nTotal,3\nm,4\nf,5\nTotal,9\n")
    found = truebin.histogram(file, "-c", "s", "--weights", "x")
    assert (found["labels"], found["counts"]) == (["Total", "f", "m"], [12, 7, 5])


def test_a_column_that_cannot_be_read_stops_only_the_work_that_needs_it(truebin, monkeypatch):
    monkeypatch.setattr(stream, "FIRST_BYTES", 40)
    file = write("x,early,late\n1,1,1\n1,oops,1\n" + "1,1,1\n" * 30 + "1,1,oops\n1,1,1\n")
    assert {name: sum(one["counts"]) for name, one in truebin.histograms(file).items()} == {"x": 34}
    assert re.findall(r"row (\d+), column '(\w+)'.* left out", truebin.notes) == [
        ("3", "early"),
        ("34", "late"),
    ]
    for flags in (["-c", "late"], ["-c", "x", "--weights", "late"], ["-c", "[xl]*", "--pool"]):
        assert "row 34, column 'late'" in truebin.refusal(file, *flags)


def advice_in(message):
    """Returns each piece of advice in a message, as its flags and their values."""
    flag = r"--skip-bad|--(?:missing|rows|header|dates|decimal) (?:'[^']*'|[^\s,;]+|,)"
    found = re.findall(rf"(?:{flag})(?: (?:{flag}))*", message)
    return {one: shlex.split(one) for one in found if "ROW" not in one and "FIRST" not in one}


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("x\n1\noops\n3\n", {"--missing oops": [1, 3], "--skip-bad": [1, 3], "--rows :2": [1]}),
        ("x\n1\nno\n2\nnever\n3\n", {"--skip-bad": [1, 2, 3], "--rows :2": [1]}),
        ("x,y\n1.0,2\n3,4,5\n6,7\n8,9\n", {"--skip-bad": [1, 6, 8], "--rows :2": [1]}),
        ("x,y,z\n1,2,3\n4,5,6\n7,8", {"--skip-bad": [1, 4], "--rows :3": [1, 4]}),
        ("x,y\n1,2,3\n4,5,6\n", {"--rows 2:": [1, 4]}),
        (
            "s,x\nb,oops\nc,1\nd,2\n",
            {
                "--missing oops": [1, 2],
                "--skip-bad": [1, 2],
                "--header 1 --rows 3:": [1, 2],
            },
        ),
        ('x,y\n1,a\n2,"b\n3,c\n4,d\n', {"--rows :2": [1], "--rows 4:": [3, 4]}),
        ("s,x\nBP,20\nEni,10\nTotal,15\n", {"--rows :3": [10, 20], "--rows :4": [10, 15, 20]}),
        (
            "s,x\nTotal,15\nBP,20\nEni,10\n",
            {"--header 1 --rows 3:": [10, 20], "--header 1 --rows 2:": [10, 15, 20]},
        ),
        (
            "s,x,y\na,1,5\nb,2,5\nc,4,1\nWorld,7,11\n",
            {"--rows :4": [1, 2, 4], "--rows :5": [1, 2, 4, 7]},
        ),
        ("t,1,2\n5,6,7\n8,9,3\n", {"--header 1": [5, 8], "--header 0": [1, 6, 9]}),
        ('{"x": 1}\n{"x":\n{"x": 3}\n', {"--skip-bad": [1, 3]}),
        ('[{"x": 1}, 5, {"x": 3}]', {"--skip-bad": [1, 3]}),
        ('[{"x": 1}, {"x": 3}, {"x"', {"--skip-bad": [1, 3]}),
    ],
)
def test_each_piece_of_advice_in_a_refusal_gives_the_right_result(truebin, text, results):
    advice = advice_in(truebin.refusal(write(text)))
    assert {name: values_of(truebin, "t.csv", *flags) for name, flags in advice.items()} == results


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("s,x\na,1\nb,2\nTotal,3\n", [1, 2, 3]),
        ("s,x\nTotal,3\na,1\nb,2\n", [1, 2, 3]),
        ("x,y\n1,2\n3,4\n5,6\n\nu,v,w\n7,8,9\n8,9,9\n", [7, 8]),
    ],
)
def test_the_advice_in_a_note_reads_what_was_left_out(truebin, text, values):
    truebin.output(write(text))
    (flags,) = advice_in(truebin.notes).values()
    assert values_of(truebin, "t.csv", *flags) == values


def test_skip_bad_never_drops_most_of_a_file(truebin, monkeypatch):
    monkeypatch.setattr(stream, "SAMPLE_LETTERS", 2000)
    file = write("x,y\n" + "1,2\n" * 600 + "3,4,5\n" * 2000)
    assert "would skip 2,000 rows and keep only 600" in truebin.refusal(file, "--skip-bad")
