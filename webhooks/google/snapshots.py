"""Merges what Google says about a token into its record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from webhooks import fields
from webhooks.fields import Json
from webhooks.ledger.record import NEAR_EXPIRY, Record
from webhooks.models import Environment, ProductType, State, Subscription, Transaction
from webhooks.stores import Refusal

# Google has no history to read, so a lost cancellation shows only when we ask.
RECHECK_AT_LEAST_EVERY = timedelta(days=7)
_STATES = {
    "SUBSCRIPTION_STATE_ACTIVE": State.ACTIVE,
    "SUBSCRIPTION_STATE_CANCELED": State.ACTIVE,  # Until it expires.
    "SUBSCRIPTION_STATE_IN_GRACE_PERIOD": State.GRACE,
    "SUBSCRIPTION_STATE_ON_HOLD": State.BILLING_RETRY,
    "SUBSCRIPTION_STATE_PAUSED": State.PAUSED,
    "SUBSCRIPTION_STATE_EXPIRED": State.EXPIRED,
    "SUBSCRIPTION_STATE_PENDING": State.PENDING,
    "SUBSCRIPTION_STATE_PENDING_PURCHASE_CANCELED": State.EXPIRED,
    "PURCHASED": State.ACTIVE,
    "PENDING": State.PENDING,
    "CANCELLED": State.REVOKED,
}


class Overtaken(Exception):
    """Another job wrote this token while we were asking. Either answer could be the older."""


@dataclass(frozen=True, slots=True)
class Purchase:
    """Google's answer about a subscription or a one-time product."""

    data: Json

    @property
    def is_one_time(self) -> bool:
        return "subscriptionState" not in self.data

    @property
    def environment(self) -> str:
        is_test = "testPurchase" in self.data or "testPurchaseContext" in self.data
        return Environment.SANDBOX if is_test else Environment.PRODUCTION

    @property
    def state(self) -> State:
        context = fields.child(self.data, "purchaseStateContext")
        name = self.data.get("subscriptionState") or context.get("purchaseState", "")
        if name not in _STATES:
            raise Refusal(f"Google reports the unknown state {name!r}, so nothing was changed.")
        is_replaced = "replacementCancellation" in fields.child(self.data, "canceledStateContext")
        return State.REPLACED if is_replaced and _STATES[name] == State.EXPIRED else _STATES[name]

    @property
    def was_paid(self) -> bool:
        if self.state == State.REVOKED:  # Refunded, or else abandoned while it was pending.
            return bool(self.data.get("purchaseCompletionTime"))
        is_abandoned = "PENDING" in self.data.get("subscriptionState", "")
        return self.state != State.PENDING and not is_abandoned

    @property
    def needs_acknowledging(self) -> bool:
        is_pending = self.data.get("acknowledgementState") == "ACKNOWLEDGEMENT_STATE_PENDING"
        return is_pending and self.state in (State.ACTIVE, State.GRACE)

    @property
    def items(self) -> list[Json]:
        return list(self.data.get("productLineItem" if self.is_one_time else "lineItems", []))

    @property
    def account_token(self) -> str:
        earlier = fields.child(self.data, "outOfAppPurchaseContext")
        holders = (
            self.data,
            fields.child(self.data, "externalAccountIdentifiers"),
            fields.child(earlier, "expiredExternalAccountIdentifiers"),
        )
        tokens = (fields.text(each, "obfuscatedExternalAccountId") for each in holders)
        return fields.account_token(next(filter(None, tokens), ""))


@dataclass(frozen=True, slots=True)
class GoogleSnapshot:
    """All that one lookup found. Merging raises `Overtaken` if the row has moved on since."""

    environment: str
    original_transaction_id: str
    purchase: Purchase | None  # None: the token is too old for Google to answer.
    seen_checked_at: datetime | None  # The row's version before we asked.
    orders: Sequence[Transaction]
    voided: Mapping[str, datetime]
    predecessor: Subscription | None

    def merge_into(self, record: Record) -> None:
        row = record.subscription
        if row.checked_at != self.seen_checked_at:
            raise Overtaken
        row.checked_at, row.check_error = timezone.now(), ""
        for order in self.orders:
            record.put(order)
        for order_id, voided_at in self.voided.items():
            if (payment := record.transactions.get(order_id)) and not payment.revoked_at:
                payment.revoked_at, payment.is_refunded = voided_at, True
                record.put(payment)
        if self.purchase is None:
            _close(record)
            return
        # Google stops naming a former account once the purchase is acknowledged, so it is kept.
        row.account_token = self.purchase.account_token or row.account_token
        if self.predecessor and not row.customer_id:
            _inherit_owner(row, self.predecessor)
        row.store_data, row.state = self.purchase.data, self.purchase.state
        if self.purchase.is_one_time:
            _settle_product(record, self.purchase)
        else:
            _settle_subscription(record, self.purchase)
        if self.purchase.needs_acknowledging:  # Every round tries again, until Google shows it.
            row.recheck_at = row.checked_at
        if row.replaced_by:
            _retire(row)


@dataclass(frozen=True, slots=True)
class Replacement:
    """A newer token took this one's place, and one payment must not grant twice."""

    environment: str
    original_transaction_id: str
    by: str

    def merge_into(self, record: Record) -> None:
        record.subscription.replaced_by = self.by
        _retire(record.subscription)


def _inherit_owner(row: Subscription, earlier: Subscription) -> None:
    """An upgrade or a return stays with its customer, unless it names another account."""
    row.account_token = row.account_token or earlier.account_token
    if earlier.account_token in ("", row.account_token):
        row.customer_id, row.is_transferred = earlier.customer_id, earlier.is_transferred


def _retire(row: Subscription) -> None:
    row.state, row.grants_access, row.will_renew = State.REPLACED, False, False
    row.access_until = row.recheck_at = None


def _close(record: Record) -> None:
    """Stop asking. Access that the store granted still runs to its own end."""
    row = record.subscription
    row.recheck_at = None
    if row.product_type != ProductType.SUBSCRIPTION:
        if any(each.revoked_at for each in record.transactions.values()):
            row.state, row.grants_access, row.access_until = State.REVOKED, False, None
    elif not row.is_entitled and row.state != State.REPLACED:
        row.state, row.will_renew = State.EXPIRED, False


def _settle_subscription(record: Record, purchase: Purchase) -> None:
    row, now = record.subscription, timezone.now()
    # An item with no expiry is a deferred replacement that the customer does not own yet.
    expiries = {
        item["productId"]: expiry
        for item in purchase.items
        if (expiry := fields.iso_moment(item, "expiryTime"))
    }
    main = max(purchase.items, key=lambda item: item.get("expiryTime", ""), default={})
    row.product_id = main.get("productId", "")
    row.expires_at = expiries.pop(row.product_id, None)
    row.add_ons = {product: expiry.isoformat() for product, expiry in expiries.items()}
    row.will_renew = bool(fields.child(main, "autoRenewingPlan").get("autoRenewEnabled"))
    row.next_product_id = fields.child(main, "deferredItemReplacement").get("productId", "")
    row.grants_access = bool(row.expires_at) and row.state in (State.ACTIVE, State.GRACE)
    row.access_until = row.expires_at if row.grants_access else None
    if row.state in (State.EXPIRED, State.REPLACED):
        row.recheck_at = None
    elif row.state == State.ACTIVE and row.expires_at:
        row.recheck_at = min(row.expires_at - NEAR_EXPIRY, now + RECHECK_AT_LEAST_EVERY)
    elif row.state == State.PAUSED:
        row.recheck_at = now + timedelta(days=1)
    else:
        row.recheck_at = min(row.expires_at or now, now)


def _settle_product(record: Record, purchase: Purchase) -> None:
    row, now = record.subscription, timezone.now()
    item = next(iter(purchase.items), {})
    offer = fields.child(item, "productOfferDetails")
    row.product_id = item.get("productId", "")
    row.quantity = offer.get("refundableQuantity") or offer.get("quantity") or 1
    is_consumed = offer.get("consumptionState") == "CONSUMPTION_STATE_CONSUMED"
    row.product_type = ProductType.CONSUMABLE if is_consumed else ProductType.NON_CONSUMABLE
    for payment in record.transactions.values():
        if row.state == State.REVOKED and not payment.revoked_at:
            payment.revoked_at, payment.is_refunded = now, True
            record.put(payment)
        if payment.revoked_at:
            row.state = State.REVOKED
    # Never the clock, or each lookup would move the expiry and count as a change.
    ordered_at = next((each.purchased_at for each in record.in_order()), None)
    purchased_at = fields.iso_moment(purchase.data, "purchaseCompletionTime") or ordered_at
    record.settle_one_time(is_paid=row.state == State.ACTIVE, purchased_at=purchased_at)
    age = now - (purchased_at or now)
    # No notification tells of a product being consumed, which apps do soon after the purchase.
    may_be_consumed = row.grants_access and age < timedelta(days=3)
    if row.state == State.PENDING or may_be_consumed:
        row.recheck_at = now + age  # Each wait is twice the last.
    else:
        row.recheck_at = None
