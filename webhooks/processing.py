"""The job that each stored notification gets."""

from dataclasses import dataclass
from uuid import UUID

import orjson
from django.db import connection, transaction
from django.db.models import QuerySet

import jobs
from webhooks import listeners, queues, rows
from webhooks.apple import notifications as apple
from webhooks.apple import revocation
from webhooks.errors import Rejected
from webhooks.google import push
from webhooks.google import sync as google
from webhooks.ledger.projection import Cause, Snapshot, project
from webhooks.models import Kind, Notification, Origin, Source
from webhooks.models.notifications import job_key

# Two runs of one job can overlap. This locks the row, so only one of them tells each handler.
_MARK_PROCESSED = """
    UPDATE webhooks_notification SET processed_at = coalesce(processed_at, statement_timestamp())
    WHERE id = %s RETURNING handled_by, notify
"""


@dataclass(frozen=True, slots=True)
class Replayed:
    replayed: int
    pruned: int

    def __str__(self) -> str:
        skipped = f" Skipped, as their payload was pruned: {self.pruned}." if self.pruned else ""
        return f"Notifications queued again: {self.replayed}.{skipped}"


@jobs.handler(
    name="webhooks.process_notification",
    queue=queues.NOTIFICATIONS,
    keep_key=0,  # The notification's own constraint stops repeats for good.
    max_attempts=15,
    timeout=180,
)
def process_notification(original_transaction_id: str, notification_uuid: UUID) -> int:
    """Project a notification and tell its subscribers. Returns the number of changes."""
    pair = "original_transaction_id = %s AND notification_uuid = %s"
    notification = rows.get(Notification, pair, original_transaction_id, notification_uuid)
    source = notification.source = rows.get(Source, "id = %s", notification.source_id)
    origin = Origin.REPLAY if notification.processed_at else Origin(notification.origin)
    cause = Cause(origin, notify=notification.notify, notification_id=notification.pk)
    snapshots = _ask_apple(notification) if source.kind == Kind.APPLE else []
    changes = _ask_google(notification, cause) if source.kind == Kind.GOOGLE else 0
    with transaction.atomic():
        made = project(source, snapshots, cause).changes
        _mark_processed(notification)
        if notification.notify and not cause.notify:  # `announce_late` came while this job ran.
            for change in made:
                listeners.announce_change(source, change)
    return changes + len(made)


def announce_late(notification_id: int) -> None:
    """Tell the host of one that a quiet backfill got first. The caller holds its row's lock.

    What its job has recorded so far is announced here, and anything else by that job.
    """
    if not Notification.objects.filter(pk=notification_id, notify=False).update(notify=True):
        return
    notification = Notification.objects.select_related("source").get(pk=notification_id)
    for change in notification.changes.select_related("subscription").order_by("pk"):
        listeners.announce_change(notification.source, change)
    if notification.processed_at:
        _mark_processed(notification)


def enqueue(source: Source, original_transaction_id: str, notification_uuid: UUID) -> None:
    """Give a stored notification its job, unless it has an unfinished one."""
    once = process_notification.using(key=job_key(original_transaction_id, notification_uuid))
    if source.kind == Kind.GOOGLE:  # It calls the store, ahead of that app's imports and rechecks.
        once = once.using(queue=queues.STORES, group=queues.group(source), priority=10)
    once.enqueue(original_transaction_id, notification_uuid)


def replay(notifications: QuerySet[Notification], *, by: str = "") -> Replayed:
    """Process these again. Handlers that already had an event do not get it twice."""
    chosen = Notification.objects.filter(pk__in=notifications.values("pk"))
    whole = chosen.filter(pruned_at=None).with_job().select_related("source").defer("body")
    count = 0
    for each in whole.iterator():
        if not (each.job_state == "failed" and each.job_id and jobs.retry(each.job_id, by=by)):
            enqueue(each.source, each.original_transaction_id, each.notification_uuid)
        count += 1
    return Replayed(count, pruned=chosen.exclude(pruned_at=None).count())


def _ask_apple(notification: Notification) -> list[Snapshot]:
    """Verifies it again, as the source may have changed, and asks about revocation."""
    try:
        verified = apple.verify(notification.source, bytes(notification.body))
    except Rejected as rejected:
        raise jobs.PermanentError(f"The source no longer accepts it: {rejected}") from None
    revocation.check(verified.chains)
    return [verified.snapshot] if verified.snapshot else []


def _ask_google(notification: Notification, cause: Cause) -> int:
    hint = push.hint_in(bytes(notification.body))
    return len(google.refresh(notification.source, hint, cause).changes) if hint.token else 0


def _mark_processed(notification: Notification) -> None:
    """Also enqueues each subscribed handler that has not had this event."""
    with connection.cursor() as cursor:
        cursor.execute(_MARK_PROCESSED, [notification.pk])
        [(handled_by, notification.notify)] = cursor.fetchall()
    told = set(orjson.loads(handled_by))
    handlers = listeners.for_event(notification) if notification.notify else {}
    if untold := handlers.keys() - told:
        for name in untold:
            handlers[name].enqueue(notification_id=notification.pk)
        Notification.objects.filter(pk=notification.pk).update(handled_by=sorted(told | untold))
