"""Which customer a purchase belongs to."""

from dataclasses import dataclass

from webhooks.errors import AlreadyClaimed
from webhooks.ledger.record import Record


@dataclass(frozen=True, slots=True)
class Owner:
    """A customer who says that a purchase is theirs."""

    customer_id: str
    account_token: str = ""
    transfer: bool = False


@dataclass(frozen=True, slots=True)
class Claim:
    """A snapshot that sets the owner, or raises `AlreadyClaimed`."""

    environment: str
    original_transaction_id: str
    owner: Owner

    def merge_into(self, record: Record) -> None:
        row, owner = record.subscription, self.owner
        if row.customer_id == owner.customer_id:
            return
        tokens = {row.account_token, owner.account_token} - {""}
        if row.customer_id or len(tokens) > 1:
            if not owner.transfer:
                raise AlreadyClaimed(f"The purchase {row} belongs to another customer.")
            row.is_transferred = True  # The buyer's account token stops granting access.
        row.customer_id = owner.customer_id
