"""When the bell is rung: after the commit, off the caller's thread, and not too often."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from jobs import db
from jobs.bell.places import connect, server_of
from jobs.bell.wire import Wire

logger = logging.getLogger("jobs.bell")

# Rings that come faster than this are sent as one.
COALESCE = 0.005


def ring_on_commit(queues: Iterable[str]) -> None:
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
    """Rings from a thread of its own, so that a slow or absent Redis costs callers nothing."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._wanted: set[str] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._is_sending = self._is_away = False
        self._sent_at = 0.0
        self._wires: dict[str, Wire] = {}

    def ring(self, queue: str) -> None:
        with self._changed:
            self._wanted.add(queue)
            self._changed.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="bell", daemon=True)
                with suppress(RuntimeError):  # The interpreter is exiting; polling finds the job.
                    self._thread.start()

    def knock(self, queue: str) -> None:
        """Only after a silence, since the workers are otherwise awake."""
        now = time.monotonic()
        with self._changed:
            if self._wanted or self._is_sending or now - self._sent_at < 2 * COALESCE:
                return
            if (wire := self._wires.get(server_of(queue))) and wire.knock(queue):
                self._sent_at = now

    def flush(self) -> None:
        """Give the last rings of a short-lived process a moment to leave."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._is_away or not (self._wanted or self._is_sending), timeout=0.25
            )

    def _run(self) -> None:
        while True:
            with self._changed:
                self._is_sending = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._wanted)
            pause = 0.25 if self._is_away else COALESCE
            if (remaining := self._sent_at + pause - time.monotonic()) > 0:
                time.sleep(remaining)
            with self._changed:
                queues, self._wanted, self._is_sending = self._wanted, set(), True
            failures = [error for queue in queues if (error := self._try(queue))]
            if failures and not self._is_away:
                logger.warning("Redis is away, so workers must poll (%s).", failures[0])
            self._is_away, self._sent_at = bool(failures), time.monotonic()

    def _try(self, queue: str) -> str:
        server = server_of(queue)
        try:
            if server not in self._wires:
                self._wires[server] = Wire(connect(server))
            self._wires[server].ring(queue)
        except Exception as error:
            self._wires.pop(server, None)
            return type(error).__name__
        return ""


_ringer = Ringer()
os.register_at_fork(after_in_child=_ringer.reset)
atexit.register(_ringer.flush)
