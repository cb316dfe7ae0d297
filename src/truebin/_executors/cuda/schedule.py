"""Shares slices out among blocks and threads, and decides how many sums stay in shared memory.

The constants come from the published limits of the hardware, not from measurement.
"""

from __future__ import annotations

from typing import NamedTuple

from truebin._executors.cuda.layout import Layout

BLOCK_THREADS = 512  # As in kernels/sweep.cuh.
_WARP = 32
_VALUES_PER_THREAD = 16  # One round of wide loads of float32.
_VALUES_PER_SHARED_SUM = 4  # Fewer do not repay clearing the sums and adding them to the result.
_MOST_VALUES_PER_PART = 2**31  # Shared counters have 32 bits.


class Team(NamedTuple):
    """Divides a block among `members` slices, each with `resident` sums in shared memory."""

    members: int
    resident: int = 0

    @property
    def pitch(self) -> int:
        """The distance between slices' sums. It is odd, to spread a bin over the banks."""
        return (self.resident + 1) | 1 if self.resident else 0


class Schedule(NamedTuple):
    """Mirrors `Schedule` of kernels/sweep.cuh, member for member."""

    slices: int
    length: int
    groups: int
    parts: int
    members: int
    lanes: int
    side_by_side: bool
    contiguous: bool


def team_for(layout: Layout) -> Team:
    lanes = 1 << (max(layout.length // _VALUES_PER_THREAD, 1).bit_length() - 1)
    members = max(BLOCK_THREADS // lanes, _WARP if layout.side_by_side else 1)
    return Team(min(members, layout.slices))


def team_with_sums(layout: Layout, slots: int, room: int) -> Team:
    """`room` is the number of sums that a block's shared memory holds."""
    members = team_for(layout).members
    if layout.length < min(slots, room):
        return Team(members)
    members = max(1, min(members, room // Team(1, slots).pitch))
    return Team(members, min(slots, room - 2))


def schedule_for(layout: Layout, team: Team, blocks_at_once: int) -> Schedule:
    """Cuts slices into parts until the device is full, so that all blocks finish together."""
    slices, length = layout.slices, layout.length
    groups, lanes = -(-slices // team.members), BLOCK_THREADS // team.members
    worth_a_part = max(lanes * _VALUES_PER_THREAD, team.resident * _VALUES_PER_SHARED_SUM)
    parts = max(
        min(blocks_at_once // groups, length // worth_a_part), -(-length // _MOST_VALUES_PER_PART)
    )
    if groups * parts >= 2**31 or parts * lanes >= 2**32:  # The kernels number them in 32 bits.
        raise ValueError(f"{slices} slices of {length} values are too many for a GPU")
    return Schedule(
        slices, length, groups, parts, team.members, lanes, layout.side_by_side, layout.contiguous
    )
