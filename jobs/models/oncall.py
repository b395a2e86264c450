"""Problems that are being announced, and the names under which admin lists its pages."""

from django.db import models
from django.db.models.functions import Now

from jobs.models.base import Table, defaults, name_field
from jobs.models.history import Attempt


class Alert(Table):
    """A problem that a worker has seen lately. The row is why it is announced only once."""

    id = models.BigAutoField(primary_key=True)
    kind = name_field()
    subject = name_field()
    severity = models.TextField()
    message = models.TextField()
    first_seen_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())
    # The worst severity that the signal's receivers have been told of.
    announced = models.TextField(**defaults(""), blank=True)
    # A worker is calling the receivers, and the others leave the alert alone.
    claimed_at = models.DateTimeField(null=True)

    class Meta(Table.Meta):
        constraints = [models.UniqueConstraint(name="jobs_alert_once", fields=["kind", "subject"])]

    def __str__(self) -> str:
        return self.message


class Overview(Alert):
    class Meta(Table.Meta):
        proxy = True
        verbose_name_plural = "overview"


class Failure(Attempt):
    class Meta(Table.Meta):
        proxy = True
