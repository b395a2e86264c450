"""The duties that keep the promises when a process, a bell or a moment was missed.

Every `jobs worker` runs them all. Each is safe beside its twin on another host.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from jobs import bell, conf
from jobs.declare import registry
from jobs.states import Stage
from jobs.store import (
    advance,
    cancellation,
    declarations,
    outbox,
    parking,
    prune,
    recover,
    survey,
    ticks,
    waits,
)
from jobs.worker.child import Death


@dataclass
class Duty:
    """`perform` returns True if it has more to do at once."""

    perform: Callable[[], object]
    every: float
    due_at: float = 0


class Reconciler:
    def __init__(self, queues: list[str], *, burst: bool) -> None:
        # Shared with the supervisor's thread.
        self.deaths: deque[Death] = deque()
        self.has_suspects = False
        self.is_quiet = False
        self.is_stopping = False

        self._queues = queues
        self._handlers = sorted(registry.handlers)
        self._pruned_to = self._swept_to = 0
        shortest_keep = min(map(conf.duration, ["KEEP_FINISHED", "KEEP_FAILED"])).total_seconds()
        self._duties = [
            Duty(declarations.add_missing, 60),
            Duty(ticks.fire_due, 0.25),
            Duty(recover.expired_leases, 0.5),
            Duty(self._find_suspects, 0.5),
            Duty(cancellation.sweep, 1),
            Duty(self._sweep_waits, 1),
            Duty(lambda: advance.advance(force=True).has_more, 1),
            Duty(lambda: parking.park(queues, self._handlers), 5),
            Duty(self._ring_missed_bells, 1),
            Duty(self._prune_jobs, min(max(shortest_keep / 2, 1), 300)),
            Duty(prune.leftovers, min(max(shortest_keep / 2, 1), 30)),
        ]
        if burst:
            self._duties.append(Duty(self._notice_quiet, 0.03))

    def turn(self) -> float:
        """Deal with deaths, perform the duties that are due, and return the seconds to rest."""
        while self.deaths:
            death = self.deaths[0]
            recover.dead_worker(death.worker, death.error, death.running)
            self.deaths.popleft()
        for duty in self._duties:
            if duty.due_at <= monotonic() and not self.is_stopping:
                duty.due_at = monotonic() + min(duty.every, 5)  # Should it raise.
                has_more = duty.perform() is True
                duty.due_at = monotonic() + (0 if has_more else duty.every)
        return max(min(0.05, *(duty.due_at - monotonic() for duty in self._duties)), 0.005)

    def _find_suspects(self) -> None:
        self.has_suspects = survey.has_suspects(self._queues, self._handlers)

    def _notice_quiet(self) -> None:
        self.is_quiet = survey.is_quiet(self._queues, self._handlers)

    def _ring_missed_bells(self) -> None:
        """Our own workers poll. A stock `rqworker` on another queue waits for its bell."""
        if others := set(registry.queue_names()) - set(self._queues):
            sight = survey.look("", self._handlers, Stage.READY, queues=others, idle=others)
            for queue, seen in sight.queues.items():
                if seen.is_due:
                    outbox.promote(queue)
                if seen.is_due or seen.has_work or seen.has_parked:
                    bell.ring(queue)

    def _sweep_waits(self) -> None:
        self._swept_to = waits.sweep(self._swept_to)

    def _prune_jobs(self) -> bool:
        self._pruned_to = prune.old_jobs(self._pruned_to) or 0
        return self._pruned_to > 0
