"""Fill the job table with millions of rows in little time."""

from datetime import timedelta

from django.db import connection
from django.utils import timezone

from jobs import testing
from jobs.models import Job

from .workers import execute
from .workload.handlers import empty


def store_history(*, finished: int, future: int = 0, age: timedelta = timedelta()) -> None:
    """Store jobs that succeeded, as copies by SQL of one that did, and jobs due in a month."""
    model = empty.enqueue(number=0)
    testing.run_jobs()
    then = timezone.now() - age
    succeeded = Job.objects.filter(pk=model.pk, state="succeeded")
    if not succeeded.update(created_at=then, due_at=then, finished_at=then):
        raise RuntimeError("The job to be copied did not succeed.")
    table = Job._meta.db_table
    names = [field.column for field in Job._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(connection.ops.quote_name(str(name)) for name in names)
    execute(
        f"INSERT INTO {table} ({columns})"
        f" SELECT {columns} FROM {table}, generate_series(2, %s) WHERE id = %s",
        finished,
        model.pk,
    )
    later = empty.using(run_after=timedelta(days=30))
    later.enqueue_many({"number": number} for number in range(future))
    execute("VACUUM ANALYZE")
    execute("CHECKPOINT")
