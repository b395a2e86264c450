"""The word that people see for a job. It is finer than `Job.state`."""

from collections.abc import Collection

from django.utils import timezone

from jobs.models import Job, Lease, State


def statuses(jobs: Collection[Job]) -> dict[int, str]:
    """By job id. A pending job is running, retrying, scheduled or due."""
    pending = [job.pk for job in jobs if job.state == State.PENDING]
    leases = Lease.objects.filter(job_ids__overlap=pending) if pending else Lease.objects.none()
    held = {job_id for ids in leases.values_list("job_ids", flat=True) for job_id in ids}
    now = timezone.now()

    def status(job: Job) -> str:
        if job.state != State.PENDING:
            return job.state
        if job.pk in held:
            return "running"
        if job.due_at <= now:
            return "due"
        return "retrying" if job.attempts > job.forgiven else "scheduled"

    return {job.pk: status(job) for job in jobs}
