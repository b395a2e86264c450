"""Where an unfinished job is: in the outbox, or in a worker's lease."""

from datetime import timedelta
from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from jobs.models.base import ListField, Rows, Table, defaults, name_field
from jobs.states import Stage

SILENCE = timedelta(seconds=15)


class Outbox(Table):
    """One narrow row per job that is due or scheduled. The claim deletes it."""

    job_id = models.BigIntegerField(primary_key=True)
    due_at = models.DateTimeField()
    # Minus the priority, so that one ascending index gives the order of claims.
    rank = models.IntegerField()
    stage = models.SmallIntegerField(choices=Stage)
    queue = name_field()
    group = name_field()
    handler = name_field()

    class Meta(Table.Meta):
        indexes = [
            models.Index(
                name="jobs_outbox_due",
                fields=["queue", "stage", "group", "rank", "due_at", "job_id"],
                condition=Q(stage__gt=Stage.SCHEDULED),
            ),
            models.Index(
                name="jobs_outbox_scheduled",
                fields=["queue", "due_at"],
                condition=Q(stage=Stage.SCHEDULED),
            ),
            models.Index(
                name="jobs_outbox_parked",
                fields=["queue", "handler", "rank", "due_at", "job_id"],
                condition=Q(stage=Stage.PARKED),
            ),
            models.Index(
                name="jobs_outbox_group_order",
                fields=["queue", "group", "job_id"],
                condition=Q(group__gt=""),
            ),
        ]

    def __str__(self) -> str:
        return f"Job {self.job_id} in {self.queue}"


class Lease(Table):
    """One batch, which one thread runs in order. Only a job that is still listed can be finished.

    It lapses `duration` after its worker was last seen, so a heartbeat writes no lease.
    """

    id = models.BigIntegerField(primary_key=True)
    queue = name_field()
    worker = name_field()
    job_ids = ListField(models.BigIntegerField())
    # The group of each job, on a queue that has groups.
    groups = ListField(models.TextField(), default=list)
    claimed_at = models.DateTimeField(db_default=Now())
    duration = models.DurationField()
    is_solo = models.BooleanField(**defaults(False))
    # Its jobs count against the queue's rates, until they have `Start` rows that do.
    is_reserving = models.BooleanField(**defaults(False))

    def __str__(self) -> str:
        return f"Lease {self.pk} of {self.worker}"


class WorkerQuerySet(Rows["Worker"]):
    def live(self) -> Self:
        return self.filter(seen_at__gt=Now() - SILENCE)


WorkerManager = models.Manager.from_queryset(WorkerQuerySet)


class Worker(Table):
    """One worker process."""

    name = name_field(primary_key=True)
    host = models.TextField()
    pid = models.IntegerField()
    threads = models.IntegerField()
    queues = ListField(models.TextField())
    handlers = ListField(models.TextField())
    version = models.TextField(blank=True)
    fingerprint = models.TextField()
    hears_redis = models.BooleanField(**defaults(False))
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())

    objects: ClassVar["WorkerManager[Worker]"] = WorkerManager()

    def __str__(self) -> str:
        return self.name


class Cancellation(Table):
    """A request to cancel a job that a worker holds. It is apart so as not to lock the job."""

    job_id = models.BigIntegerField(primary_key=True)
    by = models.TextField(blank=True)
    reason = models.TextField()

    def __str__(self) -> str:
        return f"Cancel job {self.job_id}"
