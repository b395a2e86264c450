from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from webhooks.models.choices import Environment
from webhooks.models.sources import Source

# Both stores retry a payment for up to 60 days.
GIVE_UP_AFTER = timedelta(days=90)


class ProductType(models.TextChoices):
    SUBSCRIPTION = "subscription"
    NON_RENEWING = "non_renewing", "Non-renewing"
    NON_CONSUMABLE = "non_consumable", "Non-consumable"
    CONSUMABLE = "consumable"


class State(models.TextChoices):
    """What the store last said. Whether it grants access also depends on the clock."""

    PENDING = "pending"
    ACTIVE = "active"
    GRACE = "grace", "Grace period"
    BILLING_RETRY = "billing_retry", "Billing retry"
    PAUSED = "paused"
    EXPIRED = "expired"
    REVOKED = "revoked"
    REPLACED = "replaced"


class SubscriptionQuerySet(models.QuerySet["Subscription"]):
    def entitled(self, at: datetime | None = None) -> Self:
        unexpired = Q(access_until=None) | Q(access_until__gt=at or timezone.now())
        return self.filter(unexpired, grants_access=True)

    def due(self, at: datetime) -> Self:
        """Those near expiry, or past it without the store having said that they ended."""
        return self.filter(recheck_at__range=(at - GIVE_UP_AFTER, at))


class Subscription(models.Model):
    """A purchase and its renewals. A one-time purchase is one that never renews."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="subscriptions", db_index=False)
    environment = models.CharField(max_length=10, choices=Environment)
    original_transaction_id = models.TextField(help_text="For Google, the purchase token.")

    customer_id = models.TextField(blank=True, help_text="Yours, from a claim.")
    account_token = models.TextField(blank=True, help_text="What the app gave the store.")
    is_transferred = models.BooleanField("transferred", default=False)

    product_id = models.TextField(blank=True)
    product_type = models.CharField(
        max_length=20, choices=ProductType, default=ProductType.SUBSCRIPTION
    )
    add_ons = models.JSONField(default=dict, blank=True, help_text="Further products' expiries.")
    quantity = models.IntegerField(default=1)
    is_shared = models.BooleanField("shared", default=False)
    state = models.CharField(max_length=20, choices=State, default=State.PENDING)
    will_renew = models.BooleanField(null=True)
    next_product_id = models.TextField(blank=True)
    replaced_by = models.TextField(blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    grants_access = models.BooleanField(default=False)
    access_until = models.DateTimeField(null=True, blank=True)

    # Apple's newest renewal info and status, or Google's newest answer.
    store_data = models.JSONField(default=dict, blank=True)
    recheck_at = models.DateTimeField(null=True, blank=True)
    checked_at = models.DateTimeField(null=True, blank=True)
    check_error = models.TextField(blank=True)

    objects = SubscriptionQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["original_transaction_id", "source", "environment"],
                name="webhooks_one_row_per_purchase",
            ),
        )
        indexes = (
            models.Index(fields=["source", "recheck_at"], name="webhooks_due"),
            models.Index(
                fields=["customer_id"], condition=~Q(customer_id=""), name="webhooks_by_customer"
            ),
            models.Index(
                fields=["account_token"], condition=~Q(account_token=""), name="webhooks_by_token"
            ),
        )

    def __str__(self) -> str:
        identifier = self.original_transaction_id
        return identifier if len(identifier) <= 28 else f"{identifier[:12]}…{identifier[-12:]}"

    @property
    def is_entitled(self) -> bool:
        return self.grants_access and (not self.access_until or self.access_until > timezone.now())


class TransactionQuerySet(models.QuerySet["Transaction"]):
    def sales(self) -> Self:
        """Real payments that were kept: no sandbox, shared or refunded ones."""
        return self.filter(
            subscription__environment=Environment.PRODUCTION, is_shared=False, revoked_at=None
        )


class Transaction(models.Model):
    """One payment: an Apple transaction or a Google order."""

    subscription = models.ForeignKey(
        Subscription, models.CASCADE, related_name="transactions", db_index=False
    )
    transaction_id = models.TextField()
    product_id = models.TextField(blank=True)
    quantity = models.IntegerField(default=1)
    amount = models.DecimalField(max_digits=30, decimal_places=3, null=True, blank=True)
    currency = models.TextField(blank=True)
    is_renewal = models.BooleanField("renewal", default=False)
    is_shared = models.BooleanField("shared", default=False)
    is_upgraded = models.BooleanField("upgraded", default=False)
    is_refunded = models.BooleanField("refunded", default=False)
    purchased_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    signed_at = models.DateTimeField(null=True, blank=True)
    store_data = models.JSONField(default=dict, blank=True)

    objects = TransactionQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["subscription", "transaction_id"], name="webhooks_one_row_per_payment"
            ),
        )

    def __str__(self) -> str:
        return self.transaction_id
