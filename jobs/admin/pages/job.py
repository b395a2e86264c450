"""Why is this job in this state?"""

from django.http import HttpRequest

from jobs.admin.page import Page, missing, site_of
from jobs.admin.rows import listed
from jobs.declare import registry
from jobs.models import Dependency, Flow, Job, Lease, Step
from jobs.operate.reasons import explain
from jobs.ui import links
from jobs.ui.marks import tone_of
from jobs.ui.status import statuses

MAX_HISTORY = 50
MAX_NEIGHBOURS = 10


def show(request: HttpRequest, pk: int) -> Page:
    try:
        job = Job.objects.get(pk=pk)
        reason = explain(job)
    except Job.DoesNotExist:
        return missing(f"Job {pk}", "There is no such job. Finished jobs are pruned after a while.")
    status = statuses([job])[pk]
    flow = Flow.objects.filter(pk=job.flow_id).first() if job.flow_id else None
    handler = registry.handlers.get(job.handler)
    history = list(job.history().reverse()[: MAX_HISTORY + 1])
    before = Dependency.objects.filter(job_id=pk).order_by("-position")
    after = Dependency.objects.filter(after_id=pk)
    neighbours = {
        "It waits for": list(before.values_list("after_id", flat=True)[: MAX_NEIGHBOURS + 1]),
        "Waiting for it": list(after.values_list("job_id", flat=True)[: MAX_NEIGHBOURS + 1]),
    }
    context = {
        "job": job,
        "status": status,
        "tone": tone_of(status),
        "reason": reason,
        "flow": flow,
        "records": links.records(request, site_of(request), job, flow),
        "max_attempts": handler and handler.options.max_attempts + job.forgiven,
        "waited": job.started_at and max((job.started_at - job.due_at).total_seconds(), 0),
        "history": history[:MAX_HISTORY],
        "is_history_cut": len(history) > MAX_HISTORY,
        "open_failure": next((attempt for attempt in history if attempt.is_open), None),
        "holders": _holders(job) if status == "due" and "concurrency limit" in reason else [],
        "neighbours": [
            (heading, listed(_light(ids[:MAX_NEIGHBOURS])), len(ids) > MAX_NEIGHBOURS)
            for heading, ids in neighbours.items()
            if ids
        ],
        "steps": Step.objects.filter(job_id=pk).order_by("finished_at")[:MAX_HISTORY],
        "trace_id": job.trace.split("-")[1] if "-" in job.trace else "",
    }
    return Page("job", f"Job {pk}", context)


def _light(job_ids: list[int]) -> list[Job]:
    return list(Job.objects.filter(pk__in=job_ids).defer("arguments", "result").order_by("pk"))


def _holders(job: Job) -> list[int]:
    """The running jobs that use up the limit which this one waits for."""
    leases = Lease.objects.filter(queue=job.queue).order_by("pk")
    in_group = leases.filter(groups__contains=[job.group])
    held = (in_group[:MAX_NEIGHBOURS] if job.group else None) or leases[:MAX_NEIGHBOURS]
    return [lease.job_ids[0] for lease in held if lease.job_ids]
