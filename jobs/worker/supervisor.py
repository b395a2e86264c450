"""`jobs worker`: keeps worker processes alive, ends stuck ones, and runs the reconciler."""

import logging
import math
import signal
import threading
from dataclasses import dataclass
from time import monotonic, sleep

from jobs.monitoring import routines
from jobs.run import outcomes
from jobs.worker import heartbeat
from jobs.worker.child import Child
from jobs.worker.process import HURRY
from jobs.worker.reconciler import Reconciler
from jobs.worker.routine import Routine

logger = logging.getLogger("jobs")

MAX_SOLO_PROCESSES = 4
# After the grace period, the time that handlers get to unwind.
LAST_CALL = 2.0


@dataclass(frozen=True)
class Plan:
    queues: list[str]
    processes: int
    threads: int
    grace: float
    max_memory_mb: float
    burst: bool = False


class Supervisor:
    """Its own thread never touches the database, so it keeps its deadlines when that is away."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.children: list[Child] = []
        self._kill_at = math.inf
        self._spawn_at = 0.0
        self._reconciler = Reconciler(plan.queues, burst=plan.burst)
        self._routines = [
            Routine("reconciler", self._reconciler.turn),
            Routine("heartbeat", self._cover_for_held_up_children),
            *routines.wanted(),
        ]

    def run(self) -> None:
        if threading.current_thread() is threading.main_thread():  # Under --reload it is not.
            signal.signal(signal.SIGTERM, lambda *_: self.stop())
            signal.signal(signal.SIGINT, lambda *_: self.stop())
        for routine in self._routines:
            routine.start()
        while self.children or not self._is_stopping:
            now = monotonic()
            if not self._is_stopping:
                self._spawn_missing(now)
                if self._reconciler.is_quiet:
                    self.stop()
            for child in list(self.children):
                self._mind(child, now)
            for routine in self._routines:
                routine.unstick(now)
            sleep(0.02 if self.plan.burst or self._is_stopping else 0.05)
        deadline = monotonic() + 1.5
        while self._reconciler.deaths and monotonic() < deadline:
            sleep(0.01)

    def stop(self) -> None:
        """Let running jobs finish within the grace period. A second call ends that period."""
        was_stopping = self._is_stopping
        grace = 0 if was_stopping else self.plan.grace
        self._kill_at = min(self._kill_at, monotonic() + grace + LAST_CALL)
        self._reconciler.is_stopping = True
        for child in self.children:
            child.process.send_signal(HURRY if was_stopping else signal.SIGTERM)

    @property
    def _is_stopping(self) -> bool:
        return self._kill_at < math.inf

    def _spawn_missing(self, now: float) -> None:
        if now < self._spawn_at:
            return
        plan = self.plan
        regular = sum(not (child.is_solo or child.is_retiring) for child in self.children)
        for _ in range(plan.processes - regular):
            self._spawn(plan.threads, is_solo=False)
        solo = [child for child in self.children if child.is_solo]
        all_are_taken = all(child.board.is_busy() for child in solo)
        if self._reconciler.has_suspects and all_are_taken and len(solo) < MAX_SOLO_PROCESSES:
            self._reconciler.has_suspects = False
            self._spawn(1, is_solo=True)

    def _spawn(self, threads: int, *, is_solo: bool) -> None:
        plan = self.plan
        child = Child(plan.queues, threads, plan.grace, plan.max_memory_mb, is_solo=is_solo)
        self.children.append(child)
        if self._is_stopping:  # The signal came just now.
            child.process.terminate()

    def _mind(self, child: Child, now: float) -> None:
        if now > self._kill_at:
            child.kill(outcomes.SHUT_DOWN)
        child.kill_if_stuck(now)
        if death := child.death():
            self.children.remove(child)
            if child.process.returncode:
                self._reconciler.deaths.append(death)
                if not self._is_stopping:
                    logger.warning("Worker %s is gone. %s", child.name, death.error)
                if child.process.returncode > 0 and not child.has_started:
                    self._spawn_at = now + 1

    def _cover_for_held_up_children(self) -> float:
        """Renew the leases of workers that are alive but cannot do so themselves."""
        for child in list(self.children):
            if child.is_held_up(monotonic()):
                heartbeat.renew(child.name, child.board)
        return 0.05
