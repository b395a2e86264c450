"""What happened: to a job, to a handler and at an operator's hand."""

from datetime import UTC, datetime

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from jobs.models.base import ListField, Table, defaults, name_field
from jobs.states import FAULTS, Event


class Attempt(Table):
    """One event in a job's history. A success writes none."""

    id = models.BigAutoField(primary_key=True)
    job_id = models.BigIntegerField(db_index=True)
    handler = name_field()
    number = models.IntegerField()
    event = models.TextField(choices=Event)
    created_at = models.DateTimeField(db_default=Now())
    run_time = models.DurationField(null=True)
    # The worker, or the operator.
    by = models.TextField(**defaults(""), blank=True)
    error = models.TextField(**defaults(""), blank=True)
    error_type = models.TextField(**defaults(""), blank=True)
    location = models.TextField(**defaults(""), blank=True)
    traceback = models.TextField(**defaults(""), blank=True)
    # The job gave up here, and nobody has retried or dismissed it since.
    is_open = models.BooleanField(**defaults(False))

    class Meta(Table.Meta):
        indexes = [
            models.Index(
                name="jobs_attempt_open",
                fields=["handler", "error_type", "location", "id"],
                condition=Q(is_open=True),
            ),
            models.Index(name="jobs_attempt_fault", fields=["id"], condition=Q(event__in=FAULTS)),
        ]

    def __str__(self) -> str:
        return f"Job {self.job_id}, attempt {self.number}: {self.event}"


class Log(Table):
    """The end of what one attempt logged."""

    pk = models.CompositePrimaryKey("job_id", "attempt")
    job_id = models.BigIntegerField()
    attempt = models.IntegerField()
    text = models.TextField()

    def __str__(self) -> str:
        return f"Job {self.job_id}, attempt {self.attempt}"


class Step(Table):
    pk = models.CompositePrimaryKey("job_id", "name")
    job_id = models.BigIntegerField()
    name = name_field()
    result = models.JSONField(null=True)
    finished_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"Job {self.job_id}, step {self.name}"


class Rollup(Table):
    """One handler's runs in one minute, for charts. A worker that crashes loses its last counts."""

    # The row at this minute holds the totals since the beginning.
    ALL_TIME = datetime(1970, 1, 1, tzinfo=UTC)
    # Upper bounds in seconds. A histogram has one more bucket, for everything longer.
    BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600)

    pk = models.CompositePrimaryKey("minute", "queue", "handler")
    minute = models.DateTimeField()
    queue = name_field()
    handler = name_field()
    succeeded = models.BigIntegerField()
    did_nothing = models.BigIntegerField()
    retried = models.BigIntegerField()
    failed = models.BigIntegerField()
    waits = ListField(models.BigIntegerField())
    runs = ListField(models.BigIntegerField())
    wait_seconds = models.FloatField()
    run_seconds = models.FloatField()
    succeeded_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.handler} at {self.minute}"


class Activity(Table):
    """One action of an operator."""

    id = models.BigAutoField(primary_key=True)
    created_at = models.DateTimeField(db_default=Now())
    by = models.TextField(blank=True)
    action = models.TextField()
    target = models.TextField()
    count = models.IntegerField(null=True)
    reason = models.TextField(blank=True)

    class Meta(Table.Meta):
        verbose_name_plural = "activity"

    def __str__(self) -> str:
        return f"{self.action} {self.target}"
