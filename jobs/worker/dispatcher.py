"""A queue's dispatcher: claim batches, hand them to threads, and record what comes back."""

import math
from collections.abc import Callable
from time import monotonic, sleep

from jobs import bell
from jobs.run import atomic
from jobs.run.batch import Batch
from jobs.run.outcomes import Report
from jobs.states import FINAL
from jobs.store import record
from jobs.store.claim import Claimant
from jobs.store.rollups import Tally
from jobs.worker.board import Slot
from jobs.worker.pace import Pace
from jobs.worker.runner import Runners
from jobs.worker.source import Source

# A batch that is still running after this long hands back the jobs that it has not started.
SLOW = 0.1
# A rate counts a start from when it is reported, so a slow job's is reported early.
SLOW_UNDER_A_RATE = 0.02
# Atomic jobs wait this long for a slow neighbour to share their commit.
SLOW_COMMIT = 0.4
# With more batches than this running, their successes are gathered for this long into one write.
CROWD, GATHER = 16, 0.04


class Dispatcher:
    """Its methods all run on the worker's one loop, and none of them waits for a handler."""

    def __init__(
        self, claimant: Claimant, slots: list[Slot], on_done: Callable[[], object]
    ) -> None:
        self.queue = claimant.queue
        self.source = Source(claimant)
        self.runners = Runners(self.queue, slots, on_done)
        self.batches: dict[int, Batch] = {}
        self.unsent: list[Report] = []
        self._pace = Pace()
        self._reported_closed: set[int] = set()
        # The lease of a batch that has had no other beside it.
        self._alone: int | None = None
        self._write_at = math.inf
        self._is_writing = self._needs_advance = False
        self._rang_at = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self.batches or self.unsent)

    def claim(self, now: float) -> None:
        width = self._room()
        if width <= 0 or now < self.source.claim_at:
            return
        size = self._pace.size
        claimed = self.source.take(width, size)
        for lease_id, jobs in claimed.items():
            batch = Batch(lease_id, self.source.claimant, jobs)
            batch.claimed = now
            self.runners.start(batch)  # Should it raise, the lease is handed back as an orphan.
            self.batches[lease_id] = batch
            self._alone = lease_id if self._fresh == 1 else None
        if claimed and self.source.is_idle:
            sleep(0)  # Nothing is more pressing than the runner, which needs the GIL.
        elif claimed:
            self._call_for_help(now)

    def hear_bell(self, now: float, *, is_early: bool) -> None:
        if is_early:
            self.source.expect(now)
        self.source.wake()
        if self._room() <= 0:
            self._call_for_help(now)

    def record(self, now: float, tally: Tally) -> bool:
        """Write what has finished or overrun. True if a waiting job now needs `advance`."""
        if not self._is_writing:  # After a failed write, the same reports go again.
            self._collect(now)
        if now < self._write_at:
            return False
        self._is_writing = True
        source, reports = self.source, self.unsent
        if to_write := [report for report in reports if not report.is_empty]:
            self._needs_advance |= record.settle(source.claimant, to_write)
        needs_advance = self._needs_advance
        self.unsent, self._write_at = [], math.inf
        self._is_writing = self._needs_advance = False
        tally.add(self.queue, reports)
        if any(report.unstarted for report in reports):
            source.start_over()
        elif source.claimant.policy.is_limited:
            source.wake()
        if any(one.state not in FINAL for report in reports for one in report.outcomes):
            source.look_at = min(source.look_at, now + 0.01)
        return needs_advance

    def next_moment(self, *, may_claim: bool) -> float:
        """When this dispatcher next needs the loop, if no thread or bell wakes it first."""
        moments = [self.source.claim_at if may_claim and self._room() > 0 else math.inf]
        moments += [
            (batch.began or batch.claimed) + self._patience(batch)
            for batch in self.batches.values()
            if batch.lease_id not in self._reported_closed
        ]
        return min(*moments, self._write_at)

    def close(self) -> None:
        for batch in self.batches.values():
            batch.is_closed = True

    def _room(self) -> int:
        """How many more batches are worth starting. One that turned out slow blocks no other."""
        width = self._pace.width(self.runners.limit, monotonic())
        return min(self.runners.free, width - self._fresh)

    @property
    def _fresh(self) -> int:
        return len(self.batches) - len(self._reported_closed)

    def _patience(self, batch: Batch) -> float:
        return SLOW_UNDER_A_RATE if batch.claimant.policy.is_rated and batch.size == 1 else SLOW

    def _collect(self, now: float) -> None:
        """With many threads at work, plain successes wait a moment so that claims need not."""
        is_crowded = len(self.batches) > CROWD and not self.source.claimant.policy.is_limited
        for batch in list(self.batches.values()):
            if report := self._report(batch, now):
                self.unsent.append(report)
                self._needs_advance |= batch.needs_advance
                is_plain = batch.lease_id not in self.batches and not (
                    report.outcomes or report.unstarted
                )
                self._write_at = min(
                    self._write_at, now + GATHER if is_crowded and is_plain else now
                )

    def _report(self, batch: Batch, now: float) -> Report | None:
        if batch.is_done:
            return self._final_report(batch, now)
        if not batch.began or now - batch.began < self._patience(batch):
            return None
        batch.is_closed = True
        job = batch.current
        evicted = []
        if job and batch.uncommitted and now - job.started > SLOW_COMMIT:
            evicted = atomic.evict(batch, job)
        report = batch.take_report()
        report.unstarted += evicted
        if batch.lease_id in self._reported_closed:
            report.rest_started = False
        elif report.rest_started:
            self._reported_closed.add(batch.lease_id)
            ran = [*report.ran, *batch.uncommitted.copy()]
            running = [now - job.started] if job else []
            self._pace.stall([one.seconds for one in ran] + running, now)
        report.rest_started &= batch.claimant.policy.is_rated and not batch.keeps_snapshot
        return report if report.committed or not report.is_empty else None

    def _final_report(self, batch: Batch, now: float) -> Report:
        del self.batches[batch.lease_id]
        self.runners.release(batch, now)
        batch.is_closed = True
        report = batch.take_report()
        if batch.lease_id in self._reported_closed:
            self._reported_closed.remove(batch.lease_id)
        else:
            if batch.lease_id == self._alone:
                self._pace.observe_alone(batch.seconds, batch.cpu_seconds, now)
            self._pace.observe([job.seconds for job in report.ran], batch.cpu_seconds)
        return report

    def _call_for_help(self, now: float) -> None:
        if now - self._rang_at > 0.1:
            self._rang_at = now
            bell.ring(self.queue)
