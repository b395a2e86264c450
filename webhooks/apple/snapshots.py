"""Merges Apple's snapshots so that any order of arrival gives the same rows.

A transaction, the renewal info and the status each keep their newest signed version, whole.
Everything else is worked out from those, and never from the previous state or the clock.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import orjson

from webhooks import fields
from webhooks.errors import Reason, Rejected
from webhooks.fields import Json
from webhooks.ledger.record import NEAR_EXPIRY, Record
from webhooks.models import ProductType, State, Subscription, Transaction

_NEVER = datetime.fromtimestamp(0, UTC)
_MAX_QUANTITY = 10**7
_EXPIRED, _BILLING_RETRY, _GRACE = 2, 3, 4  # Values of `status`.
_ONE_TIME_TYPES = {
    "Non-Renewing Subscription": ProductType.NON_RENEWING,
    "Non-Consumable": ProductType.NON_CONSUMABLE,
    "Consumable": ProductType.CONSUMABLE,
}


@dataclass(frozen=True, slots=True)
class AppleSnapshot:
    """What one notification, claim or API answer says about a purchase. Any part may be empty."""

    environment: str
    original_transaction_id: str
    transaction: Transaction | None
    renewal: Json
    status: Json

    def merge_into(self, record: Record) -> None:
        if new := self.transaction:
            old = record.transactions.get(new.transaction_id)
            if old is None or _rank(new.store_data) > _rank(old.store_data):
                record.put(new)
        kept = record.subscription.store_data
        for name, version in (("renewal", self.renewal), ("status", self.status)):
            if version and (name not in kept or _rank(version) > _rank(kept[name])):
                kept[name] = version
        _settle(record)


def snapshot_of(
    environment: str, transaction: Json, renewal: Json, status: int | None, signed_date: int | None
) -> AppleSnapshot | None:
    """Reads every field that merging will need, so that a wrong type is refused on arrival."""
    ids = {fields.text(each, "originalTransactionId") for each in (transaction, renewal)} - {""}
    if len(ids) > 1:
        raise Rejected(Reason.MALFORMED, "The renewal info is for another subscription.")
    if not ids:
        return None
    if b"\\u0000" in orjson.dumps([transaction, renewal]):
        raise Rejected(Reason.MALFORMED, "A field holds a NUL character.")
    for each in filter(None, (transaction, renewal)):
        each["signedDate"] = fields.integer(each, "signedDate") or signed_date or 0
        signed_date = signed_date or each["signedDate"]
    fields.moment(renewal, "gracePeriodExpiresDate")
    fields.text(renewal, "autoRenewProductId")
    fields.text(transaction, "appAccountToken")
    return AppleSnapshot(
        environment,
        ids.pop(),
        _transaction(transaction) if transaction.get("transactionId") else None,
        renewal,
        {"status": status, "signedDate": signed_date} if status else {},
    )


def _transaction(payload: Json) -> Transaction:
    quantity = fields.integer(payload, "quantity", _MAX_QUANTITY) or 1
    seats = fields.child(payload, "multiSeatInfo")
    price = fields.integer(payload, "price")
    revoked_at = fields.moment(payload, "revocationDate")
    return Transaction(
        transaction_id=fields.text(payload, "transactionId"),
        product_id=fields.text(payload, "productId"),
        quantity=quantity - (fields.integer(seats, "revokedSeatQuantity", _MAX_QUANTITY) or 0),
        # The price is of one seat, but of a consumable's whole quantity.
        amount=None if price is None else Decimal(price * (quantity if seats else 1)) / 1000,
        currency=fields.text(payload, "currency"),
        is_renewal=payload.get("transactionReason") == "RENEWAL",
        is_shared=payload.get("inAppOwnershipType") in ("FAMILY_SHARED", "ASSIGNED"),
        is_upgraded=payload.get("isUpgraded") is True,
        is_refunded=bool(revoked_at)
        and not fields.text(payload, "revocationType").endswith("_REVOKE"),
        purchased_at=fields.moment(payload, "purchaseDate") or _NEVER,
        expires_at=fields.moment(payload, "expiresDate"),
        revoked_at=revoked_at,
        signed_at=fields.moment(payload, "signedDate"),
        store_data=payload,
    )


def _rank(version: Json) -> tuple[int, bool, bool, bytes]:
    """The newest wins. Within one millisecond, the one that says more; then any fixed order."""
    return (
        version["signedDate"],
        version.get("revocationDate") is not None,
        version.get("isUpgraded") is True,
        orjson.dumps(version, option=orjson.OPT_SORT_KEYS),
    )


def _settle(record: Record) -> None:
    """Work out the subscription's columns from its transactions and renewal info."""
    row, payments = record.subscription, record.in_order()
    renewal = row.store_data.get("renewal", {})
    row.will_renew = renewal["autoRenewStatus"] == 1 if "autoRenewStatus" in renewal else None
    row.next_product_id = fields.text(renewal, "autoRenewProductId")
    if not payments:
        return
    # The latest purchase, not the latest expiry: a yearly plan can be upgraded to a monthly one.
    current = payments[-1]
    tokens = [fields.text(each.store_data, "appAccountToken") for each in reversed(payments)]
    token = fields.account_token(next(filter(None, tokens), ""))
    if token and row.account_token not in ("", token):
        # Apple keeps the original id when a buyer returns under another of the app's accounts.
        row.customer_id, row.is_transferred = "", False
    row.account_token = token
    row.product_id, row.is_shared = current.product_id, current.is_shared
    # Added seats are further transactions in the same period.
    period = [each for each in payments if _term(each) == _term(current)]
    live = [each for each in period if not each.revoked_at and not each.is_upgraded]
    row.quantity = (
        sum(each.quantity for each in live) if current.expires_at else 0
    ) or current.quantity
    row.state = State.ACTIVE if live else State.REPLACED if current.is_upgraded else State.REVOKED
    if current.expires_at:
        _settle_period(row, current, current.expires_at)
    else:
        kind = str(current.store_data.get("type"))
        row.product_type = _ONE_TIME_TYPES.get(kind, ProductType.NON_RENEWING)
        record.settle_one_time(is_paid=bool(live), purchased_at=current.purchased_at)


def _term(payment: Transaction) -> tuple[str, datetime | None]:
    return payment.product_id, payment.expires_at


def _settle_period(row: Subscription, current: Transaction, expires_at: datetime) -> None:
    """Access, state and the next recheck of a subscription that renews."""
    renewal, status = (_since(current, row.store_data, name) for name in ("renewal", "status"))
    row.product_type, row.expires_at = ProductType.SUBSCRIPTION, expires_at
    row.grants_access = row.state == State.ACTIVE
    row.access_until = expires_at if row.grants_access else None
    is_retrying = status.get("status") in (_BILLING_RETRY, _GRACE)
    if row.grants_access and renewal.get("isInBillingRetryPeriod", is_retrying):
        grace_ends_at = fields.moment(renewal, "gracePeriodExpiresDate") or _NEVER
        row.access_until = max(expires_at, grace_ends_at)
        in_grace = fields.milliseconds(grace_ends_at) > renewal.get("signedDate", 0)
        row.state = State.GRACE if in_grace else State.BILLING_RETRY
    elif row.grants_access and status.get("status") == _EXPIRED:
        has_ended = status["signedDate"] >= fields.milliseconds(expires_at)
        row.state = State.EXPIRED if has_ended else State.ACTIVE
    if row.state == State.REPLACED:  # The upgrade itself has not reached us.
        row.recheck_at = current.signed_at
    elif row.state in (State.EXPIRED, State.REVOKED) and not row.will_renew:
        row.recheck_at = None
    else:
        row.recheck_at = expires_at - NEAR_EXPIRY


def _since(current: Transaction, kept: Json, name: str) -> Json:
    """A version signed before the current purchase describes an earlier period."""
    version: Json = kept.get(name, {})
    return (
        version if version.get("signedDate", 0) >= fields.milliseconds(current.purchased_at) else {}
    )
