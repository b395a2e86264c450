"""Asks the store about subscriptions that are near expiry or in billing retry."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, QuerySet
from django.utils import timezone

import jobs
from jobs.http import Unavailable
from webhooks import queues
from webhooks.apple import lookups
from webhooks.apple.api import AppStore
from webhooks.google import sync as google
from webhooks.google.push import Hint
from webhooks.ledger.projection import Cause, Snapshot, project
from webhooks.ledger.record import Record
from webhooks.models import Kind, Origin, ProductType, Source, Subscription
from webhooks.stores import Refusal, StoreTrouble

LANES = 4  # Jobs side by side for one app: enough to fill the stores' 50 calls a second.
BATCH = 50
MAX_TROUBLES = 5  # In one attempt. Fewer may be about those subscriptions; more is an outage.
_LANE = F("pk") % LANES
_CAUSE = Cause(Origin.RECHECK)


@dataclass(frozen=True, slots=True)
class _Checked:
    """Apple answered. If the answer left this subscription out, that is not its end."""

    environment: str
    original_transaction_id: str

    def merge_into(self, record: Record) -> None:
        record.subscription.checked_at, record.subscription.check_error = timezone.now(), ""


def start(source: Source, environment: str, *, everything: bool = False) -> None:
    now = timezone.now()
    waiting = _waiting(source, environment, now, everything)
    for lane in waiting.annotate(lane=_LANE).values_list("lane", flat=True).distinct():
        queues.start(recheck, source, environment, lane, everything, started_at=now)


@jobs.handler(name="webhooks.recheck", queue=queues.STORES, keep_key=0, max_attempts=5)
def recheck(
    source_id: int, environment: str, lane: int, everything: bool, started_at: datetime
) -> None:
    """Recheck what has not been since `started_at`. A failed lookup leaves its row as it was."""
    source = Source.objects.reconcilable().filter(pk=source_id).first()
    if source is None:
        return
    waiting = _waiting(source, environment, started_at, everything)
    waiting = waiting.annotate(lane=_LANE).filter(lane=lane)
    rows = waiting.order_by("pk").values_list("pk", "original_transaction_id", "product_type")
    troubles: list[Exception] = []
    position, turn = 0, queues.Turn()
    while page := list(rows.filter(pk__gt=position)[: 100 * BATCH]):
        for first in range(0, len(page), BATCH):
            _recheck_batch(source, environment, page[first : first + BATCH], troubles)
            if not troubles:  # Those would be met again in every turn, without spending an attempt.
                turn.end_if_over()
        position = page[-1][0]
    if troubles:
        raise troubles[-1]


@jobs.handler(name="webhooks.confirm_claim", queue=queues.STORES, priority=5)
def confirm_claim(subscription_id: int) -> None:
    """An app can present a transaction that Apple signed before refunding it."""
    row = Subscription.objects.select_related("source").get(pk=subscription_id)
    troubles: list[Exception] = []
    batch = [(row.pk, row.original_transaction_id, row.product_type)]
    _recheck_batch(row.source, row.environment, batch, troubles)
    if troubles:
        raise troubles[-1]


def _waiting(
    source: Source, environment: str, started_at: datetime, everything: bool
) -> QuerySet[Subscription]:
    rows = Subscription.objects.filter(source=source).exclude(checked_at__gte=started_at)
    if source.kind == Kind.APPLE:
        rows = rows.filter(environment=environment)
    if not everything:
        rows = rows.due(started_at)
    return rows


def _recheck_batch(
    source: Source,
    environment: str,
    batch: Sequence[tuple[int, str, str]],
    troubles: list[Exception],
) -> None:
    snapshots: list[Snapshot] = []
    try:
        for pk, identifier, product_type in batch:
            try:
                if source.kind == Kind.APPLE:
                    renews = product_type == ProductType.SUBSCRIPTION
                    snapshots += lookups.latest(
                        AppStore(source, environment), identifier, renews=renews
                    )
                    snapshots.append(_Checked(environment, identifier))
                else:
                    google.refresh(source, Hint(identifier), _CAUSE)
            except Refusal as refusal:
                row = Subscription.objects.filter(pk=pk)
                row.update(check_error=str(refusal), checked_at=timezone.now())
            except (StoreTrouble, Unavailable) as trouble:
                Subscription.objects.filter(pk=pk).update(check_error=str(trouble))
                troubles.append(trouble)
                if len(troubles) >= MAX_TROUBLES:
                    raise
    finally:  # A rate limit in mid-batch must not waste the answers so far.
        project(source, snapshots, _CAUSE)
