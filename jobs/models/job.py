"""Jobs and their keys: what people search."""

from datetime import datetime
from typing import Any, ClassVar, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from jobs.models.base import Rows, Table, defaults, name_field
from jobs.models.history import Attempt, Log
from jobs.models.outbox import Lease
from jobs.states import FINAL, UNFINISHED, OnFailure, State


class JobQuerySet(Rows["Job"]):
    def unfinished(self) -> Self:
        return self.filter(state__in=UNFINISHED)

    def finished(self) -> Self:
        return self.filter(state__in=FINAL)

    def delete(self) -> tuple[int, dict[str, int]]:
        """Delete the jobs with their history and keys. Jobs that wait for them fail."""
        from jobs.store.prune import delete

        count = delete(list(self.values_list("pk", flat=True)))
        return count, {"jobs.Job": count}

    delete.queryset_only = True  # type: ignore[attr-defined]
    delete.alters_data = True  # type: ignore[attr-defined]


JobManager = models.Manager.from_queryset(JobQuerySet)


class Job(Table):
    """Inserted once, and updated once if it succeeds at the first try."""

    id = models.BigAutoField(primary_key=True)
    handler = name_field()
    queue = name_field()
    arguments = models.JSONField(default=dict)
    key = name_field(**defaults(""), blank=True)
    group = name_field(**defaults(""), blank=True)
    priority = models.IntegerField(**defaults(0))
    flow_id = models.BigIntegerField(null=True, blank=True)
    on_failure = models.TextField(**defaults(""), choices=OnFailure, blank=True)
    trace = models.TextField(**defaults(""), blank=True)

    state = name_field(default=State.PENDING, choices=State)
    created_at = models.DateTimeField(db_default=Now())
    due_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField(null=True, blank=True)
    confirm_by = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    attempts = models.IntegerField(**defaults(0))
    # Attempts made before an operator's retry, which do not count towards max_attempts.
    forgiven = models.IntegerField(**defaults(0))
    # Workers that died under this job, one after another.
    crashes = models.SmallIntegerField(**defaults(0))
    has_run = models.BooleanField(**defaults(False))
    # Its last run was cut short, so nobody knows how far it got.
    was_cut_short = models.BooleanField(**defaults(False))

    result = models.JSONField(null=True, blank=True)
    did_nothing = models.BooleanField(**defaults(False))
    error = models.TextField(**defaults(""), blank=True)
    # The handler's own words for why it waits, or why it had nothing to do.
    note = models.TextField(**defaults(""), blank=True)
    # The job whose failure or cancellation ended this one. Retrying that job revives this one.
    cause_id = models.BigIntegerField(null=True, blank=True)
    progress = models.JSONField(null=True, blank=True)
    run_time = models.DurationField(null=True, blank=True)
    worker = models.TextField(**defaults(""), blank=True)

    objects: ClassVar["JobManager[Job]"] = JobManager()

    # True on the earlier job that `enqueue` returns when the key was taken.
    is_duplicate = False

    class Meta(Table.Meta):
        default_permissions = ("view",)  # type: ignore[assignment]
        permissions = [
            ("view_arguments", "Can read arguments, results and logs"),
            ("retry_job", "Can retry jobs"),
            ("run_job", "Can run a scheduled job now"),
            ("cancel_job", "Can cancel jobs"),
            ("dismiss_failure", "Can dismiss failures"),
            ("pause_queue", "Can pause and resume queues and handlers"),
            ("limit_queue", "Can change a queue's limits"),
            ("run_schedule", "Can run a schedule now"),
        ]
        # All partial, so that a plain job that succeeds touches only the primary key.
        indexes = [
            models.Index(
                name="jobs_job_unusual",
                fields=["state", "id"],
                condition=~Q(state__in=[State.PENDING, State.SUCCEEDED]),
            ),
            models.Index(
                name="jobs_job_flow",
                fields=["flow_id", "state"],
                condition=Q(flow_id__isnull=False),
            ),
            models.Index(
                name="jobs_job_cause", fields=["cause_id"], condition=Q(cause_id__isnull=False)
            ),
            models.Index(name="jobs_job_key", fields=["key"], condition=~Q(key="")),
        ]

    def __str__(self) -> str:
        return f"Job {self.pk} ({self.handler})"

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        return Job.objects.filter(pk=self.pk).delete()

    @property
    def is_finished(self) -> bool:
        return self.state in FINAL

    @property
    def started_at(self) -> datetime | None:
        """About when its last run began. A batch is recorded just after its last job ends."""
        if self.finished_at is None or self.run_time is None:
            return None
        return self.finished_at - self.run_time

    def lease(self) -> Lease | None:
        """The lease that holds it, if a worker has claimed it."""
        return Lease.objects.filter(queue=self.queue, job_ids__contains=[self.pk]).first()

    def history(self) -> models.QuerySet[Attempt]:
        """Everything that happened to it other than success, oldest first."""
        return Attempt.objects.filter(job_id=self.pk).order_by("pk")

    def log_lines(self) -> list[str]:
        logs = Log.objects.filter(job_id=self.pk).order_by("attempt")
        return [line for log in logs for line in log.text.splitlines()]


class Key(Table):
    """A handler's claim on a key. `jobs.store.keys` says how long it lasts."""

    pk = models.CompositePrimaryKey("handler", "key")
    handler = name_field()
    key = name_field()
    job_id = models.BigIntegerField()
    # Set by a throttle, and when the job is pruned. Until then the job's row decides.
    expires_at = models.DateTimeField(null=True)
    pruned_state = models.TextField(**defaults(""), choices=State)

    class Meta(Table.Meta):
        indexes = [
            models.Index(
                name="jobs_key_expiry", fields=["expires_at"], condition=~Q(pruned_state="")
            ),
            models.Index(name="jobs_key_pruned", fields=["job_id"], condition=~Q(pruned_state="")),
        ]

    def __str__(self) -> str:
        return f"{self.handler} {self.key}"
