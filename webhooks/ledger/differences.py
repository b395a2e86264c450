"""Names what changed between two states of a record."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from webhooks.ledger.record import Record
from webhooks.models import Change, ChangeKind, State, Transaction

# What a host can act on. Signing dates and check times move without being a change.
_FACTS = (
    "state",
    "product_id",
    "add_ons",
    "quantity",
    "expires_at",
    "grants_access",
    "access_until",
    "will_renew",
    "next_product_id",
    "customer_id",
    "account_token",
)


@dataclass(frozen=True, slots=True)
class Facts:
    values: dict[str, Any]  # Empty before the first save.
    is_revoked: dict[str, bool]  # By transaction id.

    @classmethod
    def of(cls, record: Record) -> Self:
        revoked = {key: bool(each.revoked_at) for key, each in record.transactions.items()}
        return cls(_values(record) if record.subscription.pk else {}, revoked)


def between(before: Facts, record: Record) -> list[Change]:
    """One change for each thing that happened to a payment, or else one for the subscription."""
    old, new = before.values, _values(record)
    found = [
        (kind, payment.transaction_id)
        for payment in record.in_order()
        for kind in _of_payment(before.is_revoked.get(payment.transaction_id), payment)
    ]
    if old and old["customer_id"] != new["customer_id"]:
        found.append((ChangeKind.CLAIMED, ""))
    if old and old["will_renew"] is None and new["will_renew"] is not None:
        # A claim brings no renewal info. Learning that it renews as it is, is no change.
        old = old | {"will_renew": True, "next_product_id": old["product_id"]}
    if old and (kind := _of_subscription(old, new)):
        found.append((kind, ""))
    if not found and old != new:
        found.append((ChangeKind.UPDATED, ""))
    return [
        Change(
            subscription=record.subscription, kind=kind, transaction_id=of, before=old, after=new
        )
        for kind, of in found
    ]


def _values(record: Record) -> dict[str, Any]:
    return {name: getattr(record.subscription, name) for name in _FACTS}


def _of_payment(was_revoked: bool | None, payment: Transaction) -> Iterator[ChangeKind]:
    if was_revoked is None:
        yield ChangeKind.RENEWED if payment.is_renewal else ChangeKind.PURCHASED
    if payment.revoked_at and not was_revoked:
        yield ChangeKind.REFUNDED if payment.is_refunded else ChangeKind.REVOKED
    if was_revoked and not payment.revoked_at:
        yield ChangeKind.REINSTATED


def _of_subscription(old: dict[str, Any], new: dict[str, Any]) -> ChangeKind | None:
    renewal, is_same_state = (old["will_renew"], new["will_renew"]), new["state"] == old["state"]
    if renewal == (True, False) and (is_same_state or new["state"] == State.ACTIVE):
        return ChangeKind.CANCELLED
    if is_same_state:
        return ChangeKind.UNCANCELLED if renewal == (False, True) else None
    if new["state"] in (State.PENDING, State.ACTIVE, State.REVOKED):
        return None  # A payment's own change tells of these.
    return ChangeKind(new["state"])
