"""Pages through what the store recorded: Apple's notifications, Google's voided purchases."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import orjson
from django.db import transaction
from django.utils import timezone

import jobs
from jobs.http import Unavailable
from jobs.models import Job
from webhooks import fields, queues
from webhooks.apple import notifications
from webhooks.apple.api import AppStore
from webhooks.errors import Rejected
from webhooks.google import sync as google
from webhooks.google.api import Play
from webhooks.google.push import Hint
from webhooks.ledger.projection import Cause
from webhooks.models import Cursor, Environment, Kind, Origin, Source, Transaction
from webhooks.receiving import intake
from webhooks.stores import NoAccess, Refusal, StoreTrouble

logger = logging.getLogger(__name__)

OVERLAP = timedelta(hours=1)  # A store may list a record some time after its date.
_APPLE_RESTART_CODES = (4000012, 4000014, 4000017)  # Start too old; token invalid or expired.


@dataclass(frozen=True, slots=True)
class _Page:
    found: int
    next_token: str


def start(source: Source, environment: str) -> Job:
    return queues.start(read_history, source, environment, until=timezone.now())


@jobs.handler(name="webhooks.read_history", queue=queues.STORES, keep_key=0, max_attempts=5)
def read_history(
    source_id: int, environment: str, *, until: datetime
) -> dict[str, int] | jobs.NothingToDo:
    """Read on from where the last round stopped."""
    source = Source.objects.reconcilable().filter(pk=source_id).first()
    if source is None:
        return queues.NOT_RECONCILABLE
    cursor, _ = source.cursors.get_or_create(
        environment=environment, origin=Origin.HISTORY, defaults={"read_until": source.created_at}
    )
    return {"found": read(cursor, until, Cause(Origin.HISTORY))}


def read(cursor: Cursor, until: datetime, cause: Cause) -> int:
    """Move the cursor on to at least `until`, and return how many records were new to us.

    It is saved after each page, so a retry or the next turn resumes there.
    """
    found, turn = 0, queues.Turn()
    try:
        while cursor.page_token or cursor.read_until < until:
            found += _read_page(cursor, cause)
            if cursor.page_token:
                turn.end_if_over()
    except (NoAccess, Refusal, StoreTrouble, Unavailable) as error:
        _save(cursor, error=str(error))
        raise
    return found


def reach(source: Source, environment: str) -> timedelta:
    """How far back the store answers, less an hour to page in."""
    is_long = source.kind == Kind.APPLE and environment == Environment.PRODUCTION
    return timedelta(days=180 if is_long else 30, hours=-1)


def _read_page(cursor: Cursor, cause: Cause) -> int:
    is_google = cursor.source.kind == Kind.GOOGLE
    start, end = _window(cursor)
    try:
        page = (_google_page if is_google else _apple_page)(cursor, start, end, cause)
    except Refusal as refusal:
        if not (cursor.page_token and (is_google or refusal.code in _APPLE_RESTART_CODES)):
            raise
        _save(cursor, page_token="")
        raise StoreTrouble("The page token has expired, so the window starts again.") from None
    _save(
        cursor,
        window_start=start,
        window_end=end,
        page_token=page.next_token,
        read_until=cursor.read_until if page.next_token else end,
        error="",
    )
    return page.found


def _window(cursor: Cursor) -> tuple[datetime, datetime]:
    """The one that is being paged through, or else from the cursor to now."""
    if cursor.page_token and cursor.window_start and cursor.window_end:
        return cursor.window_start, cursor.window_end
    now = timezone.now()
    overlap = OVERLAP if cursor.origin == Origin.HISTORY else timedelta()
    return max(cursor.read_until - overlap, now - reach(cursor.source, cursor.environment)), now


def _save(cursor: Cursor, **values: object) -> None:
    """Unlike `save`, this does not bring back a cursor that a wider backfill has just deleted."""
    vars(cursor).update(values)
    Cursor.objects.filter(pk=cursor.pk).update(**values)


def _apple_page(cursor: Cursor, start: datetime, end: datetime, cause: Cause) -> _Page:
    source = cursor.source
    page = AppStore(source, cursor.environment).notification_history(start, end, cursor.page_token)
    deliveries, problem = [], ""
    for record in page.get("notificationHistory", []):
        body = orjson.dumps({"signedPayload": record.get("signedPayload")})
        try:
            deliveries.append(notifications.verify(source, body).delivery)
        except Rejected as rejected:  # One bad record must not hide all that follow it.
            logger.warning("A record in Apple's history was rejected: %s", rejected)
            intake.count_rejection(source, rejected)
            problem = str(rejected)
    if problem and not deliveries and not cursor.page_token:
        # The source is probably set up wrongly, so its deliveries are being rejected too.
        raise Refusal(f"Every record in Apple's history was rejected: {problem}")
    with transaction.atomic():
        found = sum(intake.accept(each, cause.origin, notify=cause.notify) for each in deliveries)
    return _Page(found, page["paginationToken"] if page.get("hasMore") else "")


def _google_page(cursor: Cursor, start: datetime, end: datetime, cause: Cause) -> _Page:
    source = cursor.source
    page = Play(source).voided_purchases(start, end, cursor.page_token)
    found = 0
    for record in page.get("voidedPurchases", []):
        token, order_id = record["purchaseToken"], record["orderId"]
        is_known = Transaction.objects.filter(
            subscription__source=source,
            subscription__original_transaction_id=token,
            transaction_id=order_id,
            is_refunded=True,
        ).exists()
        if is_known:
            continue
        voided_at = fields.moment(record, "voidedTimeMillis") or end
        # A round would have announced it, and will now find it known.
        told = replace(cause, notify=True) if voided_at >= source.created_at else cause
        try:
            hint = Hint(token, voided={order_id: voided_at})
            found += bool(google.refresh(source, hint, told).changes)
        except Refusal as refusal:
            logger.warning("The voided order %s could not be looked up: %s", order_id, refusal)
    return _Page(found, fields.child(page, "tokenPagination").get("nextPageToken", ""))
