"""Flows, and the order between jobs."""

from typing import TYPE_CHECKING

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from jobs.models.base import Table, defaults, name_field

if TYPE_CHECKING:
    from jobs.models.job import JobQuerySet


class Flow(Table):
    id = models.BigAutoField(primary_key=True)
    name = name_field()
    key = name_field(**defaults(""), blank=True)
    created_at = models.DateTimeField(db_default=Now())
    cancelled_at = models.DateTimeField(null=True, blank=True)

    class Meta(Table.Meta):
        constraints = [
            models.UniqueConstraint(
                name="jobs_flow_one_per_key",
                fields=["name", "key"],
                condition=~Q(key="") & Q(cancelled_at__isnull=True),
            ),
        ]

    def __str__(self) -> str:
        return f"Flow {self.pk} ({self.name})"

    @property
    def jobs(self) -> "JobQuerySet":
        from jobs.models.job import Job

        return Job.objects.filter(flow_id=self.pk)


class Dependency(Table):
    """The job at one position of another's `after` list. It never changes."""

    pk = models.CompositePrimaryKey("job_id", "position")
    job_id = models.BigIntegerField()
    position = models.IntegerField()
    after_id = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"Job {self.job_id} after job {self.after_id}"


class Wait(Table):
    """A waiting job watches one of the jobs before it, so the others finish without a write."""

    job_id = models.BigIntegerField(primary_key=True)
    # Null means that a worker must take a look: the job is new, or something has finished.
    blocker_id = models.BigIntegerField(null=True, db_index=True)
    # Everything after this position is done. Null means that all positions need a look.
    position = models.IntegerField(null=True)
    fails_fast = models.BooleanField()

    def __str__(self) -> str:
        return f"Job {self.job_id} waits"
