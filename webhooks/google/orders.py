"""Finds the orders of a purchase that we do not have yet."""

from collections.abc import Collection, Iterator
from datetime import datetime
from decimal import Decimal

from django.utils import timezone

from webhooks import fields
from webhooks.fields import Json
from webhooks.google.api import Play
from webhooks.google.snapshots import Purchase
from webhooks.models import Transaction
from webhooks.stores import NoAccess, Refusal

MAX_EARLIER_ORDERS = 60


def new_orders(
    play: Play, purchase: Purchase, known: Collection[str], since: datetime | None
) -> list[Transaction]:
    """Its latest orders, and earlier ones back to `since` that went by unseen."""
    found: dict[str, Transaction] = {}
    for item in purchase.items if purchase.was_paid else []:
        latest = item.get("latestSuccessfulOrderId") or purchase.data.get("orderId")
        if latest and latest not in known and latest not in found:
            found[latest] = _transaction(latest, _details(play, latest), item, purchase)
        elif since or not latest:  # Only an import looks behind an order that we have.
            continue
        for order_id in _before(latest):
            if order_id in known or order_id in found:
                continue
            details = _details(play, order_id)
            earlier = _transaction(order_id, details, {"productId": item["productId"]}, purchase)
            if not details or (since and earlier.purchased_at < since):
                break
            found[order_id] = earlier
    return list(found.values())


def voided_order(play: Play, order_id: str, voided_at: datetime) -> Transaction:
    """An order that we first hear of when it is voided."""
    payment = _transaction(order_id, _details(play, order_id), {}, Purchase({}))
    payment.purchased_at = min(payment.purchased_at, voided_at)  # Google may withhold its date.
    return payment


def _before(order_id: str) -> Iterator[str]:
    """Google names only the latest order. Renewals add ..0, ..1 and so on to the first one's id."""
    first, _, number = order_id.partition("..")
    if number.isdecimal():
        for earlier in range(int(number) - 1, -2, -1)[:MAX_EARLIER_ORDERS]:
            yield f"{first}..{earlier}" if earlier >= 0 else first


def _details(play: Play, order_id: str) -> Json:
    try:
        return play.order(order_id)
    except (Refusal, NoAccess):  # Access must not depend on the right to read amounts.
        return {}


def _transaction(order_id: str, details: Json, item: Json, purchase: Purchase) -> Transaction:
    line: Json = next(iter(details.get("lineItems", [])), {})
    period = fields.child(line, "subscriptionDetails")
    total = fields.child(details, "total")
    amount = Decimal(total.get("units", 0)) + Decimal(total.get("nanos", 0)) / 10**9
    is_renewal, is_refunded = ".." in order_id, details.get("state") == "REFUNDED"
    return Transaction(
        transaction_id=order_id,
        product_id=item.get("productId") or line.get("productId", ""),
        quantity=fields.child(item, "productOfferDetails").get("quantity", 1),
        amount=round(amount, 3) if total else None,
        currency=total.get("currencyCode", ""),
        is_renewal=is_renewal,
        is_refunded=is_refunded,
        purchased_at=fields.iso_moment(details, "createTime")
        or fields.iso_moment(purchase.data, "purchaseCompletionTime")
        or (None if is_renewal else fields.iso_moment(purchase.data, "startTime"))
        or timezone.now(),
        expires_at=fields.iso_moment(period, "servicePeriodEndTime")
        or fields.iso_moment(item, "expiryTime"),
        revoked_at=(fields.iso_moment(details, "lastEventTime") or timezone.now())
        if is_refunded
        else None,
        store_data={key: value for key, value in details.items() if key != "buyerAddress"},
    )
