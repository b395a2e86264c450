"""Pages through what the store recorded: Apple's notifications, Google's voided purchases."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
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
from webhooks.reconciling import rechecks
from webhooks.stores import NoAccess, Refusal, StoreTrouble

logger = logging.getLogger(__name__)

OVERLAP = timedelta(hours=1)  # A store may list a record some time after its date.
_APPLE_RESTART_CODES = (4000012, 4000014, 4000017)  # Start too old; token invalid or expired.


@dataclass(frozen=True, slots=True)
class _Page:
    found: int
    next_token: str


_PageReader = Callable[[Cursor, datetime, datetime, Cause], _Page]


def start(
    source: Source, origin: Origin, *, notify: bool = True, everything: bool = False
) -> list[Job]:
    return [
        queues.start(
            read_history, source, each, origin.value, notify, everything, until=timezone.now()
        )
        for each in source.environments
    ]


@jobs.handler(name="webhooks.read_history", queue=queues.STORES, keep_key=0, max_attempts=5)
def read_history(
    source_id: int,
    environment: str,
    origin: str,
    notify: bool,
    everything: bool,
    *,
    until: datetime,
) -> dict[str, int] | jobs.NothingToDo:
    """Read on to at least `until`, then start the rechecks. A retry resumes at its page."""
    source = Source.objects.reconcilable().filter(pk=source_id).first()
    if source is None:
        return jobs.NothingToDo("The source is inactive or has no credentials.")
    cursor, _ = source.cursors.get_or_create(
        environment=environment, origin=origin, defaults={"read_until": source.created_at}
    )
    cursor.source = source
    try:
        found = _read(cursor, until, Cause(Origin(origin), notify))
    except (NoAccess, Refusal, StoreTrouble, Unavailable) as error:
        Cursor.objects.filter(pk=cursor.pk).update(error=str(error))
        raise
    finally:
        # Rechecks are worth doing even while the history cannot be read.
        if origin == Origin.HISTORY:
            rechecks.start(source, environment, everything=everything)
    return {"found": found}


def _reach(source: Source, environment: str) -> timedelta:
    """How far back the store answers, less an hour to page in."""
    is_long = source.kind == Kind.APPLE and environment == Environment.PRODUCTION
    return timedelta(days=180 if is_long else 30, hours=-1)


def _read(cursor: Cursor, until: datetime, cause: Cause) -> int:
    read_page = _apple_page if cursor.source.kind == Kind.APPLE else _google_page
    found, turn = 0, queues.Turn()
    while cursor.page_token or cursor.read_until < until:
        found += _advance(cursor, read_page, cause)
        if cursor.page_token:
            turn.end_if_over()
    return found


def _advance(cursor: Cursor, read_page: _PageReader, cause: Cause) -> int:
    if not (cursor.page_token and cursor.window_start and cursor.window_end):
        cursor.window_end = timezone.now()
        overlap = OVERLAP if cursor.origin == Origin.HISTORY else timedelta()
        oldest = cursor.window_end - _reach(cursor.source, cursor.environment)
        cursor.window_start = max(cursor.read_until - overlap, oldest)
    try:
        page = read_page(cursor, cursor.window_start, cursor.window_end, cause)
    except Refusal as refusal:
        is_google = cursor.source.kind == Kind.GOOGLE
        if not (cursor.page_token and (is_google or refusal.code in _APPLE_RESTART_CODES)):
            raise
        Cursor.objects.filter(pk=cursor.pk).update(page_token="")
        raise StoreTrouble("The page token has expired, so the window starts again.") from None
    cursor.page_token, cursor.error = page.next_token, ""
    if not page.next_token:
        cursor.read_until = cursor.window_end
    cursor.save()
    return page.found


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
        voided = {order_id: fields.moment(record, "voidedTimeMillis") or end}
        try:
            found += bool(google.refresh(source, Hint(token, voided=voided), cause).changes)
        except Refusal as refusal:
            logger.warning("The voided order %s could not be looked up: %s", order_id, refusal)
    return _Page(found, fields.child(page, "tokenPagination").get("nextPageToken", ""))
