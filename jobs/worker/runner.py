"""The threads that run handlers. They start on demand and end when idle, with their connections."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue
from time import monotonic, thread_time

from django.db import connections

from jobs import upkeep
from jobs.run import execute
from jobs.run.batch import Batch
from jobs.worker.board import Slot

logger = logging.getLogger(__name__)

MAX_IDLE = 5.0


class Runner(threading.Thread):
    def __init__(self, queue: str, slot: Slot, on_done: Callable[[], object]) -> None:
        super().__init__(name=f"{queue} runner", daemon=True)
        self.slot = slot
        self.inbox: SimpleQueue[Batch | None] = SimpleQueue()
        self.idle_since = 0.0
        self._on_done = on_done

    def run(self) -> None:
        while batch := self.inbox.get():
            batch.slot = self.slot
            batch.began, cpu_before = monotonic(), thread_time()
            try:
                upkeep.check_connections()
                execute.run(batch)
                _return_pooled_connections()
            except BaseException:  # Whatever is left in the lease is handed back as an orphan.
                logger.exception("A batch of %s broke off.", batch.claimant.queue)
                upkeep.discard_connections()
            batch.seconds, batch.cpu_seconds = monotonic() - batch.began, thread_time() - cpu_before
            batch.is_done = True
            del batch
            self._on_done()
        upkeep.discard_connections()


class Runners:
    """One queue's threads. The last to finish is used first, which lets the rest fall idle."""

    def __init__(self, queue: str, slots: list[Slot], on_done: Callable[[], object]) -> None:
        self.limit = len(slots)
        self._queue = queue
        self._on_done = on_done
        self._unused_slots = list(slots)
        self._idle: list[Runner] = []
        self._busy: dict[int, Runner] = {}

    @property
    def free(self) -> int:
        return self.limit - len(self._busy)

    def start(self, batch: Batch) -> None:
        if self._idle:
            runner = self._idle.pop()
        else:
            runner = Runner(self._queue, self._unused_slots[-1], self._on_done)
            runner.start()
            self._unused_slots.pop()
        self._busy[batch.lease_id] = runner
        runner.inbox.put(batch)

    def release(self, batch: Batch, now: float) -> None:
        runner = self._busy.pop(batch.lease_id)
        runner.idle_since = now
        self._idle.append(runner)

    def retire_idle(self, now: float) -> None:
        while self._idle and now - self._idle[0].idle_since > MAX_IDLE:
            runner = self._idle.pop(0)
            runner.inbox.put(None)
            self._unused_slots.append(runner.slot)


def _return_pooled_connections() -> None:
    for database in connections.all(initialized_only=True):
        if database.settings_dict["OPTIONS"].get("pool"):
            database.close()
