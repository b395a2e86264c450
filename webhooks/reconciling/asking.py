"""Asks the store about subscriptions that we hold, and writes what it answers."""

from dataclasses import dataclass
from typing import Self

from django.utils import timezone

from jobs.http import Unavailable
from webhooks.apple import lookups
from webhooks.apple.api import AppStore
from webhooks.google import sync as google
from webhooks.google.push import Hint
from webhooks.ledger.projection import Cause, Snapshot, project
from webhooks.ledger.record import Record
from webhooks.models import Kind, Origin, ProductType, Source, Subscription
from webhooks.stores import Refusal, StoreTrouble

COLUMNS = ("original_transaction_id", "environment", "product_type", "check_error")
_CAUSE = Cause(Origin.RECHECK)


class Asker:
    """Apple's answers are written together when the block ends, even if a rate limit ends it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._answers: list[Snapshot] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        project(self._source, self._answers, _CAUSE)

    def ask(self, row: Subscription) -> Exception | None:
        """A failure is noted on the row, and changes no access. One worth a retry is returned."""
        stored = Subscription.objects.filter
        try:
            self._look_up(row)
        except Refusal as refusal:
            stored(pk=row.pk).update(check_error=str(refusal), checked_at=timezone.now())
        except (StoreTrouble, Unavailable) as trouble:
            stored(pk=row.pk).update(check_error=str(trouble))
            return trouble
        return None

    def _look_up(self, row: Subscription) -> None:
        identifier = row.original_transaction_id
        if self._source.kind == Kind.GOOGLE:
            google.refresh(self._source, Hint(identifier), _CAUSE)
            return
        store = AppStore(self._source, row.environment)
        renews = row.product_type == ProductType.SUBSCRIPTION
        self._answers += lookups.latest(store, identifier, renews=renews)
        self._answers.append(_Checked(row.environment, identifier))


@dataclass(frozen=True, slots=True)
class _Checked:
    """Apple answered. If the answer left this subscription out, that is not its end."""

    environment: str
    original_transaction_id: str

    def merge_into(self, record: Record) -> None:
        record.subscription.checked_at, record.subscription.check_error = timezone.now(), ""
