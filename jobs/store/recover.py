"""Taking jobs back from workers that died, froze or lost touch."""

import logging
from collections.abc import Collection, Mapping

from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Now

from jobs import db
from jobs.declare import registry
from jobs.declare.queues import Policy
from jobs.models import Job, Lease, Queue, Worker
from jobs.run import outcomes
from jobs.run.outcomes import Outcome, Report
from jobs.states import Event, State
from jobs.store import record
from jobs.store.claim import Claimant
from jobs.store.outbox import CRASHES_BEFORE_SOLO
from jobs.values import counted

logger = logging.getLogger(__name__)

MAX_CRASHES = CRASHES_BEFORE_SOLO + 3

# An atomic job names its transaction after its lease. If its worker froze, the locks that it holds
# would block whoever runs the job next.
_END_TRANSACTIONS = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE application_name = ANY(%(names)s) AND datname = current_database() AND usename = session_user
"""


def transaction_name(lease_id: int) -> str:
    return f"waybill lease {lease_id}"


def expired_leases() -> int:
    """Recover the leases of workers that have been silent for too long. Any job may be to blame."""
    cutoff = Now() - OuterRef("duration")
    is_heard = Exists(Worker.objects.filter(name=OuterRef("worker"), seen_at__gt=cutoff))
    lapsed = Lease.objects.filter(~is_heard, claimed_at__lt=Now() - F("duration"))
    return _recover(lapsed, "Its worker stopped answering.", running=None)


def dead_worker(worker: str, error: str, running: Mapping[int, Event]) -> None:
    """Recover the leases of a worker that is known to be dead, and what it was running."""
    _recover(Lease.objects.filter(worker=worker), error, running)
    Worker.objects.filter(name=worker).delete()


def orphans(lease_ids: Collection[int]) -> None:
    """Hand back a live worker's leases that it never heard of, as their claim's answer was lost."""
    for lease in Lease.objects.filter(pk__in=lease_ids):
        record.settle(_claimant(lease), [Report(lease.pk, unstarted=lease.job_ids)])


def _recover(leases: QuerySet[Lease], error: str, running: Mapping[int, Event] | None) -> int:
    """`running` says what befell each job that was running, and is None if nobody knows."""
    found = list(leases)
    if found:
        db.query(_END_TRANSACTIONS, names=[transaction_name(lease.pk) for lease in found])
    for lease in found:
        jobs = Job.objects.filter(pk__in=lease.job_ids).defer("arguments", "result")
        verdicts = {
            job.pk: _verdict(
                job, lease, error, running.get(job.pk) if running is not None else Event.LOST
            )
            for job in jobs
        }
        deleted = [job_id for job_id in lease.job_ids if job_id not in verdicts]
        report = Report(lease.pk, outcomes=list(verdicts.values()), unstarted=deleted)
        record.settle(_claimant(lease), [report])
        logger.warning(
            "Took %s back from %s. %s", counted(len(verdicts), "job"), lease.worker, error
        )
    return len(found)


def _verdict(job: Job, lease: Lease, error: str, event: Event | None) -> Outcome:
    """Only a job that timed out, or that crashed a process which it had to itself, is charged."""
    handler = registry.handlers.get(job.handler)
    used = job.attempts - job.forgiven + 1
    if event == Event.TIMEOUT and handler:
        return outcomes.timed_out(job.pk, handler, used)
    if event is None:
        return Outcome(job.pk, State.PENDING, was_cut_short=True)
    outcome = Outcome(job.pk, State.PENDING, event, error, error_type="WorkerLost")
    outcome.was_cut_short = True
    if event != Event.LOST:
        return outcome
    outcome.crashed = True
    if lease.is_solo:
        outcome.spends_attempt = True
        if job.crashes + 1 >= MAX_CRASHES or (handler and used >= handler.options.max_attempts):
            outcome.state = State.FAILED
            outcome.error = f"It keeps killing its worker, even when run alone. {error}"
            logger.error(
                "Job %d (%s) failed. %s",
                job.pk,
                job.handler,
                outcome.error,
                extra={"job_id": job.pk},
            )
    return outcome


def _claimant(lease: Lease) -> Claimant:
    queue = Queue.objects.filter(name=lease.queue).first()
    return Claimant(lease.worker, lease.queue, (), policy=queue.policy if queue else Policy())
