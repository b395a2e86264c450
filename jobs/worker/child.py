"""A supervisor's view of one worker process."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from time import monotonic

import psutil

from jobs.run import outcomes
from jobs.states import Event
from jobs.worker import heartbeat
from jobs.worker.board import IS_RETIRING, PULSE, RENEWED, Board
from jobs.worker.heritage import environment
from jobs.worker.process import Orders

# A worker that runs no job and has not turned its loop for this long is beyond help.
WEDGED = 90.0


@dataclass(frozen=True)
class Death:
    """What the reconciler needs in order to take back a dead worker's jobs."""

    worker: str
    error: str
    running: dict[int, Event]


class Child:
    def __init__(
        self, queues: list[str], threads: int, grace: float, max_memory_mb: float, *, is_solo: bool
    ) -> None:
        self.name = heartbeat.new_name()
        self.is_solo = is_solo
        self._killed: Death | None = None
        with tempfile.TemporaryFile() as file:
            file.truncate(Board.size(threads * len(queues)))
            self.board = Board(threads * len(queues), file.fileno())
            orders = Orders(
                self.name,
                queues,
                threads,
                grace,
                max_memory_mb,
                is_solo,
                file.fileno(),
                os.getpid(),
            )
            # A fresh interpreter: forking a process that has threads and connections is not safe.
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jobs.worker.process", json.dumps(asdict(orders))],
                pass_fds=[file.fileno()],
                stdin=subprocess.DEVNULL,
                env=environment(),
            )

    @property
    def is_retiring(self) -> bool:
        return bool(self.board.header[IS_RETIRING])

    @property
    def has_started(self) -> bool:
        return bool(self.board.header[PULSE])

    def is_held_up(self, now: float) -> bool:
        """Whether it missed a heartbeat while alive, as when a handler's C call keeps the GIL."""
        renewed = self.board.header[RENEWED]
        if not renewed or now - renewed < 2 * heartbeat.interval(self.board):
            return False
        try:
            status = psutil.Process(self.process.pid).status()
        except psutil.Error:
            return False
        return status not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)

    def kill_if_stuck(self, now: float) -> None:
        pulse = self.board.header[PULSE]
        if self.board.is_overdue(now):
            self.kill(outcomes.KILLED)
        elif pulse and now - pulse > WEDGED and not self.board.is_busy():
            self.kill("Its worker was killed because it had stopped working.")

    def kill(self, error: str) -> None:
        """End the process and whatever its handlers started. The jobs beside them are innocent."""
        if self._killed is None and self.process.poll() is None:
            now = monotonic()
            with suppress(psutil.Error):
                descendants = psutil.Process(self.process.pid).children(recursive=True)
                self.process.kill()
                for descendant in descendants:
                    with suppress(psutil.Error):
                        descendant.kill()
            self._killed = Death(self.name, error, self.board.casualties(now, Event.INTERRUPTED))

    def death(self) -> Death | None:
        code = self.process.poll()
        if code is None:
            return None
        how = f"was killed by {_signal_name(-code)}" if code < 0 else f"exited with status {code}"
        running = self.board.casualties(monotonic(), Event.LOST)
        return self._killed or Death(self.name, f"Its worker {how}.", running)


def _signal_name(number: int) -> str:
    return next((one.name for one in signal.Signals if one == number), f"signal {number}")
