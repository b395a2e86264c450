"""A supervisor's background thread, with a database connection of its own."""

import math
import threading
from collections.abc import Callable
from time import monotonic, sleep

from django.db.backends.base.base import BaseDatabaseWrapper

from jobs import db, upkeep
from jobs.worker.trouble import Trouble

HUNG = 30.0


class Routine(threading.Thread):
    """Calls `turn` for ever, resting for as many seconds as it returns."""

    def __init__(self, name: str, turn: Callable[[], float]) -> None:
        super().__init__(name=name, daemon=True)
        self._turn = turn
        self._turn_began = math.inf
        self._database: BaseDatabaseWrapper | None = None

    def run(self) -> None:
        trouble = Trouble()
        while True:
            self._database, self._turn_began, rest = db.connection(), monotonic(), 0.25
            with trouble:
                rest = self._turn()
            self._turn_began = math.inf
            sleep(rest)

    def unstick(self, now: float) -> None:
        """From another thread: cut a connection that has gone dead without saying so."""
        if self._database and now - self._turn_began > HUNG:
            self._turn_began = now
            upkeep.sever(self._database)
