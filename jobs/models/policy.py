"""What decides when jobs may start. It lives in the database so that hosts cannot disagree."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from jobs.declare.queues import Policy
from jobs.declare.schedules import Timetable
from jobs.models.base import ListField, Table, defaults, name_field


class Queue(Table):
    name = name_field(primary_key=True)
    # From the code, written by `migrate`.
    declared = models.JSONField(default=dict)
    # From an operator. It wins, and deploys leave it alone.
    override = models.JSONField(default=dict)
    # Grows with each change of policy, so that a claim made on an old policy takes nothing.
    version = models.IntegerField(**defaults(1))
    # The group that was served last.
    turn = name_field(**defaults(""))

    def __str__(self) -> str:
        return self.name

    @property
    def policy(self) -> Policy:
        return Policy.from_json(self.declared | self.override)


class Pause(Table):
    """An operator's stop on a queue or on a handler."""

    id = models.BigAutoField(primary_key=True)
    queue = name_field(blank=True)
    handler = name_field(blank=True)
    reason = models.TextField(blank=True)
    by = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())

    class Meta(Table.Meta):
        constraints = [
            models.UniqueConstraint(name="jobs_pause_once", fields=["queue", "handler"]),
            models.CheckConstraint(
                name="jobs_pause_names_one", condition=Q(queue="") ^ Q(handler="")
            ),
        ]

    def __str__(self) -> str:
        return f"the queue {self.queue}" if self.queue else f"the handler {self.handler}"


class Hold(Table):
    """A request that a queue, one group of it, or a named limit on requests wait."""

    pk = models.CompositePrimaryKey("queue", "group")
    # As `Start.scope`.
    queue = name_field()
    group = name_field()
    expires_at = models.DateTimeField()
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.queue} {self.group}"


class Start(Table):
    """Starts that count against a rate until `expires_at`. An empty group is the whole scope."""

    id = models.BigAutoField(primary_key=True)
    # A queue, or "@" and the name of a limit on requests.
    scope = name_field()
    group = name_field()
    count = models.IntegerField()
    expires_at = models.DateTimeField()

    class Meta(Table.Meta):
        indexes = [
            models.Index(name="jobs_start_group", fields=["scope", "group", "expires_at"]),
            models.Index(name="jobs_start_expiry", fields=["expires_at"]),
        ]

    def __str__(self) -> str:
        return f"{self.count} in {self.scope}"


class Schedule(Table):
    name = name_field(primary_key=True)
    declared = models.JSONField()
    # The row outlives its declaration, so that an old worker cannot add it again.
    is_retired = models.BooleanField(**defaults(False))
    next_at = models.DateTimeField()
    fired_at = models.DateTimeField(null=True)
    # Its jobs that had not finished at the last look.
    job_ids = ListField(models.BigIntegerField(), default=list)
    succeeded_at = models.DateTimeField(null=True)
    # The earliest tick that no success has followed yet.
    owed_since = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def timetable(self) -> Timetable:
        return Timetable(**self.declared)
