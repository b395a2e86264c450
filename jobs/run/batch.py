"""One lease's jobs, run in order by one thread while another watches."""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

from django.db.transaction import TransactionManagementError

from jobs import db, upkeep
from jobs.declare.handlers import Handler
from jobs.errors import Interrupted
from jobs.run import hooks
from jobs.run.job import RunningJob, Stop, running
from jobs.run.outcomes import Outcome, Report
from jobs.store import journal
from jobs.store.claim import Claimant
from jobs.worker.board import EXCUSED, JOB, KILL_AT, NUMBER, SLOT, Slot

T = TypeVar("T")

# Seconds that an interrupted handler has to unwind before its process is killed.
UNWINDING = 3.0
# A handler is stopped at this share of a lease without a heartbeat, and killed before its end.
LAPSE = 0.7


class Batch:
    """The deques pass jobs between the two threads, each of which only ever pops or appends."""

    def __init__(self, lease_id: int, claimant: Claimant, jobs: Iterable[RunningJob]) -> None:
        self.lease_id = lease_id
        self.claimant = claimant
        self.claimed = monotonic()
        self._fresh_for = LAPSE * claimant.policy.lease
        self.began = self.seconds = self.cpu_seconds = 0.0
        self.is_done = False
        self.pending = deque(jobs)
        self.size = len(self.pending)
        # Finished and not yet reported: plain successes, and jobs with an outcome.
        self.succeeded: deque[RunningJob] = deque()
        self.others: deque[RunningJob] = deque()
        # Atomic jobs that have run and wait for their shared commit, and those that have had it.
        self.uncommitted: deque[RunningJob] = deque()
        self.committed: deque[RunningJob] = deque()
        self.needs_advance = False
        self.current: RunningJob | None = None
        # No further job starts.
        self.is_closed = False
        # Nobody watches this one. A runner replaces it with its own on the board.
        self.slot: Slot = memoryview(bytearray(SLOT * NUMBER)).cast("d")
        self.thread_id = 0
        self.database = db.connection()
        # In a test's transaction, which nothing here may end.
        self.is_inline = False
        # Above READ COMMITTED, a write to an atomic job's row or lease would fail its commit.
        self.keeps_snapshot = False
        self.interrupting = threading.Lock()
        self._interrupted: RunningJob | None = None

    def begin(self) -> None:
        """On the thread that will run it."""
        self.thread_id, self.database = threading.get_ident(), db.connection()
        self.is_inline = self.database.in_atomic_block

    def next_job(self) -> RunningJob | None:
        # A process that was frozen, or whose claim was answered late, may have lost the lease.
        if monotonic() - self.claimed > self._fresh_for:
            self.is_closed = True
        try:
            return None if self.is_closed else self.pending.popleft()
        except IndexError:
            return None

    def finish(self, job: RunningJob, outcome: Outcome | None) -> None:
        """Leave a job for the next report. No outcome means plain success."""
        if outcome is None:
            self.succeeded.append(job)
            return
        job.outcome = outcome
        if job.started:
            outcome.seconds = job.seconds
            outcome.crashed = False
        if outcome.hold:
            self.is_closed = True
        self.others.append(job)
        if job.stop:
            upkeep.discard_connections()
        elif outcome.event:
            upkeep.check_connections()

    def call(
        self, job: RunningJob, handler: Handler[..., Any], function: Callable[..., Any]
    ) -> tuple[Any, BaseException | None]:
        """Call a handler or its check. Only here may the thread be interrupted."""
        slot, value, error = self.slot, None, None
        job.lease_id, job.worker = self.lease_id, self.claimant.worker
        job.started = started = monotonic()
        job.interrupt_at = deadline = started + handler.options.timeout
        slot[KILL_AT] = deadline + UNWINDING
        slot[JOB] = job.id
        token = running.set(job)
        try:
            try:
                self.current = job
                arguments = job.stored_arguments or journal.arguments(job.id)
                if hooks.around:
                    value = hooks.call(job, lambda: handler.signature.call(function, arguments))
                else:
                    value = handler.signature.call(function, arguments)
            finally:
                self.current = None
                if job.stop:
                    self._withdraw_interruption()
        except BaseException as caught:
            self.current, error = None, caught
        running.reset(token)
        slot[JOB] = slot[EXCUSED] = 0
        job.seconds = monotonic() - started
        if upkeep.is_left_open(self.database) and not (handler.options.atomic or self.is_inline):
            upkeep.discard_connections()
            error = error or TransactionManagementError("The handler left a transaction open.")
        return value, error

    def tell(self, job: RunningJob, stop: Stop, *, within: float = UNWINDING + 1) -> None:
        """Ask a running handler to stop. It is soon interrupted, and killed after `within`."""
        with self.interrupting:
            if job.stop in (None, Stop.REPLAY) and self.current is job:
                job.stop = stop
                if stop is not Stop.TIMEOUT and self.current is job:
                    now = monotonic()
                    job.interrupt_at = min(job.interrupt_at, now + within / 8)
                    self.slot[EXCUSED], self.slot[KILL_AT] = 1, now + within

    def interrupt(self, job: RunningJob) -> None:
        """Raise `Interrupted` in a handler that was told to stop, once."""
        with self.interrupting:
            if self._interrupted is not job and self.current is job:
                self._interrupted = job
                if job.abort:
                    job.abort()
                else:
                    _raise_in(self.thread_id, ctypes.py_object(Interrupted))

    def take_report(self) -> Report:
        """Hand over what has finished and, once the batch is closed, what has not started."""
        unstarted = [job.id for job in drain(self.pending)] if self.is_closed else []
        report = Report(self.lease_id, list(drain(self.succeeded)), unstarted=unstarted)
        report.rest_started = self.is_closed and self.current is not None
        report.others = list(drain(self.others))
        report.committed = list(drain(self.committed))
        report.outcomes = [job.outcome for job in report.others if job.outcome]
        report.entries = entries(report.succeeded + report.others)
        return report

    def _withdraw_interruption(self) -> None:
        # The lock waits out an `interrupt` that saw this job as current, whose exception is then
        # either raised inside `call` or cleared here.
        with self.interrupting:
            _raise_in(self.thread_id, None)


def entries(jobs: Iterable[RunningJob]) -> list[journal.Entry]:
    """Take the jobs' unwritten log lines and progress."""
    talkative = [job for job in jobs if job.lines or job.new_progress]
    return [entry for job in talkative if (entry := job.take_entry())]


def drain(jobs: deque[T]) -> Iterator[T]:
    """Empty a deque that another thread may be using too."""
    with suppress(IndexError):
        while True:
            yield jobs.popleft()


def _raise_in(thread_id: int, exception: "ctypes.py_object[Any] | None") -> None:
    """Raise at that thread's next bytecode. None withdraws an exception that is still to come."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), exception)
