"""Memory that a worker shares with its supervisor.

Through it the supervisor knows what each thread runs, even when the process has died, or is stuck
in a C call that never lets go of the GIL. Moments are on the machine's monotonic clock.
"""

import mmap
from typing import TYPE_CHECKING, TypeAlias

from jobs.states import Event

if TYPE_CHECKING:
    Slot: TypeAlias = memoryview[float]
else:
    Slot = memoryview

# The header: the loop's last turn, the last heartbeat, the shortest lease, and a flag that asks
# for a replacement.
PULSE, RENEWED, SHORTEST_LEASE, IS_RETIRING = range(4)
# A thread's slot: its job's id or 0, when to kill it, and whether that is not for its timeout.
JOB, KILL_AT, EXCUSED = range(3)
HEADER, SLOT, NUMBER = 4, 3, 8


class Board:
    def __init__(self, threads: int, file_descriptor: int = -1) -> None:
        numbers = memoryview(mmap.mmap(file_descriptor, self.size(threads))).cast("d")
        self.header = numbers[:HEADER]
        self.slots = [numbers[at : at + SLOT] for at in range(HEADER, len(numbers), SLOT)]

    @staticmethod
    def size(threads: int) -> int:
        return (HEADER + SLOT * threads) * NUMBER

    def is_busy(self) -> bool:
        return any(slot[JOB] for slot in self.slots)

    def is_overdue(self, now: float) -> bool:
        return any(slot[JOB] and slot[KILL_AT] < now for slot in self.slots)

    def casualties(self, now: float, otherwise: Event) -> dict[int, Event]:
        """What the death of the process means for each job that it is running."""
        return {
            int(slot[JOB]): Event.TIMEOUT
            if slot[KILL_AT] < now and not slot[EXCUSED]
            else otherwise
            for slot in self.slots
            if slot[JOB]
        }
