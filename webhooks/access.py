"""What a customer may use right now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from webhooks import fields
from webhooks.models import Environment, Source, Subscription


@dataclass(frozen=True, slots=True)
class Entitlement:
    product_id: str
    until: datetime | None  # None: for good.
    subscription: Subscription


def entitlements(
    *sources: str,
    customer_id: str | int = "",
    account_token: str | UUID = "",
    sandbox: bool | None = None,
    at: datetime | None = None,
) -> list[Entitlement]:
    """The products that a customer holds in these sources, judged by the clock. Calls no store.

    Sandbox purchases count where the source says so, unless `sandbox` says otherwise.
    """
    if not sources:
        raise TypeError("Name the sources to look in, such as the brand's Apple and Google ones.")
    at = at or timezone.now()
    rows = Subscription.objects.filter(
        _owned_by(customer_id, account_token), source__slug__in=sources
    )
    if not sandbox:
        allowed = Q(source__sandbox_grants_access=True) if sandbox is None else Q()
        rows = rows.filter(Q(environment=Environment.PRODUCTION) | allowed)
    held = [each for row in rows.entitled(at).order_by("pk") for each in _granted_by(row, at)]
    if not held:  # A mistyped slug must not look like a customer who never paid.
        known = Source.objects.filter(slug__in=sources).values_list("slug", flat=True)
        if unknown := set(sources).difference(known):
            raise Source.DoesNotExist(f"There is no source {min(unknown)!r}.")
    return held


def _owned_by(customer_id: str | int | None, account_token: str | UUID | None) -> Q:
    owned = Q(pk__in=[])
    has_id = customer_id not in ("", None)
    if has_id:
        owned |= Q(customer_id=str(customer_id))
    if account_token:
        by_token = Q(account_token=fields.account_token(account_token), is_transferred=False)
        owned |= by_token & Q(customer_id="") if has_id else by_token
    return owned


def _granted_by(row: Subscription, at: datetime) -> Iterator[Entitlement]:
    yield Entitlement(row.product_id, row.access_until, row)
    for product_id, expiry in row.add_ons.items():
        if (until := datetime.fromisoformat(expiry)) > at:
            yield Entitlement(product_id, until, row)
