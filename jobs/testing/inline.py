"""Running jobs on the test's own thread and connection, through the code that workers use."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import msgspec
from django.db import DatabaseError
from django.test import TestCase

from jobs import db, logs
from jobs.declare import payload, registry
from jobs.declare.handlers import Handler
from jobs.models import Job
from jobs.operate.controls import require_queue
from jobs.run import execute, hooks
from jobs.run.batch import Batch
from jobs.run.job import RunningJob
from jobs.states import Stage
from jobs.store import advance, declarations, limits, outbox, parking, record, rollups, survey
from jobs.store.claim import Claimant

WORKER = "inline"
BATCH = 100

# Moving every deadline back is the same as moving the clock forward.
_SKIP = """
UPDATE jobs_outbox SET due_at = due_at - %(skip)s;
UPDATE jobs_job SET due_at = due_at - %(skip)s, expires_at = expires_at - %(skip)s,
                    confirm_by = confirm_by - %(skip)s WHERE finished_at IS NULL;
UPDATE jobs_hold SET expires_at = expires_at - %(skip)s;
UPDATE jobs_start SET expires_at = expires_at - %(skip)s
"""


def enqueued(handler: Handler[..., Any] | None = None) -> list[Job]:
    """The unfinished jobs, of one handler or of all, oldest first."""
    jobs = Job.objects.unfinished().order_by("pk")
    return list(jobs.filter(handler__in=handler.names) if handler else jobs)


def assert_enqueued(handler: Handler[..., Any], /, *, times: int = 1, **arguments: Any) -> None:
    """Fail unless exactly `times` unfinished jobs of the handler include these arguments."""
    __tracebackhide__ = True
    wanted = msgspec.json.decode(payload.dump(arguments))
    found = [job.arguments for job in enqueued(handler)]
    count = sum(wanted.items() <= stored.items() for stored in found)
    if count != times:
        raise AssertionError(
            f"Expected {times} of {handler.name} with {wanted}, found {count}. Enqueued: {found}"
        )


def run_jobs(*queues: str, skip_delays: bool = True, max_runs: int = 10_000) -> list[Job]:
    """Run jobs, and those that they add, until none is left. Returns the jobs that ran.

    With `skip_delays`, time jumps ahead to the next retry, check or scheduled job whenever nothing
    is due. Timeouts are not enforced, and schedules do not fire.
    """
    logs.tag_records()
    hooks.load()
    if db.connection().in_atomic_block:
        hooks.around.insert(0, _as_if_committing)
    declarations.add_missing()
    names = list(queues or registry.queue_names())
    for name in names:
        require_queue(name)
    ran: list[int] = []
    while len(ran) <= max_runs:
        while advance.advance().has_more:
            pass
        sight = survey.look(WORKER, list(registry.handlers), Stage.READY, queues=names, idle=names)
        before = len(ran)
        for queue, seen in sight.queues.items():
            if seen.is_due or seen.has_work or seen.has_parked:
                ran += _run_a_batch(queue, seen)
        if len(ran) > before or any(one.is_due or one.has_parked for one in sight.queues.values()):
            continue
        waits = [wait for seen in sight.queues.values() if (wait := _next_change(seen)) is not None]
        if not (skip_delays and waits):
            jobs = Job.objects.in_bulk(ran)
            return [jobs[job_id] for job_id in dict.fromkeys(ran) if job_id in jobs]
        db.query(_SKIP, skip=timedelta(seconds=min(waits)))
    raise AssertionError(f"Jobs were still coming after {max_runs} runs. Does one wait for ever?")


@contextmanager
def _as_if_committing(job: RunningJob) -> Iterator[None]:
    """Inside a test's transaction, run `on_commit` hooks, and outlive a database error."""
    if registry.handlers[job.handler].options.atomic:
        yield
        return
    failure, savepoint = None, db.atomic()
    savepoint._from_testcase = True  # type: ignore[attr-defined]  # Allows atomic(durable=True).
    with TestCase.captureOnCommitCallbacks(using=db.alias(), execute=True), savepoint:
        try:
            yield
        except DatabaseError:
            raise
        except BaseException as error:  # What the handler wrote stays, as it would in a worker.
            failure = error
    if failure:
        raise failure


def _run_a_batch(queue: str, seen: survey.QueueSight) -> list[int]:
    outbox.promote(queue)
    if seen.has_parked:
        parking.unpark(queue, registry.handlers)
    claimant = Claimant(
        WORKER, queue, list(registry.handlers), Stage.READY, seen.policy, seen.version
    )
    ran, tally = [], rollups.Tally()
    for lease_id, jobs in (limits.take(claimant, 1, BATCH, by_group=seen.has_groups) or {}).items():
        batch = Batch(lease_id, claimant, jobs)
        execute.run(batch)
        batch.is_closed = True
        report = batch.take_report()
        record.settle(claimant, [report])
        tally.add(queue, [report])
        ran += [job.id for job in jobs if job.id not in report.unstarted]
    tally.write()
    return ran


def _next_change(seen: survey.QueueSight) -> float | None:
    return min((wait for wait in (seen.due_in, seen.opens_in) if wait is not None), default=None)
