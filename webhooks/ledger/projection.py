"""Merges snapshots from any origin into the rows, and records what really changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from django.db import transaction

from webhooks import listeners
from webhooks.ledger import differences, news, storage
from webhooks.ledger.record import Record
from webhooks.models import Change, Origin, Source, Subscription


class Snapshot(Protocol):
    """Something learned about one purchase."""

    @property
    def environment(self) -> str: ...

    @property
    def original_transaction_id(self) -> str: ...

    def merge_into(self, record: Record) -> None: ...


@dataclass(frozen=True, slots=True)
class Cause:
    """How the snapshots reached us, and whether the host's handlers hear of their changes.

    Being quiet never costs the host news: see `news`, and `processing.announce_late`.
    """

    origin: Origin
    notify: bool = True
    notification_id: int | None = None


@dataclass(frozen=True, slots=True)
class Outcome:
    subscriptions: list[Subscription] = field(default_factory=list)  # In order of first mention.
    changes: list[Change] = field(default_factory=list)


def project(source: Source, snapshots: Sequence[Snapshot], cause: Cause) -> Outcome:
    """Write the rows, their changes and the host's jobs in one transaction.

    It sets no savepoint, so a caller that catches what a snapshot raises needs its own `atomic`.
    """
    if not snapshots:
        return Outcome()
    keys = list(dict.fromkeys(map(_key, snapshots)))
    with transaction.atomic(savepoint=False):
        records = storage.lock_and_load(source, keys)
        before = {key: differences.Facts.of(record) for key, record in records.items()}
        for snapshot in snapshots:
            snapshot.merge_into(records[_key(snapshot)])
        changes = [
            change for key in keys for change in differences.between(before[key], records[key])
        ]
        for change in changes:
            change.origin, change.notification_id = cause.origin, cause.notification_id
        storage.save(list(records.values()), changes)
        for change in changes:
            record = records[_key(change.subscription)]
            if cause.notify or (not cause.notification_id and news.is_news(change, record)):
                listeners.announce_change(source, change)
    return Outcome([records[key].subscription for key in keys], changes)


def _key(about: Snapshot | Subscription) -> storage.Key:
    return about.original_transaction_id, about.environment
