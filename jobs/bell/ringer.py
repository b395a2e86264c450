"""When the bell is rung: after the commit, off the caller's thread, and not too often."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

from jobs import db
from jobs.bell.places import connect, server_of
from jobs.bell.wire import Wire

logger = logging.getLogger("jobs.bell")

# Rings that come faster than this are sent as one.
COALESCE = 0.005


def ring_on_commit(queues: Iterable[str]) -> None:
    """Ring once the caller has committed. With autocommit turned off, polling finds the jobs."""
    database = db.connection()
    if database.in_atomic_block or database.get_autocommit():
        for queue in queues:
            database.on_commit(partial(ring, queue))


def ring(queue: str) -> None:
    _ringer.ring(queue)


def knock(queue: str) -> None:
    """Say that a job is about to commit, so that a worker wakes up while it is being written.

    Waking an idle worker takes as long as the write. A ring must still follow the commit.
    """
    if db.connection().autocommit:
        _ringer.knock(queue)


class Ringer:
    """Rings from a thread of its own, so that a slow or absent Redis costs callers nothing.

    Callers take no lock. A timeout or Ctrl-C can interrupt one anywhere, and a lock that it left
    behind would stop every later `enqueue` of the process.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._wanted: set[str] = set()
        self._nudges: SimpleQueue[None] = SimpleQueue()
        self._running = threading.Lock()
        self._is_sending = self._is_away = False
        self._sent_at = 0.0
        # By server. Whoever uses a wire takes it out, and puts it back only if all went well.
        self._wires: dict[str, Wire] = {}

    def ring(self, queue: str) -> None:
        self._wanted.add(queue)
        if self._nudges.empty():
            self._nudges.put(None)
        if not self._running.locked():
            with suppress(RuntimeError):  # No thread can start just now. Polling finds the job.
                threading.Thread(target=self._run, name="bell", daemon=True).start()

    def knock(self, queue: str) -> None:
        """Only after a silence, since the workers are otherwise awake."""
        now = time.monotonic()
        if self._is_busy or now - self._sent_at < 2 * COALESCE:
            return
        server = server_of(queue)
        if wire := self._wires.pop(server, None):
            if wire.knock(queue):
                self._sent_at = now
            self._wires[server] = wire

    def flush(self) -> None:
        """Give the last rings of a short-lived process a moment to leave."""
        deadline = time.monotonic() + 0.25
        while self._is_busy and not self._is_away and time.monotonic() < deadline:
            time.sleep(0.001)

    @property
    def _is_busy(self) -> bool:
        return bool(self._wanted) or self._is_sending

    def _run(self) -> None:
        if not self._running.acquire(blocking=False):  # Two callers each started a thread.
            return
        while True:
            self._nudges.get()
            if self._wanted:
                pause = 0.25 if self._is_away else COALESCE
                if (remaining := self._sent_at + pause - time.monotonic()) > 0:
                    time.sleep(remaining)
                self._send_wanted()

    def _send_wanted(self) -> None:
        self._is_sending = True
        queues = [self._wanted.pop() for _ in range(len(self._wanted))]
        failures = [error for queue in queues if (error := self._send(queue))]
        if failures and not self._is_away:
            logger.warning("Redis is away, so workers must poll (%s).", failures[0])
        self._is_away, self._sent_at = bool(failures), time.monotonic()
        self._is_sending = False

    def _send(self, queue: str) -> str:
        """Returns the name of the error, if there was one."""
        server = server_of(queue)
        try:
            wire = self._wires.pop(server, None) or Wire(connect(server))
            wire.ring(queue)
        except Exception as error:
            return type(error).__name__
        self._wires[server] = wire
        return ""


_ringer = Ringer()
os.register_at_fork(after_in_child=_ringer.reset)
atexit.register(_ringer.flush)
