"""Stopping handlers on time. This thread needs no database, so it works when that is away."""

import os
import threading
from collections.abc import Callable
from time import monotonic, sleep

from jobs import upkeep
from jobs.run.batch import LAPSE, UNWINDING, Batch
from jobs.run.job import Stop
from jobs.run.outcomes import KILLED
from jobs.states import Event
from jobs.store import recover
from jobs.worker.board import PULSE, RENEWED
from jobs.worker.loop import Loop

# A loop that has not come round for this long hangs on a connection that went dead in silence.
HUNG = 20.0


class Watchdog(threading.Thread):
    def __init__(self, loop: Loop, on_tick: Callable[[], object]) -> None:
        super().__init__(name="watchdog", daemon=True)
        self.loop = loop
        self._is_needed = True
        self._on_tick = on_tick
        self._hung_for = 0.0

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self._is_needed = False

    def run(self) -> None:
        while self._is_needed:
            pulse = self.loop.board.header[PULSE]
            sleep(0.1)
            now = monotonic()
            for batch in self.loop.batches():
                self._watch(batch, now)
            self._on_tick()
            # Counted in ticks, because time also passes while the whole process is held up.
            self._hung_for = self._hung_for + 0.1 if pulse == self.loop.board.header[PULSE] else 0
            if self._hung_for > HUNG:
                self._hung_for = 0
                upkeep.sever(self.loop.database)
            # A supervisor, if there is one, has had time to do this from outside.
            if self.loop.board.is_overdue(now - 2) or now > self.loop.stop_at + UNWINDING + 2:
                self._give_up(now)

    def _watch(self, batch: Batch, now: float) -> None:
        """Stop a handler whose lease is about to lapse, whose grace is over, or that timed out."""
        job, lease = batch.current, batch.claimant.policy.lease
        if now - max(batch.claimed, self.loop.board.header[RENEWED]) > LAPSE * lease:
            batch.is_closed = True
            if job:
                batch.tell(job, Stop.LEASE, within=min(UNWINDING, 0.25 * lease))
        elif job and now > self.loop.stop_at:
            batch.tell(job, Stop.SHUTDOWN, within=1.5)
        if job and now > job.interrupt_at:
            batch.tell(job, Stop.TIMEOUT)
            batch.interrupt(job)

    def _give_up(self, now: float) -> None:
        """Hand back this worker's jobs, if the database answers in time, and end the process."""
        running = self.loop.board.casualties(now, Event.INTERRUPTED)
        last_words = threading.Thread(
            target=recover.dead_worker, args=(self.loop.name, KILLED, running), daemon=True
        )
        last_words.start()
        last_words.join(2)
        os._exit(1)
