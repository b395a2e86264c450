"""The jobs that recheck subscriptions that are near expiry or in billing retry."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import F, QuerySet
from django.utils import timezone

import jobs
from jobs.http import Unavailable
from jobs.models import Job
from webhooks import queues
from webhooks.models import Kind, Source, Subscription
from webhooks.reconciling import asking
from webhooks.stores import StoreTrouble

LANES = 4  # Jobs side by side for one app: enough to fill the stores' 50 calls a second.
BATCH = 50
OUTAGE = 5  # This many new failures in a row are not about those subscriptions.
_LANE = F("pk") % LANES


def start(source: Source, environment: str, *, everything: bool = False) -> list[Job]:
    """Enqueue a job for each lane that has something to recheck."""
    now = timezone.now()
    waiting = _waiting(source, environment, now, everything)
    return [
        queues.start(recheck, source, environment, lane, everything, started_at=now)
        for lane in waiting.values_list(_LANE, flat=True).distinct()
    ]


@jobs.handler(name="webhooks.recheck", queue=queues.STORES, keep_key=0, max_attempts=5)
def recheck(
    source_id: int, environment: str, lane: int, everything: bool, started_at: datetime
) -> jobs.NothingToDo | None:
    """Recheck the lane's subscriptions that have not been since `started_at`.

    A failed lookup holds up no other. It fails the attempt once the rest are done, and the next
    attempt takes only what is left.
    """
    source = Source.objects.reconcilable().filter(pk=source_id).first()
    if source is None:
        return queues.NOT_RECONCILABLE
    waiting = _waiting(source, environment, started_at, everything)
    _pass_over(source, waiting, lane)
    failed = waiting.alias(lane=_LANE).filter(lane=lane).exclude(check_error="")
    if one := failed.first():
        raise StoreTrouble(f"{failed.count()} not rechecked, such as {one}: {one.check_error}")
    return None


@jobs.handler(name="webhooks.confirm_claim", queue=queues.STORES, priority=5)
def confirm_claim(subscription_id: int) -> None:
    """An app can present a transaction that Apple signed before refunding it."""
    row = Subscription.objects.select_related("source").get(pk=subscription_id)
    with asking.Asker(row.source) as asker:
        if trouble := asker.ask(row):
            raise trouble


def _waiting(
    source: Source, environment: str, started_at: datetime, everything: bool
) -> QuerySet[Subscription]:
    rows = Subscription.objects.filter(source=source).exclude(checked_at__gte=started_at)
    if source.kind == Kind.APPLE:  # Google's one API serves both environments.
        rows = rows.filter(environment=environment)
    return rows if everything else rows.due(started_at)


def _pass_over(source: Source, waiting: QuerySet[Subscription], lane: int) -> None:
    """Ask about each row once, by id. A step carries the place over to the job's next run."""
    job, turn, failures = jobs.current(), queues.Turn(), 0
    last_id = job.step("last id", lambda: 0)
    job.forget_steps()
    try:
        for batch in _batches(waiting, lane, last_id):
            with asking.Asker(source) as asker:
                for row in batch:
                    trouble, last_id = asker.ask(row), row.pk
                    # One that failed before is no sign of an outage.
                    failures = failures + (not row.check_error) if trouble else 0
                    if trouble and failures >= OUTAGE:
                        raise trouble
                    if not failures:
                        turn.end_if_over()
    except (jobs.RetryLater, StoreTrouble, Unavailable):
        job.step("last id", lambda: last_id)
        raise


def _batches(
    waiting: QuerySet[Subscription], lane: int, last_id: int
) -> Iterator[list[Subscription]]:
    # The lane is picked out here. In SQL, PostgreSQL would expect it to match one row in 200, and
    # would sort all that are waiting for each page instead of walking the ids.
    rows = waiting.only(*asking.COLUMNS).order_by("pk")
    while page := list(rows.filter(pk__gt=last_id)[: LANES * BATCH]):
        yield [row for row in page if row.pk % LANES == lane]
        last_id = page[-1].pk
