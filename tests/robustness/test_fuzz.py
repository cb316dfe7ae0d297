"""A few seconds of the differential fuzzer."""

from collections import Counter

import fuzz
import pytest

import truebin

CASES = 60 * len(fuzz.CHECKS)


@pytest.mark.parametrize("check", fuzz.CHECKS, ids=lambda check: check.__name__)
def test_random_calls_agree_with_the_reference(check):
    numbers = range(fuzz.CHECKS.index(check), CASES, len(fuzz.CHECKS))
    assert Counter(fuzz.run_case(0, number) for number in numbers)[check.__name__] >= 30


def test_the_fuzzer_notices_a_value_on_the_wrong_side_of_an_edge(monkeypatch):
    histogram = truebin.histogram

    def always_closed_on_the_left(*arguments, closed=None, **options):
        return histogram(*arguments, **options)

    monkeypatch.setattr(truebin, "histogram", always_closed_on_the_left)
    with pytest.raises(AssertionError, match="'closed': 'right'"):
        [fuzz.run_case(0, number) for number in range(0, CASES, len(fuzz.CHECKS))]
