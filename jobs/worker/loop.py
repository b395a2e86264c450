"""One worker process: a loop that gives each queue's dispatcher its turn, on one connection."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from time import monotonic, sleep

from jobs import db, logs
from jobs.declare import registry
from jobs.models import Worker
from jobs.run import hooks
from jobs.run.batch import Batch, entries
from jobs.run.job import Stop
from jobs.states import Stage
from jobs.store import advance, declarations, journal, outbox, parking, recover, survey
from jobs.store.claim import Claimant
from jobs.store.rollups import Tally
from jobs.worker import heartbeat
from jobs.worker.board import PULSE, SHORTEST_LEASE, Board
from jobs.worker.dispatcher import Dispatcher
from jobs.worker.trouble import Trouble

# Seconds between looks at the database: with jobs running or Redis away, and otherwise.
ATTENTIVE, RELAXED = 0.25, 1.0


class Loop:
    def __init__(
        self, name: str, queues: Sequence[str], board: Board, stage: Stage = Stage.READY
    ) -> None:
        self.name, self.board, self.stage = name, board, stage
        self.database = db.connection()
        self.hears_redis = False
        self.is_stopping = False
        # When running handlers are told to stop.
        self.stop_at = math.inf
        self.busy_at = monotonic()
        self.has_run_jobs = False
        self._handlers = sorted(registry.handlers)
        # A bell's queue and whether it is early, or None for any other reason to take a turn.
        self._inbox: SimpleQueue[tuple[str, bool] | None] = SimpleQueue()
        self._threads = len(board.slots) // len(queues)
        self.dispatchers = {
            queue: Dispatcher(
                Claimant(name, queue, self._handlers, stage),
                board.slots[number :: len(queues)],
                partial(self._inbox.put, None),
            )
            for number, queue in enumerate(queues)
        }
        self._tally, self._trouble = Tally(), Trouble()
        self._beat_at = self._looked_at = 0.0
        self._needs_advance = False
        # When to try again an advance that was held up, and how long the last pause was.
        self._advance_at, self._advance_pause = math.inf, 0.0

    def wake(self, queue: str, *, is_early: bool = False) -> None:
        """From any thread: the queue may have work, or if this is early, may in a moment."""
        self._inbox.put((queue, is_early))

    def stop(self, grace: float = math.inf) -> None:
        """From any thread or a signal handler: claim no more, and end once the rest is recorded."""
        self.is_stopping = True
        self.stop_at = min(self.stop_at, monotonic() + grace)
        self._inbox.put(None)

    def batches(self) -> list[Batch]:
        return [batch for one in self.dispatchers.values() for batch in list(one.batches.values())]

    def leaves_work(self) -> bool:
        return not all(dispatcher.source.is_idle for dispatcher in self.dispatchers.values())

    @db.dedicated()
    def run(self) -> None:
        logs.tag_records()
        hooks.load()
        while not self.is_stopping or self._is_busy() or self._needs_advance:
            began = self.board.header[PULSE] = monotonic()
            self._turn()
            if self._trouble.failed_at >= began:
                self._needs_advance = False  # The next look finds it again.
                sleep(0.2)
            else:
                self._wait()
        with self._trouble:
            self._tally.write()
            Worker.objects.filter(name=self.name).delete()
        for dispatcher in self.dispatchers.values():
            dispatcher.runners.retire_idle(math.inf)

    def _turn(self) -> None:
        """Each step fails alone, so a lock in one queue's way does not stop the others."""
        if monotonic() >= self._beat_at:
            with self._trouble:
                self._beat()
        for dispatcher in self.dispatchers.values():
            if self.is_stopping:
                dispatcher.close()
            if dispatcher.is_busy:
                self.busy_at, self.has_run_jobs = monotonic(), True
                with self._trouble:
                    self._needs_advance |= dispatcher.record(monotonic(), self._tally)
        if self._needs_advance or monotonic() >= self._advance_at:
            with self._trouble:
                self._advance()
        if monotonic() >= self._look_at():
            with self._trouble:
                self._look()
        for dispatcher in self.dispatchers.values():
            if not dispatcher.source.is_idle and self._may_claim():
                with self._trouble:
                    dispatcher.claim(monotonic())

    def _wait(self) -> None:
        """Sleep until the next thing is due, a batch ends or a bell is heard."""
        may_claim = self._may_claim()
        moments = [one.next_moment(may_claim=may_claim) for one in self.dispatchers.values()]
        timeout = min(self._beat_at, self._look_at(), self._advance_at, *moments) - monotonic()
        if self._needs_advance or (self.is_stopping and not self._is_busy()):
            timeout = 0
        with suppress(Empty):
            heard = self._inbox.get(timeout=max(timeout, 0.0005))
            while True:
                if heard:
                    queue, is_early = heard
                    self.dispatchers[queue].hear_bell(monotonic(), is_early=is_early)
                heard = self._inbox.get_nowait()

    def _is_busy(self) -> bool:
        return any(dispatcher.is_busy for dispatcher in self.dispatchers.values())

    def _may_claim(self) -> bool:
        is_alone_already = self.stage == Stage.SUSPECT and self._is_busy()
        return bool(self._beat_at) and not (self.is_stopping or is_alone_already)

    def _look_at(self) -> float:
        pause = ATTENTIVE if self._is_busy() or not self.hears_redis else RELAXED
        return min(self._looked_at + pause, *(d.source.look_at for d in self.dispatchers.values()))

    def _beat(self) -> None:
        self._beat_at = 0  # Until a heartbeat succeeds, nothing is claimed.
        if not heartbeat.renew(self.name, self.board, hears_redis=self.hears_redis):
            declarations.add_missing()
            heartbeat.register(self.name, self.board, list(self.dispatchers), self._threads)
        self._beat_at = monotonic() + heartbeat.interval(self.board)
        self._tally.write()
        for dispatcher in self.dispatchers.values():
            dispatcher.runners.retire_idle(monotonic())

    def _advance(self) -> None:
        released, self._needs_advance, is_held_up = advance.advance()
        # Mostly by a worker that is about to commit, but a user's lock may stay for long.
        self._advance_pause = min(2 * self._advance_pause + 0.001, RELAXED) if is_held_up else 0
        self._advance_at = monotonic() + self._advance_pause if is_held_up else math.inf
        for queue in released & self.dispatchers.keys():
            self.dispatchers[queue].source.wake()

    def _look(self) -> None:
        """Poll for what no bell tells: lost leases, cancellations, new limits and due jobs."""
        batches = self.batches()
        running = [(batch, job) for batch in batches if (job := batch.current)]
        sight = survey.look(
            self.name,
            self._handlers,
            self.stage,
            queues=self.dispatchers,
            idle=[queue for queue, one in self.dispatchers.items() if one.source.is_idle],
            running=[job.id for _, job in running],
        )
        now = self._looked_at = monotonic()
        self._needs_advance |= sight.needs_advance and not self.is_stopping
        for batch, job in running:
            if batch.lease_id not in sight.leases:
                batch.is_closed = True
                batch.tell(job, Stop.LEASE)
            elif job.id in sight.cancelled:
                batch.tell(job, Stop.CANCEL)
        self._follow(sight.queues, now)
        journal.write(entries(job for batch, job in running if not batch.keeps_snapshot))
        unsent = {report.lease_id for one in self.dispatchers.values() for report in one.unsent}
        if unknown := sight.leases - unsent - {batch.lease_id for batch in batches}:
            recover.orphans(unknown)

    def _follow(self, queues: dict[str, survey.QueueSight], now: float) -> None:
        """Act on what a look showed of each queue."""
        if len(queues) < len(self.dispatchers):
            declarations.add_missing()
        for queue, seen in queues.items():
            source = self.dispatchers[queue].source
            source.see(seen, now)
            if seen.has_work:
                self.busy_at = now
            if seen.is_due:
                outbox.promote(queue)
                source.wake()
            if seen.has_parked:
                parking.unpark(queue, self._handlers)
                source.start_over()
                source.look_at = now  # There may be more.
        shortest = min(one.source.claimant.policy.lease for one in self.dispatchers.values())
        if shortest != self.board.header[SHORTEST_LEASE]:
            self.board.header[SHORTEST_LEASE] = shortest
            self._beat_at = min(self._beat_at, now + heartbeat.interval(self.board))
