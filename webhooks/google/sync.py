"""Asks Google about a token and writes the answer. A failed lookup writes nothing."""

import contextlib

from django.db import transaction

import jobs
from webhooks import fields, queues
from webhooks.google import orders
from webhooks.google.api import Play
from webhooks.google.push import Hint
from webhooks.google.snapshots import GoogleSnapshot, Overtaken, Purchase, Replacement
from webhooks.ledger.ownership import Claim, Owner
from webhooks.ledger.projection import Cause, Outcome, Snapshot, project
from webhooks.models import Origin, ProductType, Source, Subscription
from webhooks.stores import Refusal, StoreTrouble

MAX_LINKS = 20
_GONE = 410


def refresh(
    source: Source, hint: Hint, cause: Cause, *, owner: Owner | None = None, links: int = MAX_LINKS
) -> Outcome:
    """Look a token up and project the answer. `links` bounds the walk back through older tokens.

    Google's answers carry no time, so one is written only if no other was since we asked.
    """
    for _ in range(5):
        known = _row(source, hint.token)
        purchase = _fetch(Play(source), hint, known)
        if purchase is None and known is None:
            return Outcome()
        snapshots = _snapshots(source, hint, known, purchase, cause, links)
        if owner:
            tokens = [hint.token, *_successors(source, known)]
            snapshots += [Claim(snapshots[0].environment, token, owner) for token in tokens]
        with contextlib.suppress(Overtaken), transaction.atomic():
            outcome = project(source, snapshots, cause)
            if purchase and purchase.needs_acknowledging:
                acknowledge.using(group=queues.group(source)).enqueue(outcome.subscriptions[0].pk)
            return outcome
    raise jobs.RetryLater(1, "Other jobs keep writing this purchase.")


@jobs.handler(
    name="webhooks.acknowledge",
    queue=queues.STORES,
    once_per=["subscription_id"],
    keep_key=0,
    priority=5,
    max_attempts=40,
)
def acknowledge(subscription_id: int) -> str | jobs.NothingToDo:
    """Google refunds a purchase that is not acknowledged within three days."""
    row = Subscription.objects.select_related("source").get(pk=subscription_id)
    play, hint = Play(row.source), Hint(row.original_transaction_id)
    purchase = _fetch(play, hint, row)
    if not (purchase and purchase.needs_acknowledging):
        return jobs.NothingToDo("It is acknowledged already, or has ended.")
    with contextlib.suppress(Refusal):  # The app may have got there first. Reading back will tell.
        play.acknowledge(row.product_id, hint.token, is_one_time=purchase.is_one_time)
    purchase = _fetch(play, hint, row)
    if purchase and purchase.needs_acknowledging:
        raise StoreTrouble("Google still shows the purchase as unacknowledged.")
    return "acknowledged"


def _row(source: Source, token: str) -> Subscription | None:
    return Subscription.objects.filter(source=source, original_transaction_id=token).first()


def _fetch(play: Play, hint: Hint, known: Subscription | None) -> Purchase | None:
    """None if the purchase ended too long ago for Google to answer."""
    is_one_time = known.product_type != ProductType.SUBSCRIPTION if known else hint.is_one_time
    try:
        return Purchase((play.product if is_one_time else play.subscription)(hint.token))
    except Refusal as refusal:
        if refusal.status == _GONE:
            return None
        if is_one_time is None:  # A token does not say what it is for.
            return _fetch(play, Hint(hint.token, is_one_time=True), None)
        raise


def _snapshots(
    source: Source,
    hint: Hint,
    known: Subscription | None,
    purchase: Purchase | None,
    cause: Cause,
    links: int,
) -> list[Snapshot]:
    """Fetches the orders and the predecessor too, so that merging needs no network."""
    play = Play(source)
    seen = set(known.transactions.values_list("transaction_id", flat=True)) if known else set()
    # Payments from before we were listening are an import's to bring in, quietly.
    since = None if cause.origin == Origin.IMPORT else source.created_at
    new = orders.new_orders(play, purchase, seen, since) if purchase else []
    seen.update(order.transaction_id for order in new)
    new += [
        orders.voided_order(play, one, at) for one, at in hint.voided.items() if one not in seen
    ]
    earlier = _predecessor(source, purchase, cause, links) if purchase else None
    environment = purchase.environment if purchase else known.environment if known else ""
    version = known.checked_at if known else None
    snapshots: list[Snapshot] = [
        GoogleSnapshot(environment, hint.token, purchase, version, new, hint.voided, earlier)
    ]
    if earlier and purchase and purchase.was_paid and "linkedPurchaseToken" in purchase.data:
        snapshots.append(
            Replacement(earlier.environment, earlier.original_transaction_id, hint.token)
        )
    return snapshots


def _predecessor(
    source: Source, purchase: Purchase, cause: Cause, links: int
) -> Subscription | None:
    """The purchase that this one follows, refreshed once so that its own link is followed."""
    if not (token := fields.text(purchase.data, "linkedPurchaseToken")):
        expired = fields.child(purchase.data, "outOfAppPurchaseContext").get("expiredPurchaseToken")
        return _row(source, expired) if expired else None
    earlier = _row(source, token)
    if links and not (earlier and earlier.replaced_by):
        with contextlib.suppress(Refusal):
            refresh(source, Hint(token, is_one_time=False), cause, links=links - 1)
        return _row(source, token)
    return earlier


def _successors(source: Source, row: Subscription | None) -> list[str]:
    """Whoever owns a token owns those that replaced it."""
    tokens: list[str] = []
    while row and row.replaced_by and len(tokens) < MAX_LINKS:
        tokens.append(row.replaced_by)
        row = _row(source, row.replaced_by)
    return tokens
