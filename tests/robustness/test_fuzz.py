"""A few seconds of the differential fuzzer."""

from collections import Counter

import fuzz
import fuzz_kinds
import pytest

import truebin

CASES = 60 * len(fuzz.CHECKS)
FEWER_CASES = CASES // 5  # For the kinds, whose reference is slow.


@pytest.mark.parametrize("check", fuzz.CHECKS, ids=lambda check: check.__name__)
def test_random_calls_agree_with_the_reference(check):
    cases = FEWER_CASES if check in fuzz_kinds.CHECKS else CASES
    numbers = range(fuzz.CHECKS.index(check), cases, len(fuzz.CHECKS))
    outcomes = Counter(fuzz.run_case(0, number) for number in numbers)
    assert outcomes[check.__name__] >= len(numbers) / 2


@pytest.mark.parametrize("check", [fuzz.CHECKS[0], fuzz_kinds.widths, fuzz_kinds.calendars])
def test_the_fuzzer_notices_a_value_on_the_wrong_side_of_an_edge(check, monkeypatch):
    histogram = truebin.histogram

    def always_closed_on_the_left(*arguments, closed=None, **options):
        return histogram(*arguments, **options)

    first = fuzz.CHECKS.index(check)
    monkeypatch.setattr(truebin, "histogram", always_closed_on_the_left)
    with pytest.raises(AssertionError, match="'closed': 'right'"):
        [fuzz.run_case(0, number) for number in range(first, CASES, len(fuzz.CHECKS))]
