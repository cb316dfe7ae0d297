"""Provides the elements of a picture in the terminal: wrapped text, bars and sparklines."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style

from truebin._arrays.number_type import Array
from truebin._cli.messages import printable
from truebin._cli.output.captions import wrap

Line: TypeAlias = list[Segment]

NAME, DETAIL, BAR, NEGATIVE_BAR = map(Style.parse, ("bold", "dim", "cyan", "red"))
SHORTEST_BAR = 8  # In columns. Labels are shortened to leave this much room for bars.


class Canvas:
    """Draws for a terminal of some width, in block characters or, without Unicode, in ASCII."""

    def __init__(self, width: int, encoding: str) -> None:
        self.width = max(width, 2)
        self._encoding = encoding
        has_blocks = encoding.startswith("utf")
        # Character n fills about n eighths of a cell: from the left, the right or the bottom.
        self._from_left = " ▏▎▍▌▋▊▉█" if has_blocks else " ||||####"
        self._from_right = " ▕▕▐▐▐███" if has_blocks else self._from_left
        self._from_bottom = " ▁▂▃▄▅▆▇█" if has_blocks else " .:-=+*%#"

    def safe(self, text: str) -> str:
        """Escapes control characters, and any that the terminal's encoding lacks."""
        return printable(text).encode(self._encoding, "backslashreplace").decode(self._encoding)

    def wrapped(self, text: str, style: Style | None, indent: int = 0) -> Iterator[Line]:
        """Yields text in lines that fit the terminal. A narrow terminal gets no indent."""
        indent = indent if self.width > 4 * indent else 0
        for line in wrap(self.safe(text), self.width - indent, cell_len):
            for part in chop_cells(line, self.width - indent):
                yield [Segment(" " * indent + part, style)]

    def heading(self, name: str, details: str) -> Iterator[Line]:
        """Yields a bold name and dim details, on one line if they fit."""
        name, details = self.safe(name), self.safe(details)
        if cell_len(f"{name}  {details}") <= self.width:
            yield [Segment(name, NAME), Segment(details and f"  {details}", DETAIL)]
        else:
            yield from self.wrapped(name, NAME)
            yield from self.wrapped(details, DETAIL)

    def bars(self, heights: Array, room: int) -> list[Segment]:
        """Draws a horizontal bar for each height, within `room` columns and after one space.

        All bars start at one baseline, and negative ones run to its left.
        """
        heights = np.nan_to_num(heights) / 2  # Halved, so that their span cannot overflow.
        low, high = heights.min(initial=0), heights.max(initial=0)
        # With bars on both sides, each side may be rounded up to a whole column.
        scaled_room = room - 1 if low < 0 < high else room
        lengths = _steps(heights, high - low, 8 * max(scaled_room, 0))  # In eighths of a column.
        pairs = list(zip(lengths, heights, strict=True))
        baseline = max((math.ceil(length / 8) for length, height in pairs if height < 0), default=0)
        bars = []
        for length, height in pairs:
            full = self._from_left[-1] * (length // 8)
            if height < 0:
                bar = (self._from_right[length % 8].strip() + full).rjust(baseline)
            else:
                bar = (" " * baseline + full + self._from_left[length % 8])[:room]
            bars.append(Segment(f" {bar}".rstrip(), NEGATIVE_BAR if height < 0 else BAR))
        return bars

    def sparkline(self, heights: Array, width: int, scale: Array | None = None) -> Segment:
        """Draws a histogram as `width` characters of different heights.

        Fewer bins than that are stretched. Of more bins each character shows the mean, since sums
        of unequal numbers of bins would make a false pattern. A bin whose height is NaN stays
        blank.

        The characters span the range of the values in `scale`. Without one, they span the
        sparkline's own range, extended to zero.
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
        # Where the scale does not start at zero, its lowest value must not be blank.
        sizes = np.nan_to_num(means - lowest + (1e-300 if lowest else 0))
        eighths = _steps(sizes, highest - lowest, 8)
        return Segment("".join(self._from_bottom[level] for level in eighths), BAR)


def aligned(texts: Sequence[str]) -> list[str]:
    """Pads texts on the left to one width."""
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def fitted(name: str, width: int) -> str:
    """Pads a name to `width` columns, or shortens it by replacing its middle with ~.

    Both ends are kept, since a model's layers differ at the front of their names, and their parts
    at the end.
    """
    if cell_len(name) > width:
        front, back = name[: width // 2], name[-width // 2 :]
        while cell_len(f"{front}~{back}") > width:
            if len(front) >= len(back):
                front = front[:-1]
            else:
                back = back[1:]
        name = f"{front}~{back}"
    return name + " " * (width - cell_len(name))


def _steps(heights: Array, whole: float, most: int) -> list[int]:
    """Rounds the sizes of the heights to whole steps, where a height of `whole` gets `most`.

    Any height but zero gets at least one step, so that only an empty bin has no bar.
    """
    steps = np.rint(np.abs(heights) / (whole or 1) * most)
    return np.maximum(steps, (heights != 0) & (most > 0)).astype(int).tolist()  # type: ignore[no-any-return]
