"""The kinds of bins as objects, and their refusals."""

import copy
import datetime
import pickle
from fractions import Fraction
from itertools import combinations
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import pint
import pytest

import truebin
from left_out import is_left_out, unless_left_out
from truebin import Calendar, Categories, Log, Nice, Width

u = unless_left_out("astropy.units")

DAYS = np.array(["2024-01-01", "2024-03-01"], "M8[D]")
SECONDS = DAYS.astype("M8[s]")


def all_different():
    return [
        Width(1),
        Width(0.1),
        Width(Fraction(0.1)),
        Width(1, 0.5),
        Width(np.timedelta64(1, "s")),
        Width(pd.Timedelta("1h"), "2024-01-01"),
        *([] if is_left_out("astropy") else [Width(1 * u.m), Width(1 * u.km)]),
        Width(pint.Quantity(1, "s")),
        Log(per_decade=3),
        Log(per_octave=3),
        Calendar("day"),
        Calendar("week"),
        Calendar("day", "Europe/Paris"),
        Calendar("day", ZoneInfo("Asia/Tokyo")),
        Calendar("day", dateutil.tz.gettz("Europe/Rome")),
        Nice(),
        Nice(10),
        Categories(),
        Categories(["a", "b"]),
        Categories(["b", "a"]),
    ]


@pytest.mark.parametrize("index", range(len(all_different())))
def test_a_kind_is_a_value(index):
    bins = all_different()[index]
    for same in (all_different()[index], pickle.loads(pickle.dumps(bins)), copy.deepcopy(bins)):
        assert same == bins
        assert hash(same) == hash(bins)
    assert b"truebin._" not in pickle.dumps(bins)
    for name in vars(bins):
        with pytest.raises(AttributeError):
            setattr(bins, name, 2)
        with pytest.raises(AttributeError):
            delattr(bins, name)


def test_kinds_are_equal_if_they_mean_the_same():
    assert not any(a == b for a, b in combinations(all_different(), 2))
    assert len({Width(0.5), Width(Fraction(1, 2)), Width(np.float32(0.5), 0.0)}) == 1
    assert len({Width(0.1), Width(Fraction(1, 10))}) == 1
    assert (
        len({Nice(np.int8(32)), Nice()})
        == len({Log(per_octave=np.int64(2)), Log(per_octave=2)})
        == 1
    )
    assert (
        len({Categories(np.array([1, 2])), Categories(range(1, 3)), Categories(pd.Index([1, 2]))})
        == 1
    )


def test_changing_an_argument_afterwards_changes_nothing():
    labels, width = ["a"], 2.0 * u.m
    kinds = Categories(labels), Width(width)
    labels.append("b")
    width *= 2
    assert kinds == (Categories(["a"]), Width(2.0 * u.m))


@pytest.mark.parametrize(
    "text",
    ["Width(0.1)", "Width(2, origin=0.5)", "Log(per_octave=4)", "Calendar('day', tz='UTC')"],
)
def test_a_kind_shows_itself_as_it_is_typed(text):
    assert repr(eval(text)) == text


def test_a_width_is_converted_to_the_unit_of_the_data():
    counts, edges = truebin.histogram([100, 600] * u.m, Width(0.5 * u.km))
    assert (counts.tolist(), edges.tolist()) == ([1, 1], [0, 500, 1000])


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda: Width(0), ValueError, "width must be positive"),
        (lambda: Width(-1.5), ValueError, "width must be positive"),
        (lambda: Width(np.nan), ValueError, "width must be positive and finite"),
        (lambda: Width(np.inf), ValueError, "width must be positive and finite"),
        (lambda: Width(10**400), ValueError, "width must be positive and finite"),
        (lambda: Width(datetime.timedelta(0)), ValueError, "width must be positive"),
        (lambda: Width(np.timedelta64("NaT", "s")), ValueError, "width must be positive"),
        (lambda: Width("1h"), TypeError, "width must be a number or a timedelta"),
        (lambda: Width(None), TypeError, "width must be a number"),
        (lambda: Width(True), TypeError, "width must be a number"),
        (lambda: Width([1, 2]), TypeError, "width must be a number"),
        (lambda: Width(1j), TypeError, "width must be a number"),
        (lambda: Width(DAYS[0]), TypeError, "width must be a number"),
        (lambda: Width(1, np.nan), ValueError, "origin must be finite"),
        (lambda: Width(1, None), TypeError, "origin must be a number or a time"),
        (lambda: Width(1, "noon"), ValueError, "'noon' is no ISO date"),
        (Log, ValueError, "exactly one of per_decade and per_octave"),
        (lambda: Log(per_decade=1, per_octave=1), ValueError, "exactly one"),
        (lambda: Log(10), TypeError, "positional"),
        (lambda: Log(per_decade=0), ValueError, "per_decade must be positive"),
        (lambda: Log(per_octave=1.5), TypeError, "per_octave must be an integer"),
        (lambda: Log(per_decade=10**30), ValueError, r"per_decade .* 2\*\*28"),
        (lambda: Calendar("days"), ValueError, "unit must be 'minute' or"),
        (lambda: Calendar("day", "Mars/Olympus"), ValueError, "no known time zone"),
        (lambda: Calendar("day", "Europe"), ValueError, "no known time zone"),
        (lambda: Calendar("day", "+25:00"), ValueError, "no known time zone"),
        (lambda: Calendar("day", ""), ValueError, "no known time zone"),
        (lambda: Calendar("day", 2), TypeError, "tz must be"),
        (lambda: Nice(0), ValueError, "max_bins must be positive"),
        (lambda: Nice(2.5), TypeError, "max_bins must be an integer"),
        (lambda: Nice(2**28 + 1), ValueError, r"max_bins .* 2\*\*28"),
        (lambda: Categories("abc"), TypeError, "labels must be a list"),
        (lambda: Categories({"a", "b"}), TypeError, "in their order"),
        (lambda: Categories(3), TypeError, "labels must be a list"),
        (lambda: Categories([["a"]]), TypeError, "labels must be"),
        (lambda: Categories([]), ValueError, "empty"),
        (lambda: Categories([pd.NA]), ValueError, "null"),
        (lambda: Categories(["a", "b", "a"]), ValueError, "'a' more than once"),
    ],
)
def test_a_bad_kind_cannot_be_made(make, error, cause):
    with pytest.raises(error, match=cause):
        make()


HOUR = Width(np.timedelta64(1, "h"))
LIMIT = r"limit is 2\*\*28"


@pytest.mark.parametrize(
    ("values", "bins", "options", "error", "cause"),
    [
        ([0, 2**28], Width(1), {}, ValueError, "268,435,457 bins"),
        ([0, 1e308], Width(5e-324), {}, ValueError, LIMIT),
        ([1.0], Width(1), {"range": (0, 1e18)}, ValueError, LIMIT),
        ([1e-300, 1e300], Log(per_decade=10**6), {}, ValueError, LIMIT),
        (np.array([0, 10**13], "M8[s]"), Calendar("hour", "Europe/Paris"), {}, ValueError, LIMIT),
        (np.array([0, 2**62], "M8[s]"), Calendar("year"), {}, ValueError, "billion years"),
        (np.array([2**63 - 1], "M8[ns]"), Calendar("year"), {}, ValueError, "cannot hold"),
        (np.array([2**63 - 1], "M8[ns]"), HOUR, {}, ValueError, "can hold"),
        ([1], Width(1), {"range": (2, 1)}, ValueError, "larger than its min"),
        ([1], Width(1), {"range": (0, np.inf)}, ValueError, "finite"),
        ([1], Nice(), {"range": (np.nan, None)}, ValueError, "finite"),
        ([[1]], Width(1), {"range": "slice", "axis": 1}, ValueError, "range='slice' cannot go"),
        ([[1]], Width(1), {"range": ([0], [2]), "axis": 1}, ValueError, "vector of two numbers"),
        ([1], Width(1), {"rule": "numpy"}, ValueError, "rule='numpy' cannot go"),
        ([1], Log(per_decade=1), {"range": (0, 1)}, ValueError, "must be positive"),
        ([1], Log(per_decade=1), {"range": (None, -1)}, ValueError, "must be positive"),
        ([1], Width, {}, TypeError, "bins must be"),
        ([1], 2, {"absolute": 1}, TypeError, "absolute must be True or False"),
        ([1], HOUR, {}, TypeError, "numbers, not times"),
        ([1], Calendar("day"), {}, TypeError, "dates and times"),
        (DAYS - DAYS[0], Calendar("day"), {}, TypeError, "dates and times"),
        (DAYS, Calendar("hour"), {}, ValueError, "cannot hold"),
        (DAYS.astype("M8[W]"), Calendar("week"), {}, ValueError, "cannot hold"),
        (DAYS.astype("M8[h]"), Calendar("day", "Asia/Kolkata"), {}, ValueError, "cannot hold"),
        (DAYS, HOUR, {}, ValueError, "cannot hold"),
        (DAYS, Width(1), {}, TypeError, "width must be a timedelta"),
        (SECONDS, Width(np.timedelta64(1, "M")), {}, ValueError, "use Calendar"),
        (SECONDS, Width(np.timedelta64(1, "h"), 5), {}, TypeError, "origin must be a date"),
        (DAYS, Log(per_decade=1), {}, TypeError, "Log cannot bin"),
        (DAYS, 3, {"absolute": True}, TypeError, "no sign"),
        (["a"], Width(1), {}, TypeError, "text"),
        ([1.5], Categories(), {}, TypeError, "Categories takes"),
        (DAYS, Categories(), {}, TypeError, "Categories takes"),
        (["a", 1], Categories(), {}, TypeError, "no order"),
        (["1"], Categories([1]), {}, TypeError, "values are text"),
        ([1], Categories(["1"]), {}, TypeError, "values are numbers"),
        ([b"a"], Categories(["a"]), {}, TypeError, "values are bytes"),
        ([1], Categories(), {"range": (0, 1)}, ValueError, "cannot go with a range"),
        ([1], Categories(), {"absolute": True}, ValueError, "cannot go with absolute"),
    ],
)
def test_a_call_that_cannot_be_answered_names_the_cause(values, bins, options, error, cause):
    with pytest.raises(error, match=cause):
        truebin.histogram(values, bins, **options)


def test_the_limit_holds_for_all_dimensions_together():
    with pytest.raises(ValueError, match=LIMIT):
        truebin.histogram2d([0, 2**27], [0, 2**27], Width(1))
    with pytest.raises(ValueError, match=LIMIT):
        truebin.aggregate(([0, 2**27], [0, 2**27]), [1, 2], bins=Width(1))
