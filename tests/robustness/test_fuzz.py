"""A few seconds of the differential fuzzer."""

from collections import Counter

import fuzz
import pytest

import truebin

CASES = 60 * len(fuzz.CHECKS)


def test_random_calls_agree_with_the_reference():
    compared = Counter(fuzz.run_case(0, number) for number in range(CASES))
    assert all(compared[check.__name__] >= 30 for check in fuzz.CHECKS)


def test_the_fuzzer_notices_a_value_on_the_wrong_side_of_an_edge(monkeypatch):
    histogram = truebin.histogram

    def always_closed_on_the_left(*arguments, closed=None, **options):
        return histogram(*arguments, **options)

    monkeypatch.setattr(truebin, "histogram", always_closed_on_the_left)
    with pytest.raises(AssertionError, match="'closed': 'right'"):
        [fuzz.run_case(0, number) for number in range(CASES)]
