"""Seeded fuzzing of the parsers that are our own."""

import csv
import io
import json
import random
import re
from collections import Counter
from decimal import Decimal
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from command_reference import expected, slots
from safetensors.numpy import save

from truebin._cli.text import cells, stream
from truebin._cli.text.rows import after_last_row, split, tight


def test_rows_are_cut_where_the_csv_module_ends_them():
    rng = random.Random(0)
    cut = 0
    for _ in range(3000):
        text = "".join(rng.choices(['"', '""', ",", "\n", "\n", "a", " "], k=rng.randrange(14)))
        lines = io.StringIO(text[: text.rfind("\n") + 1]).readlines()
        # A row that swallows the line after the text has a quote open.
        reader = csv.reader([*lines, "end\n"], skipinitialspace=True)
        ends = [reader.line_num for _ in reader if reader.line_num <= len(lines)]
        try:
            end = after_last_row(text.encode(), 1, b",")
        except stream.RowError:
            assert re.search(r'"[^"]*\n(?s:.*)" *[^\n, ]', text), text
            continue
        assert end == len("".join(lines[: max(ends, default=0)])), text
        cut += 0 < end < len(text)
    assert cut > 500


def test_uneven_rows_have_the_cells_and_numbers_that_the_csv_module_gives_them():
    rng = random.Random(5)
    words = ["", "a", "E", '""', '"b,c"', '"d\n,E\ne"', ' "f,"', '"g""h"', 'i"j']
    for _ in range(300):
        lines = (rng.choices(words, k=rng.randrange(4)) for _ in range(rng.randrange(5)))
        text = "".join(",".join(line) + "\n" for line in lines)
        reader = csv.reader(io.StringIO(text), skipinitialspace=True)
        read = [(row, reader.line_num) for row in reader]
        wanted = [(end - "".join(row).count("\n"), row) for row, end in read if row]
        assert list(split(tight(text.encode(), ","), ",", 1)) == wanted, text


@pytest.mark.parametrize(("decimal", "thousands"), [(".", ","), (",", ".")])
def test_a_cell_is_refused_or_means_what_its_digits_say(decimal, thousands):
    rng = random.Random(1)
    parts = ["1", "23", "456", "0", ".", ",", "-", "+", "e", " ", "'", "x", "\u2212"]
    accepted, lakh = 0, r"\d\d,\d"
    for _ in range(1500):
        cell = "".join(rng.choices(parts, [4, 4, 6, 2, 3, 3, *[1] * 7], k=rng.randrange(1, 6)))
        try:
            (value,) = cells.numbers(pa.array([cell.encode()]), lambda: decimal).array.to_pylist()
        except cells.CellError:
            assert not re.fullmatch(rf"[-+]?\d+([{decimal}]\d+)?(e[-+]?\d+)?", cell)
            continue
        if value is None:
            assert not re.search(r"\d", cell)
            continue
        bare = re.sub(rf"(?<=\d)[{thousands} '](?=\d\d\d(?!\d)|{lakh})", "", cell.strip())
        assert thousands not in bare
        bare = re.sub("(.*)-$", r"-\1", bare)  # As accountants write it.
        assert value == type(value)(Decimal(bare.replace(",", ".").replace("\u2212", "-"))), cell
        accepted += 1
    assert accepted > 400


def test_random_tables_in_random_dialects_give_their_counts(truebin, monkeypatch):
    rng = random.Random(2)
    for _ in range(150):
        monkeypatch.setattr(stream, "FIRST_BYTES", rng.randrange(4, 200))
        monkeypatch.setattr(stream, "CHUNK_BYTES", rng.randrange(30, 200))
        values = [0.25, *(rng.randrange(-9000, 9000) / 4 for _ in range(rng.randrange(2, 20)))]
        decimal, text = rng.choice(".,"), io.StringIO()
        writer = csv.writer(
            text,
            delimiter=rng.choice(",;\t|"),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
            lineterminator=rng.choice(["\n", "\r\n"]),
        )
        order = rng.choice([1, -1])
        writer.writerow(["note", "x"][::order])
        for value in values:
            note = "é" + "".join(rng.choices(',;|\t\n" a1', k=rng.randrange(4)))
            writer.writerow([note, str(value).replace(".", decimal)][::order])
        content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        assert slots(truebin.histogram("-", stdin=content)) == expected(values), content


def test_neighbouring_cells_are_never_taken_for_one(truebin):
    """Side by side, 10:00:00 and 5 look like a fraction of a second, and 1 and 234 like 1,234."""
    rng = random.Random(4)
    spellings = {
        "1{}": "int64",
        "23{}": "int64",
        "-{}": "int64",
        "{}.5": "float64",
        "2013-01-0{}": "datetime64[D]",
        "2013-01-01T10:00:0{}": "datetime64[s]",
        "2013-01-01 10:0{}:00": "datetime64[s]",
    }
    for delimiter, cells_in_row in product(",;\t ", product(spellings, repeat=2)):
        if delimiter == " " and " " in "".join(cells_in_row):
            continue
        rows = [[cell.format(rng.randrange(1, 10)) for cell in cells_in_row] for _ in range(3)]
        text = "".join(delimiter.join(row) + "\n" for row in [["a", "b"], *rows])
        found = truebin.histograms("-", stdin=text.encode())
        wanted = [(name, spellings[cell]) for name, cell in zip("ab", cells_in_row, strict=True)]
        assert [(name, one["dtype"]) for name, one in found.items()] == wanted, text


def saved(write, *arguments):
    file = io.BytesIO()
    write(file, *arguments)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b'Title\n\na;b;t\n1;"2,5";2013-01-01\n3;1.234,5;2013-01-02 10:00\nNA;4;\n',
        b"# x y\n1 2.5\n3 4e2\n",
        b"1, 2, 3.5",
        b'{"a": 1, "b": {"c": 2.5}}\n{"a": null, "t": "2013-01-01"}\n',
        b'[{"a": "$1.5", "t": "25.01.2031 1:00 pm"},\n {"a": "($2)", "t": "2 May 31"}]',
        saved(np.save, np.arange(6.0).reshape(2, 3)),
        saved(np.savez, np.arange(3)),
        save({"w": np.ones(2, "f4")}),
    ],
    ids=["csv", "spaces", "list", "jsonl", "json", "npy", "npz", "safetensors"],
)
def test_damaged_files_give_a_result_or_one_line_and_never_a_fault_of_ours(truebin, content):
    rng = random.Random(3)
    for _ in range(120):
        damaged = bytearray(content)
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(damaged) + 1)
            damaged[at : at + rng.choice([0, 1, 1, 9])] = rng.choices(
                b'\n\r\t",;.-# 09{}[:\x00\xff', k=rng.randrange(3)
            )
        status, out, err = truebin("-", stdin=bytes(damaged))
        assert status == 0 or (status, out, err.count("\n")) == (1, "", 1), damaged
        assert status == 0 or err.startswith("truebin: stdin: "), damaged
        assert not re.search("out of range|NoneType|empty sequence|StopIteration", err), damaged


CELLS = {
    "count": lambda rng: str(rng.randrange(300)),
    "price": lambda rng: f"{rng.uniform(-5, 900):.2f}",
    "year": lambda rng: str(rng.randrange(1995, 2001)),
    "day": lambda rng: f"2031-01-{rng.randrange(1, 29):02}",
    "name": lambda rng: rng.choice(["Ann", "Max", "New York", "All Saints", "Total Recall", "m"]),
    "prose": lambda rng: " ".join(
        ["To", *rng.choices(["see:", "a", "longer", "5"], k=rng.randrange(8))]
    ),
    "code": lambda rng: rng.choice(["A4", "B", "500", "7", "3M", "x1"]),
}


@pytest.mark.parametrize("seed", range(4))
def test_no_row_of_a_plain_table_is_taken_for_its_surroundings(truebin, seed):
    """Each table has a column of labels, whose counts and missing cells add up to its rows."""
    rng, refused = random.Random(seed), 0
    for _ in range(150):
        kinds = rng.sample(sorted(CELLS.keys() - {"name"}), rng.randrange(4))
        kinds.insert(rng.randrange(len(kinds) + 1), "name")
        size, holes = rng.choice([2, 3, 5, 12, 40]), [rng.choice([0, 0, 0.2, 0.8]) for _ in kinds]
        rows = [
            [
                CELLS[kind](rng) * (kind == "name" or rng.random() > hole)
                for kind, hole in zip(kinds, holes, strict=True)
            ]
            for _ in range(size)
        ]
        csv.writer(text := io.StringIO(), delimiter=rng.choice(",;\t")).writerows([kinds, *rows])
        status, out, err = truebin("-", "-c", "name", "--json", stdin=text.getvalue().encode())
        if status:
            assert "may be a total" in err, text.getvalue()
            refused += 1
            continue
        (found,) = json.loads(out)["histograms"]
        names = Counter(row[kinds.index("name")] for row in rows)
        assert dict(zip(found["labels"], found["counts"], strict=True)) == names, text.getvalue()
        if "price" in kinds and any(prices := [row[kinds.index("price")] for row in rows]):
            price = truebin.histograms("-", stdin=text.getvalue().encode())["price"]
            assert (sum(price["counts"]), price["missing"]) == (
                size - prices.count(""),
                prices.count(""),
            ), text.getvalue()
    assert refused < 3
