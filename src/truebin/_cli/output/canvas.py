"""Knows what the terminal can show: its width, its letters, and bars made of those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style

from truebin._arrays.number_type import Array
from truebin._cli.messages import printable
from truebin._cli.output.captions import filled

Line: TypeAlias = list[Segment]

NAME, DETAIL, BAR, NEGATIVE_BAR = map(Style.parse, ("bold", "dim", "cyan", "red"))
SHORTEST_BAR = 8


class Canvas:
    def __init__(self, width: int, encoding: str) -> None:
        self.width, self._encoding = max(width, 2), encoding
        has_blocks = encoding.startswith("utf")
        self._widths = " ▏▎▍▌▋▊▉█" if has_blocks else " ||||####"
        self._leftward = " ▕▕▐▐▐███" if has_blocks else self._widths
        self._heights = " ▁▂▃▄▅▆▇█" if has_blocks else " .:-=+*%#"

    def safe(self, text: str) -> str:
        return printable(text).encode(self._encoding, "backslashreplace").decode(self._encoding)

    def wrapped(self, text: str, style: Style | None, indent: int = 0) -> Iterator[Line]:
        indent = indent if self.width > 4 * indent else 0
        for line in filled(self.safe(text), self.width - indent, cell_len):
            for part in chop_cells(line, self.width - indent):
                yield [Segment(" " * indent + part, style)]

    def heading(self, name: str, details: str) -> Iterator[Line]:
        name, details = self.safe(name), self.safe(details)
        if cell_len(f"{name}  {details}") <= self.width:
            yield [Segment(name, NAME), Segment(details and f"  {details}", DETAIL)]
        else:
            yield from self.wrapped(name, NAME)
            yield from self.wrapped(details, DETAIL)

    def bars(self, heights: Array, room: int) -> list[Segment]:
        """Draws them from one baseline, the negative ones to its left."""
        heights = np.nan_to_num(heights) / 2
        low, high = heights.min(initial=0), heights.max(initial=0)
        room -= int(low < 0 < high)  # Both sides may be rounded up.
        lengths = _scaled(heights, high - low, 8 * max(room, 0))
        left = max((-(-n // 8) for n, x in zip(lengths, heights, strict=True) if x < 0), default=0)
        bars = []
        for length, height in zip(lengths, heights, strict=True):
            full = self._widths[-1] * (length // 8)
            if height < 0:
                bar = (self._leftward[length % 8].strip() + full).rjust(left)
            else:
                bar = (" " * left + full + self._widths[length % 8])[: room + (low < 0 < high)]
            bars.append(Segment(f" {bar}".rstrip(), NEGATIVE_BAR if height < 0 else BAR))
        return bars

    def sparkline(self, heights: Array, width: int, scale: Array | None = None) -> Segment:
        """Stretches few bins, and takes the means of many, so that neither makes a pattern.

        Its steps reach over the values in `scale`, or else from zero to its own peak. A bin whose
        height is NaN stays blank.
        """
        if np.isnan(heights).all() or width < 1:
            return Segment(" " * width)
        reach = np.append(heights, 0) if scale is None else scale
        largest = np.nanmax(np.abs(reach)) or 1
        if len(heights) < width:
            heights = heights[np.arange(width, dtype=np.int64) * len(heights) // width]
        parts = (part[~np.isnan(part)] for part in np.array_split(heights / largest, width))
        means = np.array([part.mean() if part.size else np.nan for part in parts])
        lowest = np.nanmin(reach) / largest
        highest = np.nanmax(means if scale is None else scale / largest)
        sizes = np.nan_to_num(means - lowest + (1e-300 if lowest else 0))
        return Segment("".join(self._heights[n] for n in _scaled(sizes, highest - lowest, 8)), BAR)


def aligned(texts: Sequence[str]) -> list[str]:
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def fitted(name: str, width: int) -> str:
    """A long name loses its middle: layers differ at the front, and their parts at the end."""
    if cell_len(name) > width:
        front, back = name[: width // 2], name[-width // 2 :]
        while cell_len(f"{front}~{back}") > width:
            front, back = (front[:-1], back) if len(front) >= len(back) else (front, back[1:])
        name = f"{front}~{back}"
    return name + " " * (width - cell_len(name))


def _scaled(heights: Array, whole: float, most: int) -> list[int]:
    """Only an empty bin gets nothing."""
    steps = np.rint(np.abs(heights) / (whole or 1) * most)
    return np.maximum(steps, (heights != 0) & (most > 0)).astype(int).tolist()  # type: ignore[no-any-return]
