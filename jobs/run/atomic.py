"""Atomic jobs: the handler's writes and the job's completion in one commit.

Quick jobs of one handler share that commit, without savepoints. If anything goes wrong the whole
transaction is rolled back and its innocent jobs run again, which is safe: they touch only the
database.
"""

import logging
from collections.abc import Callable
from time import monotonic
from typing import Any

from django.db import Error
from django.db.transaction import TransactionManagementError
from psycopg.errors import DeadlockDetected, LockNotAvailable
from psycopg.pq import TransactionStatus

from jobs import db, upkeep
from jobs.declare.handlers import Handler
from jobs.run import outcomes
from jobs.run.batch import Batch, drain, entries
from jobs.run.job import RunningJob, Stop
from jobs.run.outcomes import Outcome, Report
from jobs.states import State
from jobs.store import leases, record
from jobs.store.recover import transaction_name

logger = logging.getLogger("jobs")

# PostgreSQL caches 64 subtransactions per transaction, and slows down for everyone past that.
MAX_SAVEPOINTS = 48
# How long a handler's jobs commit one by one after sharing went wrong.
COOL_DOWN = 3.0

_BEGIN = """
SET LOCAL application_name = %(name)s; SET LOCAL idle_in_transaction_session_timeout = %(idle)s;
"""
# Jobs that share a commit hold each other's locks. Rather than wait, fall back to one by one.
_BEGIN_SHARED = _BEGIN + "SET LOCAL lock_timeout = '50ms'"

# By handler: when its jobs may share commits again.
_alone_until: dict[str, float] = {}


class _RollBack(Exception):
    """Leaves the transaction. The `Commit` knows why."""


def run(batch: Batch, job: RunningJob, handler: Handler[..., Any]) -> None:
    """Run this job, and the next ones of the batch that can share its commit."""
    if job.stored_past and (outcome := outcomes.obsolete(job, monotonic() - batch.claimed)):
        batch.finish(job, outcome)
        return
    Commit(batch, handler, job).run()


def evict(batch: Batch, job: RunningJob) -> list[int]:
    """From the dispatcher's thread: free the jobs that wait to share a slow job's commit."""
    with batch.interrupting:
        if batch.current is not job or job.stop:
            return []
        job.stop = Stop.REPLAY
        if batch.current is not job:
            return []
        upkeep.sever(batch.database)
        evicted = [earlier.id for earlier in drain(batch.uncommitted)]
    batch.interrupt(job)
    return evicted


class Commit:
    """One transaction, and the jobs that run in it."""

    def __init__(self, batch: Batch, handler: Handler[..., Any], first: RunningJob) -> None:
        self.batch = batch
        self.handler = handler
        # The job that has been taken from the batch and has not yet run to success.
        self.job: RunningJob | None = first
        self.error: BaseException | None = None
        self.outcome: Outcome | None = None
        self.database, self.is_inline = batch.database, batch.is_inline
        # A replay would be a start that no rate has counted.
        self.is_shared = (
            bool(batch.pending)
            and not (self.is_inline or batch.claimant.policy.is_rated or first.stored_past)
            and monotonic() > _alone_until.get(handler.name, 0)
        )

    def run(self) -> None:
        try:
            with db.atomic():
                hooks_before = len(self.database.run_on_commit)
                self._begin()
                self._run_jobs()
                self._record()
                # Run them here, so that one job's failing hook cannot skip another's.
                hooks = [hook for _, hook, _ in self.database.run_on_commit[hooks_before:]]
                del self.database.run_on_commit[hooks_before:]
        except _RollBack:
            self._after_rollback(None)
        except Error as error:
            self._after_rollback(error)
        else:
            for job in drain(self.batch.uncommitted):
                self.batch.committed.append(job)
            _call_all(hooks)

    def _begin(self) -> None:
        if not self.is_inline:
            name = transaction_name(self.batch.lease_id)
            idle = min(int((self.handler.options.timeout + 30) * 1000), 2**31 - 1)
            begin = _BEGIN_SHARED if self.is_shared else _BEGIN
            ((level,),) = db.query(f"{begin}; SHOW transaction_isolation", name=name, idle=idle)
            self.batch.keeps_snapshot = level != "read committed"

    def _run_jobs(self) -> None:
        batch, handler = self.batch, self.handler
        last_savepoint = self.database.savepoint_state + MAX_SAVEPOINTS
        while job := self.job:
            value, self.error = batch.call(job, handler, handler.body)
            if self.error is None and self._is_broken():
                self.error = TransactionManagementError(
                    "The handler returned from a transaction that can only be rolled back."
                    " Catch database errors outside an inner atomic() block."
                )
            if self.error is not None or job.stop:
                raise _RollBack
            if value is not None:
                job.outcome = outcomes.of_call(job, handler, value, None)
                if job.outcome and job.outcome.state != State.SUCCEEDED:
                    self.outcome = job.outcome
                    raise _RollBack
            batch.uncommitted.append(job)
            may_go_on = self.is_shared and self.database.savepoint_state < last_savepoint
            self.job = self._next_job(job) if may_go_on else None

    def _next_job(self, previous: RunningJob) -> RunningJob | None:
        """The batch's next job, if it can share this commit."""
        job = self.batch.next_job()
        if job and (job.handler != previous.handler or job.stored_past or job.ends_commit):
            job.ends_commit = False
            self.batch.pending.appendleft(job)
            return None
        return job

    def _is_broken(self) -> bool:
        if self.database.needs_rollback or self.database.connection is None:
            return True
        return bool(self.database.connection.pgconn.transaction_status != TransactionStatus.INTRANS)

    def _record(self) -> None:
        batch, claimant = self.batch, self.batch.claimant
        jobs = list(batch.uncommitted)
        report = Report(batch.lease_id, [job for job in jobs if not job.outcome])
        report.outcomes = [job.outcome for job in jobs if job.outcome]
        report.entries = entries(jobs)
        if not self.is_inline:
            db.query(db.PLANS + "SET LOCAL lock_timeout = DEFAULT")
        held = leases.release([report], claimant.queue, claimant.policy)
        if len(held) < len(jobs):  # The lease is lost, so these writes are not ours to make.
            batch.is_closed = True
            raise _RollBack
        batch.needs_advance |= record.write_held(claimant, [report], held)

    def _after_rollback(self, fault: Error | None) -> None:
        """`fault` came from the transaction's beginning or end, rather than from a handler."""
        batch, job = self.batch, self.job
        again = list(drain(batch.uncommitted))
        if fault and job is None and len(again) == 1 and not isinstance(fault, db.TRANSIENT):
            # Alone, and refused at commit: a deferred constraint, say.
            job, self.error = again.pop(), fault
        is_contended = self.is_shared and _is_lock_trouble(self.error)
        if job and (
            job.stop is Stop.REPLAY or is_contended or not (self.error or job.stop or self.outcome)
        ):
            again.append(job)
            job = None
        if job is None:
            _alone_until[self.handler.name] = monotonic() + COOL_DOWN
        else:
            outcome = self.outcome or outcomes.of_call(job, self.handler, None, self.error)
            batch.finish(job, outcome)
        if fault and job is None and not self.is_inline:
            logger.warning("A commit of atomic jobs failed, so they will run again: %s", fault)
            batch.is_closed |= isinstance(fault, db.TRANSIENT)
        if any(one.stop for one in again) or isinstance(fault, db.TRANSIENT):
            upkeep.discard_connections()
        self._replay(again)

    def _replay(self, jobs: list[RunningJob]) -> None:
        """Put jobs back at the front, to commit before any further job can undo them again."""
        if jobs and (following := self.batch.next_job()):
            following.ends_commit = True
            self.batch.pending.appendleft(following)
        self.batch.pending.extendleft(job.afresh() for job in reversed(jobs))


def _is_lock_trouble(error: BaseException | None) -> bool:
    """Whether a lock is behind the error, even if the handler caught it or raised its own."""
    if isinstance(error, TransactionManagementError):
        return True
    while error is not None and not isinstance(error, LockNotAvailable | DeadlockDetected):
        error = error.__cause__ or error.__context__
    return error is not None


def _call_all(hooks: list[Callable[[], object]]) -> None:
    for hook in hooks:
        try:
            hook()
        except Exception:
            logger.exception("An on_commit hook of an atomic job failed.")
