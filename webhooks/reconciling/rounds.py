"""Starts a round of reconciliation: separate jobs for each app and environment."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

import jobs
from jobs.models import Job
from webhooks import processing, queues
from webhooks.models import Cursor, Notification, Origin, Source
from webhooks.reconciling import history

RETRY_NOTIFICATIONS_FOR = timedelta(days=30)


@jobs.handler(name="webhooks.reconcile_all", queue=queues.NOTIFICATIONS)
def reconcile_all() -> int | jobs.NothingToDo:
    sources = list(Source.objects.reconcilable())
    if not sources:
        return jobs.NothingToDo("No source has credentials.")
    return len(reconcile(sources))


def reconcile(sources: Iterable[Source], *, everything: bool = False) -> list[Job]:
    """Enqueue a round. With `everything`, all subscriptions are rechecked, due or not."""
    started = []
    for source in sources:
        _revive_notifications(source)
        started += history.start(source, Origin.HISTORY, everything=everything)
    return started


@transaction.atomic
def backfill(source: Source, since: datetime, *, notify: bool = False) -> list[Job]:
    """Enqueue a read of the store's history from `since`, or from as far back as it reaches."""
    for environment in source.environments:
        Cursor.objects.update_or_create(
            source=source,
            environment=environment,
            origin=Origin.BACKFILL,
            defaults={"read_until": since, "page_token": "", "error": ""},
        )
    return history.start(source, Origin.BACKFILL, notify=notify)


def _revive_notifications(source: Source) -> None:
    """A stored notification whose job gave up would otherwise look like a repeat for ever."""
    recent = timezone.now() - RETRY_NOTIFICATIONS_FOR
    waiting = Notification.objects.filter(source=source, processed_at=None, received_at__gt=recent)
    stuck = waiting.with_job().filter(Q(job_state="failed") | Q(job_state=None))
    processing.replay(stuck, by="reconciliation")
