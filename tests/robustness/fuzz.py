"""Compares random calls with the reference, and the compatible rules with their originals.

    PYTHONPATH=tests python tests/robustness/fuzz.py --seconds 1200 --seed 1

A case depends on its seed and number alone: `--seed S --case N` runs it again, with a traceback.
"""

import argparse
import faulthandler
import itertools
import sys
import time
from collections import Counter

import fuzz_checks
import fuzz_kinds
from fuzz_case import Case

CHECKS = [*fuzz_checks.CHECKS, *fuzz_kinds.CHECKS]


def run_case(seed, number):
    """Returns the name of what was compared, or the reason why nothing could be."""
    case, check = Case(seed, number), CHECKS[number % len(CHECKS)]
    try:
        with case.tuned():
            return check(case) or check.__name__
    except Exception as error:
        error.add_note(f"{check.__name__}: {case.choices}")
        raise


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=60, help="of processor time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", type=int)
    options = parser.parse_args()
    faulthandler.enable()
    if options.case is not None:
        print(run_case(options.seed, options.case))
        return 0
    end, outcomes = time.process_time() + options.seconds, Counter()
    for number in itertools.takewhile(lambda _: time.process_time() < end, itertools.count()):
        try:
            outcomes[run_case(options.seed, number)] += 1
        except Exception as error:
            outcomes["FAILED"] += 1
            print(f"{type(error).__name__}: {str(error)[:200]!r}", *error.__notes__, flush=True)
    print(f"{outcomes.total()} cases: {dict(outcomes)}")
    return int("FAILED" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
