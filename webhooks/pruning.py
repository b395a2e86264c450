"""Dropping old payloads that nothing is built from.

No row is deleted, because a notification's row is what stops its repeats. The stores' payloads
stay whole, because a replay of them rebuilds the subscriptions.
"""

from datetime import timedelta

from django.db.models.functions import Now
from django.utils import timezone

import jobs
from webhooks import queues
from webhooks.conf import conf
from webhooks.models import Notification

BATCH = 500


@jobs.handler(name="webhooks.prune_payloads", queue=queues.NOTIFICATIONS, priority=-10)
def prune_payloads() -> jobs.NothingToDo | None:
    """Empty the bodies that are past KEEP_PAYLOADS_DAYS, a batch to a commit."""
    if (days := conf().KEEP_PAYLOADS_DAYS) is None:
        return jobs.NothingToDo("Payloads are kept for good.")
    old = Notification.objects.prunable(timezone.now() - timedelta(days=days))
    batch, turn = Notification.objects.filter(pk__in=old.values("pk")[:BATCH]), queues.Turn()
    while batch.update(body=b"", pruned_at=Now()):
        turn.end_if_over()
    return None
