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
    """How a thread block is divided among the slices that it works on at the same time."""

    members: int  # The number of slices.
    resident: int = 0  # The number of each slice's sums that are kept in shared memory.

    @property
    def pitch(self) -> int:
        """The distance in shared memory from the sums of one slice to those of the next.

        It leaves room for one spare sum. It is odd, so that the same bin of neighbouring slices
        lies in different memory banks.
        """
        return (self.resident + 1) | 1 if self.resident else 0


class Schedule(NamedTuple):
    """The division of the work among blocks and threads.

    The fields are those of `Schedule` in kernels/sweep.cuh, which describes them, in the same
    order.
    """

    slices: int
    length: int
    groups: int
    parts: int
    members: int
    lanes: int
    side_by_side: bool
    contiguous: bool


def team_for(layout: Layout) -> Team:
    """Gives a block several slices where they are short, or lie side by side in memory."""
    lanes = 1 << (max(layout.length // _VALUES_PER_THREAD, 1).bit_length() - 1)
    members = max(BLOCK_THREADS // lanes, _WARP if layout.side_by_side else 1)
    return Team(min(members, layout.slices))


def team_with_sums(layout: Layout, slots: int, room: int) -> Team:
    """Chooses the team for a kernel that has `slots` sums for each slice.

    `room` is the number of sums that a block's shared memory holds. A slice with fewer values than
    sums to keep there gets none, and adds straight to the totals.
    """
    members = team_for(layout).members
    if layout.length < min(slots, room):
        return Team(members)
    members = max(1, min(members, room // Team(1, slots).pitch))
    return Team(members, min(slots, room - 2))


def schedule_for(layout: Layout, team: Team, blocks_at_once: int) -> Schedule:
    """Cuts slices into parts until the device is full, so that all blocks finish together."""
    slices, length = layout.slices, layout.length
    groups = -(-slices // team.members)
    lanes = BLOCK_THREADS // team.members
    shortest_part = max(lanes * _VALUES_PER_THREAD, team.resident * _VALUES_PER_SHARED_SUM)
    parts_wanted = min(blocks_at_once // groups, length // shortest_part)
    parts_needed = -(-length // _MOST_VALUES_PER_PART)
    parts = max(parts_wanted, parts_needed)
    if groups * parts >= 2**31 or parts * lanes >= 2**32:  # The kernels number them in 32 bits.
        raise ValueError(f"{slices} slices of {length} values are too many for a GPU")
    return Schedule(
        slices, length, groups, parts, team.members, lanes, layout.side_by_side, layout.contiguous
    )
