"""How far the long-running reads of a store have come."""

from django.db import models

from webhooks.models.choices import Environment, Origin
from webhooks.models.sources import Source


class Cursor(models.Model):
    """A place in Apple's notification history or Google's voided purchases.

    Rounds share one for each environment. A backfill has its own, until it is done.
    """

    source = models.ForeignKey(Source, models.CASCADE, related_name="cursors")
    environment = models.CharField(max_length=10, choices=Environment)
    origin = models.CharField(max_length=10, choices=Origin)  # History or backfill.
    read_until = models.DateTimeField()
    # A page token is good only with the window that it was issued for.
    window_start = models.DateTimeField(null=True, blank=True)
    window_end = models.DateTimeField(null=True, blank=True)
    page_token = models.TextField(blank=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["source", "environment"],
                condition=models.Q(origin=Origin.HISTORY.value),
                name="webhooks_one_cursor",
            ),
        )

    def __str__(self) -> str:
        return f"{self.environment} {self.origin}"


class ImportItem(models.Model):
    """One transaction id or purchase token from a file of existing subscribers."""

    class State(models.TextChoices):
        WAITING = "waiting"
        IMPORTED = "imported"
        REFUSED = "refused"

    source = models.ForeignKey(Source, models.CASCADE, related_name="imports", db_index=False)
    identifier = models.TextField()
    customer_id = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    error = models.TextField(blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["source", "identifier"], name="webhooks_import_once"),
        )

    def __str__(self) -> str:
        return self.identifier
