"""Loads and saves records, in the same few statements for one as for a hundred.

The statements are written out because the ORM takes longer to build them than they take to run.
"""

import functools
from collections.abc import Sequence

import orjson
from django.db import connection, models

from webhooks.ledger.record import Record
from webhooks.models import Change, Source, Subscription, Transaction

Key = tuple[str, str]  # Original transaction id and environment.

# A row lock cannot cover a row that is not there yet.
_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended(key, %s)) FROM unnest(%s::text[]) key"
_SUBSCRIPTIONS = """
    SELECT * FROM webhooks_subscription WHERE source_id = %s AND original_transaction_id = ANY(%s)
"""
_TRANSACTIONS = "SELECT * FROM webhooks_transaction WHERE subscription_id = ANY(%s)"


def lock_and_load(source: Source, keys: Sequence[Key]) -> dict[Key, Record]:
    """A record for each key, with an unsaved subscription where there is no row."""
    identifiers = sorted(identifier for identifier, _ in keys)  # So that batches never deadlock.
    with connection.cursor() as cursor:
        cursor.execute(_LOCK, [source.pk, identifiers])
    stored = Subscription.objects.raw(_SUBSCRIPTIONS, [source.pk, identifiers])
    found = {(row.original_transaction_id, row.environment): row for row in stored}
    for row in found.values():
        row.source = source
    records = {
        key: Record(
            found.get(key)
            or Subscription(source=source, original_transaction_id=key[0], environment=key[1])
        )
        for key in keys
    }
    if by_id := {each.subscription.pk: each for each in records.values() if each.subscription.pk}:
        for payment in Transaction.objects.raw(_TRANSACTIONS, [list(by_id)]):
            by_id[payment.subscription_id].transactions[payment.transaction_id] = payment
    return records


def save(records: Sequence[Record], changes: Sequence[Change]) -> None:
    subscriptions = [each.subscription for each in records]
    _write(subscriptions, unique="original_transaction_id, source_id, environment")
    payments = []
    for record in records:
        for transaction_id in record.unsaved:
            record.transactions[transaction_id].subscription = record.subscription
            payments.append(record.transactions[transaction_id])
    _write(payments, unique="subscription_id, transaction_id")
    for change in changes:
        change.subscription = change.subscription  # Copies the id that it now has.
    _write(changes)


def _write(rows: Sequence[models.Model], unique: str = "") -> None:
    if not rows:
        return
    statement, columns = _insert_into(type(rows[0]), unique)
    values = [{column: getattr(row, column) for column in columns} for row in rows]
    with connection.cursor() as cursor:
        cursor.execute(statement, [orjson.dumps(values, default=str).decode()])
        for row, (pk,) in zip(rows, cursor.fetchall(), strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, connection.alias


@functools.cache
def _insert_into(model: type[models.Model], unique: str) -> tuple[str, list[str]]:
    table = model._meta.db_table
    columns = [each.attname for each in model._meta.concrete_fields if not each.primary_key]
    names, excluded = ", ".join(columns), ", ".join(f"excluded.{each}" for each in columns)
    or_update = f"ON CONFLICT ({unique}) DO UPDATE SET ({names}) = ({excluded})" if unique else ""
    rows = f"SELECT {names} FROM jsonb_populate_recordset(NULL::{table}, %s)"
    return f"INSERT INTO {table} ({names}) {rows} {or_update} RETURNING id", columns
