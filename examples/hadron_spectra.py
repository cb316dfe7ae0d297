"""Fills hadrons by family, mass and charge, one family at a time, and checks that against hist.

Needs particle, hist and matplotlib. Each hadron weighs as much as it has spin states.
"""

from collections.abc import Callable
from typing import Any

import hist
import numpy as np
from matplotlib import pyplot
from particle import Particle

from truebin import Categories, Histogram

FAMILIES: dict[str, Callable[[Any], bool]] = {
    "light mesons": lambda one: one.is_meson and not (one.has_charm or one.has_bottom),
    "light baryons": lambda one: one.is_baryon and not (one.has_charm or one.has_bottom),
    "with charm": lambda one: one.is_hadron and one.has_charm and not one.has_bottom,
    "with bottom": lambda one: one.is_hadron and one.has_bottom,
}
CHARGES = [-2.5, -0.5, 0.5, 2.5]

ours = Histogram({"family": Categories(), "charge": CHARGES, "GeV": 28}, {"GeV": (0, 7)})
theirs = hist.Hist(
    hist.axis.StrCategory(sorted(FAMILIES), overflow=False),
    hist.axis.Variable(CHARGES),
    hist.axis.Regular(28, 0, 7),
    storage=hist.storage.Weight(),
)
for family, belongs in FAMILIES.items():
    members: list[Any] = [
        one for one in Particle.all() if belongs(one.pdgid) and one.mass and one.J is not None
    ]
    charge, mass, states = np.array(
        [(one.charge, one.mass / 1000, 2 * one.J + 1) for one in members]
    ).T
    ours.fill({"family": family, "charge": charge, "GeV": mass}, weights=states)
    theirs.fill(family, charge, mass, weight=states)

assert np.array_equal(ours.values(flow=True), theirs.values(flow=True))
assert np.array_equal(ours.variances(flow=True), theirs.variances(flow=True))
print(
    ours.sel(charge=slice(-0.5, 0.5))
    .to_xarray()
    .sum(["charge", "GeV"])
    .to_series()
    .rename("neutral states")
)

ours.project("family", "GeV").plot(linewidth=1.5).set_ylabel("spin states")
pyplot.savefig("hadron_spectra.png")
