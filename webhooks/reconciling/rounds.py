"""Starts a round of reconciliation: separate jobs for each app and environment."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

import jobs
from jobs.models import Job
from webhooks import processing, queues
from webhooks.models import Notification, Source
from webhooks.reconciling import history, rechecks

RETRY_NOTIFICATIONS_FOR = timedelta(days=30)


@jobs.handler(name="webhooks.reconcile_all", queue=queues.NOTIFICATIONS)
def reconcile_all() -> int | jobs.NothingToDo:
    """The scheduled round. Returns the number of sources."""
    sources = list(Source.objects.reconcilable())
    reconcile(sources)
    return len(sources) or jobs.NothingToDo("No source has credentials.")


def reconcile(sources: Iterable[Source], *, everything: bool = False) -> list[Job]:
    """Enqueue a round. With `everything`, all subscriptions are rechecked, due or not."""
    reads = []
    for source in sources:
        _revive_notifications(source)
        for environment in source.environments:
            reads.append(history.start(source, environment))
            reads += rechecks.start(source, environment, everything=everything)
    return reads


def _revive_notifications(source: Source) -> None:
    """A stored notification whose job gave up would otherwise look like a repeat for ever."""
    recent = timezone.now() - RETRY_NOTIFICATIONS_FOR
    waiting = Notification.objects.filter(source=source, processed_at=None, received_at__gt=recent)
    stuck = waiting.with_job().filter(Q(job_state="failed") | Q(job_state=None))
    processing.replay(stuck, by="reconciliation")
