"""Loads and saves records, in the same few statements for one as for a hundred."""

from collections.abc import Sequence
from typing import TypeVar

from django.db import models

from webhooks.ledger.record import Record
from webhooks.models import Change, Source, Subscription, Transaction

Key = tuple[str, str]  # Original transaction id and environment.
M = TypeVar("M", bound=models.Model)


def load(source: Source, keys: Sequence[Key]) -> dict[Key, Record]:
    """A record for each key, with an unsaved subscription where there is no row."""
    stored = Subscription.objects.filter(
        source=source, original_transaction_id__in=[identifier for identifier, _ in keys]
    )
    found = {(row.original_transaction_id, row.environment): row for row in stored}
    records = {
        key: Record(
            found.get(key)
            or Subscription(source=source, original_transaction_id=key[0], environment=key[1])
        )
        for key in keys
    }
    if by_id := {each.subscription.pk: each for each in records.values() if each.subscription.pk}:
        for payment in Transaction.objects.filter(subscription__in=list(by_id)):
            by_id[payment.subscription_id].transactions[payment.transaction_id] = payment
    return records


def save(records: Sequence[Record], changes: Sequence[Change]) -> None:
    _upsert(
        [each.subscription for each in records], "original_transaction_id", "source", "environment"
    )
    payments = []
    for record in records:
        for transaction_id in record.unsaved:
            record.transactions[transaction_id].subscription = record.subscription
            payments.append(record.transactions[transaction_id])
    _upsert(payments, "subscription", "transaction_id")
    Change.objects.bulk_create(changes)


def _upsert(rows: Sequence[M], *unique: str) -> None:
    if rows:
        model = type(rows[0])
        names = [each.name for each in model._meta.concrete_fields]
        model._default_manager.bulk_create(
            rows,
            update_conflicts=True,
            unique_fields=unique,
            update_fields=[name for name in names if name not in ("id", *unique)],
        )
