"""Storing what was verified, and counting what was not.

This is the endpoint's hot path. Building its statements with the ORM would cost more than
running them.
"""

from uuid import UUID

import psycopg
from django.db import connection, transaction

from webhooks import forwarding, processing, rows
from webhooks.errors import Rejected
from webhooks.models import Notification, Origin, Source
from webhooks.receiving.delivery import Delivery

_INSERT = """
    INSERT INTO webhooks_notification AS stored (
        source_id, original_transaction_id, notification_uuid, event_id, type, subtype,
        environment, sent_at, body, origin, notify
    ) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %b, %s, %s)
    ON CONFLICT (original_transaction_id, notification_uuid) DO UPDATE
        SET duplicates = stored.duplicates + (excluded.origin = 'live')::int
        WHERE stored.source_id = excluded.source_id
    RETURNING id,
        xmax = 0,  -- Only a row that this statement inserted has no xmax.
        origin = 'backfill'
"""

_COUNT_REJECTION = """
    INSERT INTO webhooks_rejection AS tally (source_id, reason, count, last_message, last_at)
    VALUES (%s, %s, 1, %s, now())
    ON CONFLICT (source_id, reason) DO UPDATE
        SET count = tally.count + 1, last_message = excluded.last_message, last_at = now()
"""


def find_source(slug: str) -> Source | None:
    return next(iter(rows.select(Source, "slug = %s AND is_active", slug)), None)


@transaction.atomic
def accept(delivery: Delivery, origin: Origin = Origin.LIVE, *, notify: bool = True) -> bool:
    """Store a verified event and enqueue its job. False for a repeat, which is only counted."""
    source = delivery.source
    uuid = delivery.uuid or delivery.uuid_within_source
    stored = _insert(delivery, uuid, origin, notify)
    if stored is None:  # Another source holds this pair, and must not block this one.
        uuid = delivery.uuid_within_source
        stored = _insert(delivery, uuid, origin, notify)
    assert stored is not None
    notification_id, is_new, is_backfilled = stored
    if is_new:
        processing.enqueue(source, delivery.original_transaction_id, uuid)
    elif is_backfilled and notify:  # But for the backfill, this would have been its arrival.
        Notification.objects.filter(pk=notification_id).update(origin=origin)
        processing.announce_late(notification_id)
    if source.forward_to and origin != Origin.BACKFILL and (is_new or is_backfilled):
        forwarding.forward.enqueue(notification_id=notification_id)
    return is_new


def count_rejection(source: Source, rejected: Rejected) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_COUNT_REJECTION, [source.pk, rejected.reason.value, str(rejected)])


def _insert(
    delivery: Delivery, uuid: UUID, origin: Origin, notify: bool
) -> tuple[int, bool, bool] | None:
    """The row's id, whether it is new, and whether only backfills had brought it.

    None if another source holds the pair.
    """
    # Django's own cursor would spell the body out in hex, for the server to parse back.
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(
            _INSERT,
            [
                delivery.source.pk,
                delivery.original_transaction_id,
                uuid,
                delivery.event_id,
                delivery.type,
                delivery.subtype,
                delivery.environment,
                delivery.sent_at,
                delivery.body,
                origin.value,
                notify,
            ],
        )
        stored: tuple[int, bool, bool] | None = cursor.fetchone()
    return stored
