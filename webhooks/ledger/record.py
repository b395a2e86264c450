"""A subscription with its transactions, in memory while snapshots are merged into it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from webhooks.conf import conf
from webhooks.models import ProductType, Subscription, Transaction

NEAR_EXPIRY = timedelta(hours=1)


@dataclass(slots=True)
class Record:
    subscription: Subscription
    transactions: dict[str, Transaction] = field(default_factory=dict)
    unsaved: set[str] = field(default_factory=set)

    def put(self, transaction: Transaction) -> None:
        self.transactions[transaction.transaction_id] = transaction
        self.unsaved.add(transaction.transaction_id)

    def in_order(self) -> list[Transaction]:
        """By purchase date. Ids count upwards, so the longer of two is the later."""
        return sorted(
            self.transactions.values(),
            key=lambda each: (each.purchased_at, len(each.transaction_id), each.transaction_id),
        )

    def settle_one_time(self, *, is_paid: bool, purchased_at: datetime | None) -> None:
        """Only the host knows how long a product that does not renew lasts."""
        row = self.subscription
        days = conf().product_days(row.source.slug, row.product_id)
        if days is not None:
            row.product_type = ProductType.NON_RENEWING if days else ProductType.CONSUMABLE
        row.expires_at = purchased_at + timedelta(days=days) if days and purchased_at else None
        lasts = bool(row.expires_at) or row.product_type == ProductType.NON_CONSUMABLE
        row.grants_access = is_paid and lasts
        row.access_until = row.expires_at if row.grants_access else None
