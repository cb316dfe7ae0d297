"""Runs suites of races and prints a Markdown table for each."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import re
from contextlib import closing

from benchmarks import report, rows
from benchmarks.race import Track


def main() -> None:
    suites = sorted(module.name for module in pkgutil.iter_modules(rows.__path__))
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(suites)}; core by default"
    )
    parser.add_argument(
        "-k", "--only", default="", metavar="REGEX", help="only rows with such a name"
    )
    parser.add_argument("--rounds", type=int, default=7, help="turns that each contender gets")
    parser.add_argument(
        "--passes", type=int, default=1, help="over a suite, to outlast a busy host"
    )
    parser.add_argument("--all-peers", action="store_true", help="list every peer's speed")
    parser.add_argument("--chart", metavar="FILE", help="draw the suite `sizes` into this file")
    arguments = parser.parse_args()

    print(report.machine())
    with closing(Track(arguments.rounds)) as track:
        for suite in arguments.suites or ["core"]:
            print(f"\n{report.HEADER}")
            chosen = importlib.import_module(f"benchmarks.rows.{suite}").ROWS
            chosen = [row for row in chosen if re.search(arguments.only, row.name)]
            earlier = [[track.race(row) for row in chosen] for _ in range(arguments.passes - 1)]
            outcomes = []
            for index, row in enumerate(chosen):
                outcomes.append(track.race(row))
                for one_pass in earlier:
                    outcomes[-1].keep_best(one_pass[index])
                print(report.line(outcomes[-1], all_peers=arguments.all_peers), flush=True)
            print(report.exclusions(outcomes))
            if suite == "sizes" and arguments.chart:
                report.draw_sizes(outcomes, arguments.chart)


if __name__ == "__main__":
    main()
