"""Loads and saves records, in the same few statements for one as for a hundred."""

from collections.abc import Sequence

from django.db import connection

from webhooks import rows
from webhooks.ledger.record import Record
from webhooks.models import Change, Source, Subscription, Transaction

Key = tuple[str, str]  # Original transaction id and environment.

# A row lock cannot cover a row that is not there yet.
_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended(key, %s)) FROM unnest(%s::text[]) key"


def lock_and_load(source: Source, keys: Sequence[Key]) -> dict[Key, Record]:
    """A record for each key, with an unsaved subscription where there is no row."""
    identifiers = sorted(identifier for identifier, _ in keys)  # So that batches never deadlock.
    with connection.cursor() as cursor:
        cursor.execute(_LOCK, [source.pk, identifiers])
    stored = rows.select(
        Subscription, "source_id = %s AND original_transaction_id = ANY(%s)", source.pk, identifiers
    )
    found = {(row.original_transaction_id, row.environment): row for row in stored}
    records = {}
    for key in keys:
        row = found.get(key) or Subscription(original_transaction_id=key[0], environment=key[1])
        row.source = source
        records[key] = Record(row)
    if by_id := {each.subscription.pk: each for each in records.values() if each.subscription.pk}:
        for payment in rows.select(Transaction, "subscription_id = ANY(%s)", list(by_id)):
            by_id[payment.subscription_id].transactions[payment.transaction_id] = payment
    return records


def save(records: Sequence[Record], changes: Sequence[Change]) -> None:
    """Write the subscriptions, their new or altered transactions, and the changes."""
    subscriptions = [each.subscription for each in records]
    rows.write(subscriptions, unique="original_transaction_id, source_id, environment")
    payments = []
    for record in records:
        for transaction_id in record.unsaved:
            record.transactions[transaction_id].subscription = record.subscription
            payments.append(record.transactions[transaction_id])
    rows.write(payments, unique="subscription_id, transaction_id")
    for change in changes:
        change.subscription = change.subscription  # Copies the id that it now has.
    rows.write(changes)
