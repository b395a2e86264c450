"""Stage a worker's steps one at a time."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection, connections, transaction
from django.db.models import F

from jobs.declare import registry
from jobs.models import Job, Lease, Queue
from jobs.run import execute
from jobs.run.batch import Batch
from jobs.store import advance, declarations, limits, outbox, record, recover
from jobs.store.claim import Claimant
from tests.support import wait_until


def claim_all(queue="default", *, width=1, size=100, **claimant):
    declarations.add_missing()
    outbox.promote(queue)
    row = Queue.objects.get(name=queue)
    who = Claimant(
        "staged", queue, list(registry.handlers), policy=row.policy, version=row.version, **claimant
    )
    claimed = limits.take(who, width, size, by_group=True)
    return [Batch(lease_id, who, jobs) for lease_id, jobs in claimed.items()]


def claim(queue="default", **options):
    (batch,) = claim_all(queue, **options)
    return batch


def finish(batch):
    execute.run(batch)
    batch.is_closed = True
    record.settle(batch.claimant, [batch.take_report()])


def expire(batch):
    Lease.objects.filter(pk=batch.lease_id).update(claimed_at=F("claimed_at") - timedelta(hours=1))
    assert recover.expired_leases() == 1


def advance_flows():
    while advance.advance().has_more:
        pass


def ids(batch):
    return [job.id for job in batch.pending]


def fresh(job):
    return Job.objects.get(pk=getattr(job, "pk", job))


def state(job):
    return fresh(job).state


def events(job):
    return [attempt.event for attempt in fresh(job).history()]


def finished(job, timeout=30):
    """The job, once it has ended."""
    wait_until(lambda: fresh(job).is_finished, timeout)
    return fresh(job)


def all_finished(timeout=60):
    wait_until(lambda: not Job.objects.unfinished().exists(), timeout, interval=0.05)


def age(days):
    """Make every job this much older."""
    shift = timedelta(days=days)
    Job.objects.update(created_at=F("created_at") - shift, finished_at=F("finished_at") - shift)


class Elsewhere:
    """Another connection's open transaction, driven step by step."""

    def __init__(self):
        self._thread = ThreadPoolExecutor(1)
        self._atomic = transaction.atomic()
        self.do(self._atomic.__enter__)

    def start(self, function, *args, **kwargs):
        return self._thread.submit(function, *args, **kwargs)

    def do(self, function, *args, **kwargs):
        return self.start(function, *args, **kwargs).result(10)

    def commit(self):
        self.do(self._atomic.__exit__, None, None, None)
        self.do(connections.close_all)

    def roll_back(self):
        self.do(transaction.set_rollback, True)
        self.commit()


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]
