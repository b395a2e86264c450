from datetime import datetime
from typing import Self
from uuid import UUID

from django.db import models
from django.db.models.functions import Cast, Concat, Left, Now

from jobs.models import Job
from webhooks.errors import Reason
from webhooks.models.choices import STORES, Environment, Origin
from webhooks.models.sources import Source

_KEY_ID_LENGTH = 64  # Google's tokens are longer than a key may be.
# Leaves nearly all the stores' notifications out of the index that pruning reads.
_MAY_BE_PRUNED = models.Q(original_transaction_id="", pruned_at=None)


def job_key(original_transaction_id: str, notification_uuid: UUID) -> str:
    return f"{original_transaction_id[:_KEY_ID_LENGTH]}:{notification_uuid}"


class NotificationQuerySet(models.QuerySet["Notification"]):
    def with_job(self) -> Self:
        """Adds the id and state of each one's latest job, found by `job_key`."""
        key = Concat(
            Left(models.OuterRef("original_transaction_id"), _KEY_ID_LENGTH),
            models.Value(":"),
            Cast(models.OuterRef("notification_uuid"), models.TextField()),
            output_field=models.TextField(),
        )
        # The index on keys leaves empty ones out, so the query must too.
        latest = Job.objects.exclude(key="").filter(key=key).order_by("-created_at", "-pk")[:1]
        return self.annotate(
            job_id=models.Subquery(latest.values("pk")),
            job_state=models.Subquery(latest.values("state")),
        )

    def prunable(self, before: datetime) -> Self:
        """Those processed before then whose payload no subscription is built from."""
        old = self.filter(_MAY_BE_PRUNED, received_at__lt=before, processed_at__lt=before)
        return old.exclude(source__kind__in=STORES)


class Notification(models.Model):
    """One verified event, byte for byte as it arrived, until `pruning` drops its body."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="notifications", db_index=False)
    # Empty rather than null: a unique constraint lets nulls repeat.
    original_transaction_id = models.TextField(blank=True)
    notification_uuid = models.UUIDField("notification UUID")
    event_id = models.TextField(blank=True, help_text="The sender's own id for it.")
    type = models.TextField(blank=True)
    subtype = models.TextField(blank=True)
    environment = models.CharField(max_length=10, choices=Environment, blank=True)
    body = models.BinaryField()
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.LIVE)
    notify = models.BooleanField(default=True, help_text="Whether the host's handlers hear of it.")
    duplicates = models.PositiveIntegerField(db_default=0)
    handled_by = models.JSONField(db_default=[], blank=True)
    sent_at = models.DateTimeField(null=True, blank=True)
    received_at = models.DateTimeField(db_default=Now())
    processed_at = models.DateTimeField(null=True, blank=True)
    pruned_at = models.DateTimeField(null=True, blank=True)

    # After with_job(). None once the job is pruned.
    job_id: int | None
    job_state: str | None

    objects = NotificationQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = [("replay_notification", "Can replay notification")]
        constraints = (
            models.UniqueConstraint(
                fields=["original_transaction_id", "notification_uuid"],
                name="webhooks_notification_stored_once",
            ),
        )
        indexes = (
            models.Index(fields=["source", "received_at"], name="webhooks_latest_received"),
            models.Index(
                fields=["source"],
                condition=models.Q(processed_at=None),
                name="webhooks_unprocessed",
            ),
            models.Index(
                fields=["received_at"], condition=_MAY_BE_PRUNED, name="webhooks_unpruned"
            ),
        )

    def __str__(self) -> str:
        return self.label or "Notification"

    @property
    def label(self) -> str:
        return f"{self.type}.{self.subtype}" if self.subtype else self.type


class Rejection(models.Model):
    """How often a source refused deliveries for one reason. No payload is kept."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="rejections", db_index=False)
    reason = models.CharField(max_length=20, choices=Reason)
    count = models.PositiveBigIntegerField(default=0)
    last_message = models.TextField()
    last_at = models.DateTimeField()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["source", "reason"], name="webhooks_one_tally"),
        )

    def __str__(self) -> str:
        return self.get_reason_display()
