from typing import Self

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from webhooks.models.choices import REPAIRS, Origin
from webhooks.models.notifications import Notification
from webhooks.models.subscriptions import Subscription, Transaction


class ChangeKind(models.TextChoices):
    # Of one transaction.
    PURCHASED = "purchased"
    RENEWED = "renewed"
    REFUNDED = "refunded"
    REVOKED = "revoked"
    REINSTATED = "reinstated"
    # Of the subscription.
    CLAIMED = "claimed"
    GRACE = "grace", "Entered grace period"
    BILLING_RETRY = "billing_retry", "Entered billing retry"
    PAUSED = "paused"
    EXPIRED = "expired"
    REPLACED = "replaced"
    CANCELLED = "cancelled", "Auto-renew turned off"
    UNCANCELLED = "uncancelled", "Auto-renew turned on"
    UPDATED = "updated"


class ChangeQuerySet(models.QuerySet["Change"]):
    def repairs(self) -> Self:
        """The differences that reconciliation found."""
        return self.filter(origin__in=REPAIRS)


class Change(models.Model):
    """Something that really changed about a subscription. Repeats and stale news make none."""

    subscription = models.ForeignKey(Subscription, models.CASCADE, related_name="changes")
    kind = models.CharField(max_length=20, choices=ChangeKind)
    transaction_id = models.TextField(blank=True)
    before = models.JSONField(encoder=DjangoJSONEncoder, blank=True)
    after = models.JSONField(encoder=DjangoJSONEncoder)
    origin = models.CharField(max_length=10, choices=Origin)
    notification = models.ForeignKey(
        Notification, models.SET_NULL, null=True, blank=True, related_name="changes"
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = ChangeQuerySet.as_manager()

    class Meta:
        indexes = (
            models.Index(
                fields=["created_at"],
                condition=models.Q(origin__in=[origin.value for origin in REPAIRS]),
                name="webhooks_repairs",
            ),
        )

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def transaction(self) -> Transaction | None:
        return self.subscription.transactions.filter(transaction_id=self.transaction_id).first()
