"""Which of the changes that a quiet lookup finds are announced all the same.

An import gets a purchase as it stands now. That can include what has only just happened, and its
notification will then find nothing left to change.
"""

from webhooks.ledger.record import Record
from webhooks.models import Change, ChangeKind, State

_NOT_RUNNING = (None, State.EXPIRED, State.REPLACED)


def is_news(change: Change, record: Record) -> bool:
    """Whether it happened after the source was added."""
    payment = record.transactions.get(change.transaction_id)
    if payment is None:  # Stores date no change of state, but we knew the state before this one.
        return change.kind != ChangeKind.CLAIMED and change.before.get("state") not in _NOT_RUNNING
    if change.kind == ChangeKind.REINSTATED:
        return True
    if not (payment.store_data or change.before or change.kind == ChangeKind.PURCHASED):
        return False  # Google withheld the order, so its date is only when we first saw it.
    is_loss = change.kind in (ChangeKind.REFUNDED, ChangeKind.REVOKED)
    happened_at = payment.revoked_at if is_loss and payment.revoked_at else payment.purchased_at
    return happened_at >= record.subscription.source.created_at
