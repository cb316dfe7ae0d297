"""Bars in the terminal, or one line for each histogram where there are many."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from truebin._arrays.number_type import Array
from truebin._cli.messages import listed, printable
from truebin._cli.options import Options
from truebin._cli.output.labels import count_label, edge_labels, outside, summary
from truebin._cli.tally import Result

_MOST_IN_FULL = 16
_SHORTEST_BAR = 8
_SHORTEST_NAME = 16
_NAME, _DETAIL, _BAR, _NEGATIVE_BAR = map(Style.parse, ("bold", "dim", "cyan", "red"))

_Line = list[Segment]


def draw(results: Sequence[Result], options: Options, passed_over: Sequence[str]) -> None:
    console = Console()
    canvas = _Canvas(shutil.get_terminal_size().columns, console.encoding)
    lines: list[_Line] = []
    if len(results) > _MOST_IN_FULL:
        lines += canvas.overview(results)
    else:
        for result in results:
            lines += [[]] if lines else []
            lines += canvas.bars(result, options)
    if passed_over:
        lines += [[], *canvas.wrapped(f"not numeric: {listed(passed_over)}", _DETAIL)]
    segments = (part for line in lines for part in (*line, Segment.line()))
    if console.no_color:
        segments = (Segment(part.text) for part in segments)
    with console.capture() as captured:  # A closed pipe is for the caller to handle.
        console.print(Segments(segments), crop=False)
    sys.stdout.write(captured.get())


class _Canvas:
    def __init__(self, width: int, encoding: str) -> None:
        self._width, self._encoding = max(width, 2), encoding
        has_blocks = encoding.startswith("utf")
        self._widths = " ▏▎▍▌▋▊▉█" if has_blocks else " ||||####"
        self._heights = " ▁▂▃▄▅▆▇█" if has_blocks else " .:-=+*%#"

    def bars(self, result: Result, options: Options) -> Iterator[_Line]:
        name, details = self._safe(result.name), summary(result)
        if options.weights is not None:
            details += self._safe(f", weighted by {options.weights}")
        if cell_len(f"{name}  {details}") <= self._width:
            yield [Segment(name, _NAME), Segment(f"  {details}", _DETAIL)]
        else:
            yield from self.wrapped(name, _NAME)
            yield from self.wrapped(details, _DETAIL)

        counts = result.counts.tolist()
        numbers = _aligned(list(map(count_label, counts)))
        edges = _aligned(edge_labels(result.edges))
        bins, last = _intervals(edges, right=options.closed == "right"), None
        if len(f"{bins[0]}  {numbers[0]} ") + _SHORTEST_BAR > self._width:
            *bins, last = edges
        room = self._width - len(f"{bins[0]}  {numbers[0]} ")
        lengths = _scaled(result.counts, 8 * max(room, 0))
        for label, number, count, length in zip(bins, numbers, counts, lengths, strict=True):
            if room < 0:
                yield from self.wrapped(f"{label} {number}", None)
                continue
            bar = self._widths[-1] * (length // 8) + self._widths[length % 8].strip()
            style = _BAR if count > 0 else _NEGATIVE_BAR
            yield [Segment(f"{label}  {number}"), Segment(f" {bar}" if bar else "", style)]
        if last is not None:
            yield from self.wrapped(last, None)

    def overview(self, results: Sequence[Result]) -> Iterator[_Line]:
        ends = [_ends(result.edges) for result in results]
        sizes = _aligned([f"{result.size:,}" for result in results])
        lows, highs = (_aligned(side) for side in zip(*ends, strict=True))
        names = [self._safe(result.name) for result in results]
        remarks = [", ".join(outside(result)) for result in results]

        room = self._width - len(f"  {sizes[0]}  {lows[0]}  {highs[0]}")
        longest = max(map(cell_len, names))
        bins = len(results[0].counts)
        spark_width = min(bins, max(room - longest, min(room // 2, 20), _SHORTEST_BAR))
        name_width = min(longest, max(room - spark_width, 1))
        remark_width = max(map(len, remarks)) + 2
        if any(remarks) and room - spark_width - remark_width >= min(longest, _SHORTEST_NAME):
            name_width = min(name_width, room - spark_width - remark_width)

        for name, result, size, low, high, remark in zip(
            names, results, sizes, lows, highs, remarks, strict=True
        ):
            line = [
                Segment(_fitted(name, name_width), _NAME),
                Segment(f"  {size}  {low} "),
                Segment(self._sparkline(result.counts, spark_width), _BAR),
                Segment(f" {high}"),
                Segment(f"  {remark}" if remark else "", _DETAIL),
            ]
            if Segment.get_line_length(line) <= self._width:
                yield line
            else:
                yield Segment.adjust_line_length(line[:-1], self._width, pad=False)
                yield from self.wrapped(f"  {remark}" if remark else "", _DETAIL)

    def wrapped(self, text: str, style: Style | None) -> Iterator[_Line]:
        return ([Segment(part, style)] for part in chop_cells(self._safe(text), self._width))

    def _safe(self, text: str) -> str:
        return printable(text).encode(self._encoding, "backslashreplace").decode(self._encoding)

    def _sparkline(self, counts: Array, width: int) -> str:
        means = np.array([part.mean() for part in np.array_split(counts, width)])
        return "".join(self._heights[height] for height in _scaled(means, 8))


def _scaled(counts: Array, most: int) -> list[int]:
    """Only an empty bin gets nothing."""
    sizes = np.abs(counts.astype(np.float64))
    steps = np.rint(sizes / (sizes.max() or 1) * most)
    return np.maximum(steps, (sizes > 0) & (most > 0)).astype(int).tolist()  # type: ignore[no-any-return]


def _aligned(texts: Sequence[str]) -> list[str]:
    width = max(map(len, texts))
    return [text.rjust(width) for text in texts]


def _intervals(edges: Sequence[str], *, right: bool) -> list[str]:
    opening, closing = "(]" if right else "[)"
    bins = [f"{opening}{low}, {high}{closing}" for low, high in pairwise(edges)]
    bins[0], bins[-1] = f"[{bins[0][1:]}", f"{bins[-1][:-1]}]"
    return bins if len(bins) > 1 else [f"[{edges[0]}, {edges[1]}]"]


def _ends(edges: Array) -> list[str]:
    low, high = ends = edges[[0, -1]]
    if edges.dtype.kind == "f" and high / 2 - low / 2 > max(abs(low), abs(high)) / 20:
        return [f"{end:z.0f}" if 100 <= abs(end) < 1e7 else f"{end:z.3g}" for end in ends.tolist()]
    return edge_labels(ends)


def _fitted(name: str, width: int) -> str:
    """A long name loses its middle: layers differ at the front, and their parts at the end."""
    if cell_len(name) > width:
        front, back = name[: width // 2], name[-width // 2 :]
        while cell_len(f"{front}~{back}") > width:
            front, back = (front[:-1], back) if len(front) >= len(back) else (front, back[1:])
        name = f"{front}~{back}"
    return name + " " * (width - cell_len(name))
