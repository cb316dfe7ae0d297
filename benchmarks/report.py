"""Outcomes as a Markdown table, and as the chart of speed against size."""

from __future__ import annotations

import platform
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks.row import Outcome

HEADER = (
    "| work | truebin | fastest peer | ratio | target | share of read limit |\n"
    "| --- | ---: | --- | ---: | ---: | ---: |"
)


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    if len(facts) < 3:
        return platform.machine()
    return f"{facts['model name']}, family {facts['cpu family']} model {facts['model']}"


def machine() -> str:
    import truebin

    return f"{processor()}; {truebin.info()}"


def _speed(outcome: Outcome, seconds: float) -> str:
    if outcome.values / outcome.row.calls <= 1000:
        return f"{seconds / outcome.row.calls * 1e6:.1f} µs"
    if outcome.row.is_a_job:
        return f"{seconds * 1e3:,.1f} ms"
    speed = outcome.values / seconds / 1e9
    return f"{speed:.{2 if speed >= 0.1 else 3}f} G/s"


def line(outcome: Outcome, *, all_peers: bool) -> str:
    row, ours = outcome.row, outcome.seconds[outcome.row.ours.name]
    ranked = sorted(outcome.peers.items(), key=lambda peer: peer[1])
    listed = ranked if all_peers else ranked[:1]
    cells = [
        row.name.replace("**", r"\*\*"),
        _speed(outcome, ours),
        ", ".join(f"{name} {_speed(outcome, seconds)}" for name, seconds in listed),
        f"{ranked[0][1] / ours:.2f}x" if ranked else "",
        f"{row.at_least:g}x" if row.at_least else "",
        f"{outcome.reading / ours:.0%}" if outcome.reading else "",
    ]
    return f"| {' | '.join(cells)} |"


def exclusions(outcomes: Sequence[Outcome]) -> str:
    return "".join(
        f"\n- {outcome.row.name}: {peer} {reason}"
        for outcome in outcomes
        for peer, reason in outcome.excluded.items()
    )


def draw_sizes(outcomes: Sequence[Outcome], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for name in outcomes[0].seconds:
        timed = [outcome for outcome in outcomes if name in outcome.seconds]
        speeds = [outcome.values / outcome.seconds[name] / 1e9 for outcome in timed]
        width = 3 if name == "truebin" else 1.3
        axes.plot([outcome.values for outcome in timed], speeds, label=name, linewidth=width)
    axes.set(xscale="log", xlabel="values in one call", ylabel="billion values a second")
    axes.set(title="float32, 100 bins", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=130)
