"""Asks Apple what it holds for a buyer, and verifies the answer like a notification."""

import contextlib
from collections.abc import Iterable

from webhooks.apple import revocation
from webhooks.apple.api import AppStore
from webhooks.apple.notifications import Reader
from webhooks.apple.snapshots import AppleSnapshot
from webhooks.errors import Rejected
from webhooks.fields import Json
from webhooks.models import Environment, Source
from webhooks.stores import NoAccess, Refusal

_TRANSACTION_NOT_FOUND = 4040010


def latest(store: AppStore, transaction_id: str, *, renews: bool) -> list[AppleSnapshot]:
    """The current state of each of the buyer's subscriptions, or of a one-time purchase."""
    if renews:
        return _verified(store, store.subscription_statuses(transaction_id))
    return _verified(store, [store.transaction(transaction_id)])


def everything(source: Source, transaction_id: str) -> list[AppleSnapshot]:
    """All the buyer's transactions and subscriptions, in whichever environment knows the id."""
    try:
        return _everything(AppStore(source, Environment.PRODUCTION), transaction_id)
    except Refusal as refusal:
        if refusal.code == _TRANSACTION_NOT_FOUND:
            with contextlib.suppress(NoAccess):
                return _everything(AppStore(source, Environment.SANDBOX), transaction_id)
        raise


def _everything(store: AppStore, transaction_id: str) -> list[AppleSnapshot]:
    history = store.transaction_history(transaction_id)
    found = _verified(store, [{"signedTransactionInfo": token} for token in history])
    renewing = (each for each in found if each.transaction and each.transaction.expires_at)
    if subscription := next(renewing, None):
        found += latest(store, subscription.original_transaction_id, renews=True)
    return found


def _verified(store: AppStore, items: Iterable[Json]) -> list[AppleSnapshot]:
    reader = Reader(store.source, store.environment)
    try:
        snapshots = [snapshot for item in items if (snapshot := reader.snapshot(item))]
    except Rejected as rejected:
        raise Refusal(f"Apple's answer could not be verified: {rejected}") from None
    revocation.check(reader.chains)
    return snapshots
