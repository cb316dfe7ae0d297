"""The command prints the messages, and makes the passes, that the manual says it does."""

from pathlib import Path

import pandas as pd
import pytest

from manual import blocks
from truebin._cli.counting import points

SALES, SALES_NOTES, BAD_CELL_MESSAGE = blocks("docs/files.md", "text")


def test_the_sales_report_gives_the_notes_that_are_shown(truebin):
    Path("sales.csv").write_text(SALES)
    assert truebin.histogram("sales.csv", "--bins", "10,12,25,30,100")["counts"] == [1, 1, 1, 1]
    truebin.output("sales.csv")
    assert truebin.notes == SALES_NOTES


def test_a_bad_cell_gives_the_message_that_is_shown(truebin):
    Path("b.csv").write_text("x,y\n1,2\n3,4\n5,oops\n7,8\n")
    assert truebin.refusal("b.csv", "-c", "y") == BAD_CELL_MESSAGE


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("t.csv -c x --range 0 1", 1),
        ("t.csv -c x --bins 0,0.1,1", 1),
        ("t.csv -c x", 2),
        ("t.csv -c x --range 0 1 --by group", 2),
        ("t.parquet -c x", 1),
        ("without_extremes.parquet -c x", 2),
    ],
)
def test_the_number_of_passes_is_that_of_the_manuals_table(
    truebin, monkeypatch, rng, line, expected
):
    frame = pd.DataFrame({"x": rng.random(1000), "group": rng.choice(["a", "b"], 1000)})
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    frame.to_parquet("without_extremes.parquet", write_statistics=False)
    passes, one_pass = [], points.PointSource.one_pass

    def counted_pass(*arguments):
        passes.append(arguments)
        return one_pass(*arguments)

    monkeypatch.setattr(points.PointSource, "one_pass", counted_pass)
    truebin.output(*line.split())
    assert len(passes) == expected
